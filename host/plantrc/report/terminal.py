"""Scores as a table for the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.dataset.daytime import format_span
from plantrc.dataset.selection import list_names
from plantrc.notices import print_notices
from plantrc.report.tables import number_table, print_pairs, print_table, title_line
from plantrc.study.results import Evaluation, Score

if TYPE_CHECKING:
    from plantrc.study.full_study import Study

VERDICT_STYLES = {"plant": "bold green", "beyond clock": "cyan", "not shown": "dim"}
_MOST_STATE_NAMES = 4
_MOST_TASK_NAMES = 8
# An interval whose upper end is this many times the score needs a word of explanation.
_WIDE_INTERVAL = 3


def format_nmse(nmse: float | None, decimals: int = 3) -> str:
    """With fewer decimals where that keeps the number short."""
    if nmse is None:
        return "-"
    if 0 < nmse < 0.0005 or nmse >= 99_999.5:
        digit, exponent = f"{nmse:.0e}".split("e")
        return f"{digit}e{int(exponent)}"
    return f"{nmse:.{decimals if nmse < 9.9995 else 1 if nmse < 999.95 else 0}f}"


def print_scores(result: "Evaluation | Study", console: Console | None = None) -> None:
    """The score, baselines and verdict of every task."""
    evaluation, console = (
        result if isinstance(result, Evaluation) else result.evaluation,
        console or Console(),
    )
    print_heading(evaluation, console)
    print_score_table(evaluation, evaluation.scores, console)
    print_legend(evaluation, console)


def print_score_table(evaluation: Evaluation, scores: Sequence[Score], console: Console) -> None:
    if not scores:
        return
    print_table(console, _table(evaluation, scores), space_before=False)
    # The reasons of benchmarks that were tested would fill the screen; JSON and the report have them.
    explained = [(s.task, s.reason) for s in scores if s.is_measured or s.p_value is None]
    print_pairs(console, merge_alike(explained))


def merge_alike(pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each text once, beside all of its labels."""
    labels: dict[str, list[str]] = {}
    for label, text in pairs:
        labels.setdefault(text, []).append(label)
    return [(list_names(names, _MOST_TASK_NAMES), text) for text, names in labels.items()]


def print_legend(evaluation: Evaluation, console: Console) -> None:
    console.print(Text(describe_columns(evaluation), "dim"))
    print_notices(evaluation.notices)


def print_heading(evaluation: Evaluation, console: Console) -> None:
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
    console.print(*lines, sep="\n", end="\n\n")


def _table(evaluation: Evaluation, scores: Sequence[Score]) -> Table:
    numbers = {
        "NMSE": [format_nmse(score.nmse) for score in scores],
        "95 % CI": [format_interval(score.ci) for score in scores],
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


def format_interval(ci: tuple[float, float] | None) -> str:
    if ci is None:
        return "-"
    low, high = (f"{end:.2f}" if 0.01 <= end < 9.995 else format_nmse(end) for end in ci)
    return f"{low} to {high}" if "-" in low else f"{low}-{high}"


def describe_columns(evaluation: Evaluation) -> str:
    """How to read a table of scores."""
    has_inputs = any(score.baselines.inputs is not None for score in evaluation.scores)
    sentences = [
        "NMSE on the test rows: 0 is perfect, 1 is no better than the mean.",
        "Last: tested on the last quarter.",
        "Clock, inputs: the NMSE from the time of day alone, and from the present inputs."
        if has_inputs
        else "Clock: the NMSE from the time of day alone.",
        f"'beyond clock': the state adds to {'both' if has_inputs else 'that'}, even if it is worse alone.",
        "'plant': it adds more than the control's does."
        if evaluation.control
        else "Only with --control can a verdict be 'plant'.",
    ]
    if any(s.ci and s.nmse and s.ci[1] > _WIDE_INTERVAL * s.nmse for s in evaluation.measured_scores):
        sentences.append("A wide interval means errors that differ by day or last for days, as drift does.")
    return " ".join(sentences)
