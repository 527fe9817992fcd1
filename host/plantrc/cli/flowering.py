"""Commands that predict and explain flowering time."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.command import Group, Option, command
from plantrc.cli.explanation import GROUP_ABOVE, REPORT, check_report, explained
from plantrc.cli.options import OVERWRITE, SCHEDULES_RIG, model_option, output_option
from plantrc.cli.outcome import Outcome
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.reading_options import CELLS_SECTION, READING_SECTION
from plantrc.cli.values import COLUMN, DATA, FILE, FILE_OR_FOLDER, NAME, NEW_MODEL, NEW_TABLE

if TYPE_CHECKING:
    from plantrc.flowering.evaluation import LeaveOut

_TABLES = {
    "observations": "A table of env, genotype, sowing_date, and days_to_flower or flowering_date.",
    "weather": "A table of env, date, tmin_c and tmax_c or tmean_c, and whatever else was measured.",
    "environments": "A table of env, lat, year and sowing_date.",
    "markers": "A table of genotype, and a column of numbers for each marker.",
}


def _table_options(*required: str) -> list[Option]:
    return [
        Option(f"--{name}", type=FILE_OR_FOLDER, required=name in required, help=text)
        for name, text in _TABLES.items()
    ]


_TRIAL = _table_options("observations", "weather")


@command(
    "eval",
    *_TRIAL,
    Option(
        "--leave-out",
        type=click.Choice(["environment", "year", "genotype"]),
        default="environment",
        help="What the models are tested on without having seen it.",
    ),
    sections=CELLS_SECTION,
    doing="Validating",
)
def eval_command(leave_out: "LeaveOut", **sources: Any) -> Outcome:
    """Score the models on unseen environments, years or lines."""
    from plantrc.flowering.evaluation import evaluate_flowering
    from plantrc.flowering.inputs import read_flowering_tables
    from plantrc.flowering.terminal import print_evaluation

    inputs = read_flowering_tables(**sources)
    evaluation = evaluate_flowering(inputs, leave_out=leave_out, on_progress=counting("Validating"))
    return Outcome(evaluation, lambda: print_evaluation(evaluation))


@command(
    "train",
    *_TRIAL,
    output_option(NEW_MODEL, default="flowering-model.json"),
    OVERWRITE,
    sections=CELLS_SECTION,
    doing="Training",
)
def train(output: Path, overwrite: bool, **sources: Any) -> Outcome:
    """Fit a model to all the observations, score it and save it."""
    from plantrc.flowering.inputs import read_flowering_tables
    from plantrc.flowering.model import train_flowering
    from plantrc.flowering.terminal import describe_response, print_evaluation

    check_outputs([output], overwrite, *map(sources.get, _TABLES))
    training = train_flowering(read_flowering_tables(**sources), on_progress=counting("Training"))
    training.model.save(output, overwrite=overwrite)

    def show() -> None:
        print_evaluation(training.evaluation)
        click.echo(describe_response(training.model))

    return Outcome(training, show, written={output: "a model of flowering time"})


_BY_NAME = "found by its name"
_CHAMBER = (
    Option("--schedule", type=FILE, help="A chamber's schedule."),
    SCHEDULES_RIG,
    Option("--run", type=DATA, help="A run, or a logger's table."),
    Option("--temperature", type=COLUMN, help="Its air temperature.", left_out=_BY_NAME),
    Option("--light", type=COLUMN, help="Its light.", left_out=_BY_NAME),
    Option("--humidity", type=COLUMN, help="Its relative humidity.", left_out=_BY_NAME),
)


@command(
    "predict",
    model_option("A model from `plantrc flowering train`."),
    *_table_options(),
    Option("--genotype", "genotypes", type=NAME, multiple=True, help="A line to predict."),
    Option(
        "--sowing-date",
        type=click.DateTime(["%Y-%m-%d"]),
        metavar="YYYY-MM-DD",
        help="When it is sown.",
        left_out="as in --environments, a run's first day, or today for a schedule",
    ),
    output_option(NEW_TABLE),
    OVERWRITE,
    sections={"A chamber as the weather": _CHAMBER, **READING_SECTION},
    doing="Predicting",
)
def predict(sowing_date: datetime | None, output: Path | None, overwrite: bool, **options: Any) -> Outcome:
    """Predict flowering dates, with 90 % intervals.

    With --model, for the rows of --observations, or for each --genotype in each environment. Without, a
    model is first trained on --observations, and predicts the rows that have no flowering time. The output
    is CSV or Parquet.
    """
    from plantrc.flowering.terminal import print_forecast
    from plantrc.forecasting import forecast_flowering
    from plantrc.report.table_file import check_table_name

    if output:
        check_table_name(output)
    check_outputs([output], overwrite, *map(options.get, (*_TABLES, "model", "schedule", "run")))
    sown = sowing_date.date() if sowing_date else None
    forecast = forecast_flowering(sowing_date=sown, on_progress=counting("Training"), **options)
    if output:
        forecast.write(output, overwrite=overwrite)
    return Outcome(forecast, lambda: print_forecast(forecast), written={output: "the predictions"})


@command("explain", *_TRIAL, GROUP_ABOVE, REPORT, OVERWRITE, sections=CELLS_SECTION, doing="Explaining")
def explain(group_above: float, report: Path | None, overwrite: bool, **sources: Any) -> Outcome:
    """Find what flowering depends on, in three model families.

    A --report that ends in .png, .svg or .pdf is the picture alone.
    """
    from plantrc.flowering.explanation import explain_flowering
    from plantrc.flowering.inputs import read_flowering_tables

    check_report(report, overwrite, *map(sources.get, _TABLES))
    inputs = read_flowering_tables(**sources)
    explanation = explain_flowering(inputs, group_above=group_above, on_progress=counting("Shuffling"))
    return explained(explanation, report, overwrite)


flowering = Group(
    "flowering",
    "Predict and explain flowering time from weather and genotype.",
    {"Commands": [eval_command, train, predict, explain]},
)
