"""The scores of a soft sensor, for the terminal."""

from collections.abc import Mapping, Sequence

from rich.console import Console
from rich.text import Text

from plantrc.notices import print_notices
from plantrc.readout.blend import LINEAR
from plantrc.report.tables import number_table, print_pairs, print_table, title_line
from plantrc.report.terminal import format_interval, format_nmse, print_scores
from plantrc.sensing.training import Training
from plantrc.sensing.transfer import Transfer


def print_training(training: Training, console: Console | None = None) -> None:
    """The linear readout's scores and verdicts, then those of any other readout."""
    console = console or Console()
    model = training.model
    if model.readout == "linear":
        print_scores(training.evaluation, console)
        return
    console.print(Text("First the linear readout, which gives the verdicts", "bold"))
    print_scores(training.evaluation, console)
    held_out = [target.held_out for target in model.targets]
    columns = {
        "NMSE": [format_nmse(each.nmse) for each in held_out],
        "95 % CI": [format_interval(each.ci) for each in held_out],
        "last": [format_nmse(each.nmse_last) for each in held_out],
        "linear": [format_nmse(each.baselines["linear"]) for each in held_out],
        "clock": [format_nmse(each.baselines["clock"]) for each in held_out],
        "covered": [_percent(training.coverage[target.name]) for target in model.targets],
    }
    console.print(Text(f"\nThe saved model (--readout {model.readout})", "bold"))
    _print_table(console, [target.name for target in model.targets], columns)
    print_pairs(console, [(target.name, _shares(target.shares)) for target in model.targets])
    _print_foot(console, "covered: test rows inside their 90 % interval.", training.notices)


def _shares(shares: Mapping[str, float]) -> str:
    if list(shares) == [LINEAR]:
        return "linear, as nothing validated as better"
    largest_first = sorted(shares, key=lambda name: -shares[name])
    return ", ".join(f"{100 * shares[name]:.0f} % {name}" for name in largest_first)


def print_transfer(transfer: Transfer, console: Console | None = None) -> None:
    console = console or Console()
    console.print(title_line(transfer.source, f"{transfer.rows:,} rows", transfer.simulated))
    console.print(Text(f"Model: {transfer.readout} readout, trained on {transfer.trained_on!r}"))
    scores = transfer.scores
    columns = {
        "NMSE": [format_nmse(score.nmse) for score in scores],
        "95 % CI": [format_interval(score.ci) for score in scores],
        "trained": [format_nmse(score.nmse_trained) for score in scores],
        "clock": [format_nmse(score.baselines["clock"]) for score in scores],
        "covered": [_percent(score.coverage) for score in scores],
        "rows": [f"{score.rows_test:,}" for score in scores],
    }
    _print_table(console, [score.task for score in scores], columns)
    legend = (
        "NMSE: 0 is perfect, 1 is no better than the mean. trained: the model's score on its own test rows. "
        "clock: from the time of day on this record's other days. covered: rows inside their 90 % interval."
    )
    _print_foot(console, legend, transfer.notices)


def _print_table(console: Console, tasks: Sequence[str], columns: Mapping[str, Sequence[str]]) -> None:
    table = number_table("task", list(columns))
    for task, *cells in zip(tasks, *columns.values(), strict=True):
        table.add_row(Text(task), *cells)
    print_table(console, table)


def _print_foot(console: Console, legend: str, notices: Sequence[str]) -> None:
    console.print(Text(legend, "dim"))
    print_notices(notices)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.0f} %"
