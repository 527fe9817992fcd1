"""Scores as a table for the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.dataset.daytime import format_span
from plantrc.dataset.selection import list_names
from plantrc.notices import print_notices
from plantrc.study.results import Evaluation, Score

VERDICT_STYLES = {"plant": "bold green", "beyond clock": "cyan", "not shown": "dim"}
_MOST_STATE_NAMES = 4
_MOST_TASK_NAMES = 8
_NARROWEST_TABLE = 80


def format_nmse(nmse: float | None, decimals: int = 3) -> str:
    """With fewer decimals where that keeps the number short."""
    if nmse is None:
        return "-"
    if 0 < nmse < 0.0005 or nmse >= 99_999.5:
        digit, exponent = f"{nmse:.0e}".split("e")
        return f"{digit}e{int(exponent)}"
    return f"{nmse:.{decimals if nmse < 9.9995 else 1 if nmse < 999.95 else 0}f}"


def title_line(source: str, size: str, simulated: bool) -> Text:
    return Text.assemble((source, "bold"), f": {size}", ("  SIMULATED" * simulated, "bold yellow"))


def number_table(first: str, headings: Sequence[str]) -> Table:
    """A column of names that may fold, and then columns of numbers that never do."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(first, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True, style="bold" if heading == "NMSE" else None)
    return table


def print_table(console: Console, table: Table, *, space_before: bool = True) -> None:
    console.line(space_before)
    # A narrow terminal wraps whole lines, which is better than cutting names and numbers.
    console.print(table, width=max(console.width, _NARROWEST_TABLE), crop=False)
    console.line()


def print_pairs(console: Console, pairs: Sequence[tuple[str, str]]) -> None:
    """Labels, each with its text beside it."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(overflow="fold", max_width=console.width // 3)
    grid.add_column(overflow="fold")
    for label, text in pairs:
        grid.add_row(Text(label, "bold"), Text(text))
    if pairs:
        console.print(grid)
        console.line()


def print_scores(evaluation: Evaluation, console: Console | None = None, *, with_legend: bool = True) -> None:
    console = console or Console()
    for line in _heading(evaluation):
        console.print(line)
    print_table(console, _table(evaluation))
    # The reasons of benchmarks that were tested would fill the screen; JSON and the report have them.
    explained = [score for score in evaluation.scores if score.is_measured or score.p_value is None]
    reasons = dict.fromkeys(score.reason for score in explained)
    tasks = {text: [score.task for score in explained if score.reason == text] for text in reasons}
    print_pairs(console, [(list_names(tasks[text], _MOST_TASK_NAMES), text) for text in reasons])
    if with_legend:
        print_legend(evaluation, console)


def print_legend(evaluation: Evaluation, console: Console) -> None:
    console.print(Text(_legend(evaluation), "dim"))
    print_notices(evaluation.notices)


def _heading(evaluation: Evaluation) -> list[Text]:
    data, state = evaluation.data, evaluation.columns.state
    names = ", ".join(state) if len(state) <= _MOST_STATE_NAMES else f"{state[0]} ... {state[-1]}"
    title = title_line(data.source, f"{data.n_rows:,} rows", evaluation.simulated)
    lines = [title, Text(f"State ({len(state)}): {names}"), Text(f"Split: {evaluation.split.description}")]
    if evaluation.control is not None:
        lines.append(Text(f"Control: {evaluation.control.source}"))
    if plan := evaluation.benchmarks:
        narma = f"; NARMA in the {plan.narma_form} form, with lags of {format_span(plan.narma_step_us)}"
        lines.append(
            Text(f"Benchmarks: of {plan.driver}" + narma * any(t.kind == "narma" for t in plan.tasks))
        )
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

    table = number_table("task", list(numbers))
    table.add_column("verdict", no_wrap=True)
    for score, *cells in zip(scores, *numbers.values(), strict=True):
        table.add_row(Text(score.task), *cells, Text(score.verdict, VERDICT_STYLES[score.verdict]))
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
