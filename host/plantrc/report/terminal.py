"""Scores as a table for the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.study.results import Evaluation, Score

_VERDICT_STYLES = {"plant": "bold green", "beyond clock": "cyan", "not shown": "dim"}
_MOST_STATE_NAMES = 8
_NARROWEST_TABLE = 80


def format_nmse(nmse: float | None) -> str:
    """Three decimals, or as few as keep the number short."""
    if nmse is None:
        return "-"
    if 0 < nmse < 0.0005 or nmse >= 99_999.5:
        digit, exponent = f"{nmse:.0e}".split("e")
        return f"{digit}e{int(exponent)}"
    return f"{nmse:.{3 if nmse < 9.9995 else 1 if nmse < 999.95 else 0}f}"


def print_scores(evaluation: Evaluation, console: Console | None = None) -> None:
    console = console or Console()
    for line in _heading(evaluation):
        console.print(line)
    console.print()
    # A narrow terminal wraps whole lines, which is better than cutting names and numbers.
    console.print(_table(evaluation), width=max(console.width, _NARROWEST_TABLE), crop=False)
    console.print()
    reasons = Table.grid(padding=(0, 2))
    reasons.add_column(overflow="fold", max_width=console.width // 3)
    reasons.add_column(overflow="fold")
    for reason in dict.fromkeys(score.reason for score in evaluation.scores):
        tasks = ", ".join(score.task for score in evaluation.scores if score.reason == reason)
        reasons.add_row(Text(tasks, "bold"), Text(reason))
    console.print(reasons)
    console.print()
    console.print(Text(_legend(evaluation), "dim"))
    for notice in evaluation.notices:
        console.print(Text(notice, "yellow"))


def _heading(evaluation: Evaluation) -> list[Text]:
    data, state = evaluation.data, evaluation.columns.state
    names = ", ".join(state) if len(state) <= _MOST_STATE_NAMES else f"{state[0]} ... {state[-1]}"
    title = Text.assemble((data.source, "bold"), f": {data.n_rows:,} rows")
    if evaluation.simulated:
        title.append("  SIMULATED", "bold yellow")
    lines = [title, Text(f"State ({len(state)}): {names}"), Text(f"Split: {evaluation.split.description}")]
    if evaluation.control is not None:
        lines.append(Text(f"Control: {evaluation.control.source}"))
    return lines


def _table(evaluation: Evaluation) -> Table:
    scores = evaluation.scores
    numbers = {
        "NMSE": [format_nmse(score.nmse) for score in scores],
        "95 % CI": [format_interval(score) for score in scores],
        "last": [format_nmse(score.nmse_last) for score in scores],
        "clock": [format_nmse(score.baselines.clock) for score in scores],
    }
    if any(score.baselines.inputs is not None for score in scores):
        numbers["inputs"] = [format_nmse(score.baselines.inputs) for score in scores]
    if evaluation.control is not None:
        numbers["control"] = [format_nmse(score.baselines.control) for score in scores]

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("task", overflow="fold")
    for heading in numbers:
        table.add_column(heading, justify="right", no_wrap=True, style="bold" if heading == "NMSE" else None)
    table.add_column("verdict", no_wrap=True)
    for score, *cells in zip(scores, *numbers.values(), strict=True):
        table.add_row(Text(score.task), *cells, Text(score.verdict, _VERDICT_STYLES[score.verdict]))
    return table


def format_interval(score: Score) -> str:
    if score.ci is None:
        return "-"
    low, high = (f"{end:.2f}" if 0.01 <= end < 9.995 else format_nmse(end) for end in score.ci)
    return f"{low} to {high}" if "-" in low else f"{low}-{high}"


def _legend(evaluation: Evaluation) -> str:
    legend = (
        "NMSE on the test rows: 0 is perfect, 1 is no better than the mean. "
        "last: tested on the last quarter. clock: from the time of day alone."
    )
    if evaluation.control is None:
        legend += " Only with --control can a verdict be 'plant'."
    return legend
