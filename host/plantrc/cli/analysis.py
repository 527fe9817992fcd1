"""Commands that train, evaluate and apply readouts."""

import os
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    NEW_FILE,
    encoding_option,
    json_option,
    overwrite_option,
    print_json,
)
from plantrc.errors import PlantrcError
from plantrc.files import refuse_to_overwrite
from plantrc.run.manifest import MANIFEST_NAME, SAMPLES_NAME

if TYPE_CHECKING:
    from plantrc.study.results import Evaluation

_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def _together(*options: _Decorator) -> _Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def _columns_option(flag: str, name: str, text: str) -> _Decorator:
    return click.option(flag, name, multiple=True, metavar="COL", help=text)


_study_options = _together(
    _columns_option("--state", "state", "What the readout may read. A name or a glob; may be repeated."),
    _columns_option("--input", "inputs", "What drives the plant, as measured; a baseline for the targets."),
    _columns_option("--target", "targets", "What to predict. Given, only these are scored."),
    click.option(
        "--tasks",
        metavar="KINDS",
        default="",
        callback=lambda _context, _option, text: text.replace(",", " ").split(),
        help="What to score: targets, inputs, or targets,inputs.",
    ),
    click.option(
        "--control", type=EXISTING_PATH, metavar="DATA", help="The same, with the clips off the plant."
    ),
    click.option(
        "--split", default="days", metavar="RULE", help="days (the default), last:0.25 or column:NAME."
    ),
    _columns_option("--exclude", "exclude", "Leave out the rows where this column is true."),
    click.option(
        "--alpha", type=float, help="The ridge penalty. Left out, it is chosen on the training days."
    ),
)
_reading_options = _together(
    click.option("--time-column", metavar="COL", help="The column that holds the times."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date like 03/04/2025."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of a CSV file."),
    encoding_option,
)
_READING_OPTIONS = ("time_column", "date_order", "decimal", "encoding")


@click.command("train")
@click.argument("data", type=EXISTING_PATH)
@click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="MODEL", help="The model file to write."
)
@_together(_study_options, _reading_options, overwrite_option, json_option)
def train_command(data: Path, output: Path, overwrite: bool, as_json: bool, **options: Any) -> None:
    """Fit a readout, score it and save it.

    DATA is a run folder, or a CSV or Parquet table. The model is fitted on the training rows only, so
    the scores are its own.
    """
    _check_output(output, overwrite, data, options["control"])
    evaluation = _evaluate(data, options)

    from plantrc.readout.model_file import save_model
    from plantrc.study.training import model_of

    save_model(model_of(evaluation), output, overwrite=overwrite)
    _show(evaluation, as_json, model=output)


@click.command("eval")
@click.argument("data", type=EXISTING_PATH)
@_study_options
@click.option("--report", type=NEW_FILE, metavar="FILE.html", help="Also write a page with plots.")
@_together(_reading_options, overwrite_option, json_option)
def eval_command(data: Path, report: Path | None, overwrite: bool, as_json: bool, **options: Any) -> None:
    """Score a readout against the clock, inputs and control.

    DATA is a run folder, which needs no options, or a CSV or Parquet table, which needs --state.
    """
    if report:
        _check_output(report, overwrite, data, options["control"])
    evaluation = _evaluate(data, options)
    if report:
        from plantrc.report.html import write_report

        write_report(evaluation, report, overwrite=overwrite)
    _show(evaluation, as_json, report=report)


@click.command("predict")
@click.argument("model", type=EXISTING_FILE)
@click.argument("data", type=EXISTING_PATH)
@click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="OUT.parquet", help="The file to write."
)
@_together(_reading_options, overwrite_option)
def predict_command(model: Path, data: Path, output: Path, overwrite: bool, **reading: Any) -> None:
    """Apply a saved model to a run or table.

    The output has a `time` column and one column for each of the model's targets.
    """
    from plantrc.importers.loading import load_dataset
    from plantrc.readout.model_file import load_model
    from plantrc.study.training import predict

    _check_output(output, overwrite, model, data)
    if output.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".json"):
        raise PlantrcError(
            f"predictions are written as Parquet; name the file {output.with_suffix('.parquet')}"
        )
    predictions = predict(load_model(model), load_dataset(data, **reading))
    n_estimated = predictions.write_parquet(output, overwrite=overwrite)
    n_rows, names = predictions.data.n_rows, ", ".join(target.name for target in predictions.model.targets)
    click.echo(f"Wrote {output}: {n_rows:,} rows of {names}{' (SIMULATED)' if predictions.simulated else ''}")
    if n_estimated < n_rows:
        click.echo(f"{n_rows - n_estimated:,} rows are null, as part of the state is missing there.")
    for notice in predictions.notices:
        click.echo(notice)


def _evaluate(data: Path, options: dict[str, Any]) -> "Evaluation":
    # The matrices are small, so BLAS threads would only spin on the cores that decode the table.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from plantrc.importers.loading import load_dataset
    from plantrc.study.evaluation import evaluate

    reading = {name: options.pop(name) for name in _READING_OPTIONS}
    control = options.pop("control")
    return evaluate(
        load_dataset(data, **reading), control=control and load_dataset(control, **reading), **options
    )


def _check_output(output: Path, overwrite: bool, *sources: Path | None) -> None:
    """Refuse, before any work, an output that would replace something or spoil what is being read."""
    for source in filter(None, sources):
        parts = (
            [source / SAMPLES_NAME, source / MANIFEST_NAME] if (source / MANIFEST_NAME).exists() else [source]
        )
        for part in parts:
            if output.resolve().is_relative_to(part.resolve()):
                raise PlantrcError(
                    f"writing {output} would change {source}, which is being read; choose another name"
                )
    refuse_to_overwrite(output, overwrite)


def _show(evaluation: "Evaluation", as_json: bool, **outputs: Path | None) -> None:
    written = {kind: str(path) for kind, path in outputs.items() if path}
    if as_json:
        print_json(evaluation.to_json() | written)
        return
    from plantrc.report.terminal import print_scores

    print_scores(evaluation)
    for kind, path in written.items():
        click.echo(f"Wrote the {kind} to {path}")


COMMANDS: list[click.Command] = [train_command, eval_command, predict_command]
