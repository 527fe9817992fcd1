"""Commands that train and apply readouts."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.options import (
    DURATION,
    EXISTING_FILE,
    EXISTING_PATH,
    NEW_FILE,
    check_output,
    columns_option,
    json_option,
    overwrite_option,
    print_json,
    together,
)
from plantrc.cli.reading_options import reading_options
from plantrc.cli.study_options import evaluate_with, study_options
from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    from plantrc.readout.model import ReadoutKind


@click.command("train")
@click.argument("data", type=EXISTING_PATH)
@click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="MODEL", help="The model file to write."
)
@click.option(
    "--readout",
    type=click.Choice(["linear", "best", "board"]),
    default="linear",
    help="linear (the default) reads only the present state. best may add its past, the time of day and "
    "nonlinear models. board adds only filters, which a board can run.",
)
@together(study_options, reading_options, overwrite_option, json_option)
def train_command(
    data: Path, output: Path, readout: "ReadoutKind", overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Fit a readout, score it and save it.

    DATA is a run folder or a table. The model is fitted on the training rows only, so the scores are its
    own. Verdicts are always those of the linear readout.
    """
    check_output(output, overwrite, data, options["control"])
    evaluation = evaluate_with(data, options)

    from plantrc.readout.model_file import save_model
    from plantrc.sensing.training import train_evaluated

    if readout == "linear":
        training = train_evaluated(evaluation)
    else:
        from plantrc.cli.progress_bar import progress_bar

        with progress_bar("Training") as progress:
            training = train_evaluated(evaluation, readout, progress, alpha=options["alpha"])
    save_model(training.model, output, overwrite=overwrite)
    if as_json:
        print_json(training.to_json() | {"model": str(output)})
        return
    from plantrc.report.sensing import print_training

    print_training(training)
    click.echo(f"Wrote the model to {output}")


@click.command("predict")
@click.argument("model", type=EXISTING_FILE)
@click.argument("data", type=EXISTING_PATH)
@click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="OUT.parquet", help="The file to write."
)
@together(reading_options, overwrite_option, json_option)
def predict_command(
    model: Path, data: Path, output: Path, overwrite: bool, as_json: bool, **reading: Any
) -> None:
    """Apply a saved model to a run or table.

    The output has a `time` column, each target's estimate with its 90 % interval, and `outside_range`.
    """
    from plantrc.importers.loading import load_dataset
    from plantrc.readout.model_file import load_model
    from plantrc.sensing.training import predict

    check_output(output, overwrite, model, data)
    if output.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".json"):
        raise PlantrcError(
            f"predictions are written as Parquet; name the file {output.with_suffix('.parquet')}"
        )
    predictions = predict(load_model(model), load_dataset(data, **reading))
    written = predictions.write_parquet(output, overwrite=overwrite)
    if as_json:
        more = {"output": str(output), "simulated": predictions.simulated, "notices": predictions.notices}
        print_json(asdict(written) | more)
        return
    names = ", ".join(target.name for target in predictions.model.targets)
    click.echo(f"Wrote {output}: {written.rows:,} rows of {names}{' (SIMULATED)' * predictions.simulated}")
    if n_null := written.rows - written.rows_estimated:
        click.echo(f"{n_null:,} rows are null, as part of the state is missing or a glitch there.")
    if written.rows_outside_range:
        click.echo(f"In {written.rows_outside_range:,} rows the state is outside the range of training.")
    for notice in predictions.notices:
        click.echo(notice)


@click.command("adapt")
@click.argument("model", type=EXISTING_FILE)
@click.argument("data", type=EXISTING_PATH)
@click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="MODEL", help="The model file to write."
)
@click.option("--first", type=DURATION, help="Use only this much of DATA, such as 1d. Left out, all of it.")
@columns_option("--target", "targets", "Which of the model's targets to keep. Left out, all that DATA has.")
@columns_option("--exclude", "exclude", "Leave out the rows where this column is true.")
@together(reading_options, overwrite_option, json_option)
def adapt_command(
    model: Path,
    data: Path,
    output: Path,
    first: str | None,
    targets: tuple[str, ...],
    exclude: tuple[str, ...],
    overwrite: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Fit a saved model to moved clips or another plant.

    DATA needs readings of the targets for a short stretch; a whole day is best.
    """
    from plantrc.importers.loading import load_dataset
    from plantrc.readout.model_file import save_model
    from plantrc.sensing.adaptation import adapt

    check_output(output, overwrite, model, data)
    done = adapt(model, load_dataset(data, **reading), first=first, targets=targets, exclude=exclude)
    save_model(done.model, output, overwrite=overwrite)
    names = [target.name for target in done.model.targets]
    if as_json:
        print_json({"model": str(output), "rows": done.rows, "targets": names, "notices": done.notices})
        return
    click.echo(f"Wrote {output}: {', '.join(names)}, adapted on {done.rows:,} rows")
    for notice in done.notices:
        click.echo(notice)
    click.echo(f"Score it on later rows with: plantrc eval DATA --model {output}")


COMMANDS: list[click.Command] = [train_command, predict_command, adapt_command]
