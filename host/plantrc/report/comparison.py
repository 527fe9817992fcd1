"""Several runs in one table, for the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from plantrc.notices import print_notices
from plantrc.report.study_terminal import format_measure
from plantrc.report.tables import number_table, print_table, title_line
from plantrc.report.terminal import VERDICT_STYLES, format_nmse
from plantrc.study.comparison import Comparison
from plantrc.study.properties import TITLES
from plantrc.study.results import Score

_VERDICT_MARKS = {"plant": "**", "beyond clock": "*", "not shown": ""}
_RUNS_IN_A_TABLE = 7


def print_comparison(comparison: Comparison, console: Console | None = None) -> None:
    console = console or Console()
    labels = [f"run {number}" for number in range(1, len(comparison.runs) + 1)]
    for label, run in zip(labels, comparison.runs, strict=True):
        title = title_line(run.source, f"{run.document['rows']:,} rows", run.document["simulated"])
        console.print(f"{label}:", title, highlight=False)
    for start in range(0, len(labels), _RUNS_IN_A_TABLE):
        _print_runs(console, comparison, labels, slice(start, start + _RUNS_IN_A_TABLE))
    _print_variation(console, comparison)
    legend = (
        "* beyond clock, ** plant. Each run is fitted and tested on its own rows. Transfer is the median "
        "NMSE of one run's readout on another, as it is and with the channels rescaled to that run."
    )
    console.print(Text(legend, "dim"))
    print_notices(comparison.notices)


def _print_runs(console: Console, comparison: Comparison, labels: Sequence[str], runs: slice) -> None:
    table = number_table("NMSE", labels[runs])
    for column in table.columns:
        column.justify = "left"  # so that the marks hang beside numbers that line up
    for task, scores in comparison.by_task().items():
        table.add_row(Text(task), *(_marked(score) if score else "" for score in scores[runs]))
    print_table(console, table)
    if properties := comparison.by_property():
        table = number_table("property", list(labels[runs]))
        for name, measures in properties.items():
            table.add_row(TITLES[name], *(format_measure(name, measure) for measure in measures[runs]))
        print_table(console, table, space_before=False)


def _marked(score: Score) -> Text:
    return Text(f"{format_nmse(score.nmse):>5}{_VERDICT_MARKS[score.verdict]}", VERDICT_STYLES[score.verdict])


def _print_variation(console: Console, comparison: Comparison) -> None:
    headings = {"mean": "mean", "sd": "SD", "min": "least", "max": "most"}
    if comparison.transfer:
        headings |= {"transfer": "transfer", "transfer_rescaled": "rescaled"}
    table, tasks = number_table("between plants", ["runs", *headings.values()]), comparison.leading_tasks()
    for row in comparison.variation:
        if row["task"] in tasks:
            table.add_row(Text(row["task"]), str(row["runs"]), *(format_nmse(row[name]) for name in headings))
    print_table(console, table, space_before=False)
