"""A whole study for the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from plantrc.dataset.daytime import SECOND_US, format_span
from plantrc.report.findings import benchmark_findings
from plantrc.report.tables import number_table, print_pairs, print_table
from plantrc.report.terminal import format_nmse, merge_alike, print_heading, print_legend, print_score_table
from plantrc.study.full_study import Study
from plantrc.study.properties import TITLES, Measure
from plantrc.study.results import Evaluation, Row

# Each sweep's heading, and the field that it varies.
SWEEPS = {
    "subset_size": ("channels (median subset)", "size"),
    "sample_period": ("sample period", "period_s"),
    "training_days": ("days of training", "days"),
}
_MOST_STEPS_LISTED = 8


def format_measure(name: str, measure: Measure | None) -> str:
    if measure is None or measure.value is None:
        return "-"
    return (
        format_span(measure.value * SECOND_US)
        if name.endswith("_s")
        else format_nmse(measure.value, decimals=2)
    )


def format_step(field: str, value: float) -> str:
    return format_span(value * SECOND_US) if field.endswith("_s") else f"{value:g}"


def print_summary(evaluation: Evaluation, console: Console | None = None) -> None:
    """The targets and inputs, and a sentence on each kind of benchmark."""
    console = console or Console()
    print_heading(evaluation, console)
    print_score_table(evaluation, [score for score in evaluation.scores if score.is_measured], console)
    print_pairs(console, [(lead.rstrip(".").lower(), text) for lead, text in benchmark_findings(evaluation)])
    print_legend(evaluation, console)


def print_study(study: Study, console: Console | None = None) -> None:
    """Every part of a study. The targets and inputs come last, where they stay on the screen."""
    evaluation, console = study.evaluation, console or Console()
    print_heading(evaluation, console)
    print_score_table(evaluation, [score for score in evaluation.scores if not score.is_measured], console)
    lines = []
    for name, measure in study.properties.items():
        control = format_measure(name, study.control_properties.get(name))
        value = "Not measured:" if measure.value is None else format_measure(name, measure)
        lines.append((TITLES[name], f"{value} {measure.note}" + f" (control: {control})" * (control != "-")))
    print_pairs(console, merge_alike(lines))
    if study.stationarity:
        table = number_table("NMSE from one day, on", ["the next", "a distant one"])
        for each in study.stationarity:
            table.add_row(Text(each.task), format_nmse(each.near), format_nmse(each.far))
        print_table(console, table, space_before=False)
    for name, rows in study.sweeps.items():
        if rows:
            _print_sweep(console, rows, *SWEEPS[name])
    if study.camera and study.camera.by_pixels:
        _print_sweep(console, study.camera.by_pixels, "pixels", "pixels")
    print_score_table(evaluation, [score for score in evaluation.scores if score.is_measured], console)
    print_legend(evaluation, console)


def _print_sweep(console: Console, rows: Sequence[Row], heading: str, field: str) -> None:
    steps = sorted({row[field] for row in rows})
    if len(steps) > _MOST_STEPS_LISTED:
        steps = [
            steps[place * (len(steps) - 1) // (_MOST_STEPS_LISTED - 1)] for place in range(_MOST_STEPS_LISTED)
        ]
    nmse = {(row["task"], row[field]): row["nmse"] for row in rows}
    table = number_table(heading, [format_step(field, step) for step in steps])
    for task in dict.fromkeys(row["task"] for row in rows):
        table.add_row(Text(task), *(format_nmse(nmse.get((task, step))) for step in steps))
    print_table(console, table, space_before=False)
