"""Commands that train readouts, apply them and put them on a board."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.command import Option, argument, command, take
from plantrc.cli.options import EXCLUDE, OVERWRITE, PORT, REPLACE, output_option, target_option
from plantrc.cli.outcome import Outcome, command_line, notify
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.reading_options import READING, READING_SECTION
from plantrc.cli.study_options import CONTROL, FITTING, ROLES, TASKS, load_with
from plantrc.cli.values import DATA, DURATION, MODEL, NEW_MODEL, NEW_PARQUET

if TYPE_CHECKING:
    from plantrc.readout.model import Model, ReadoutKind

_MODEL_OUTPUT = output_option(NEW_MODEL, required=True)


def _target_names(model: "Model") -> list[str]:
    return [target.name for target in model.targets]


@command(
    "train",
    argument("data", DATA),
    _MODEL_OUTPUT,
    *ROLES,
    Option(
        "--readout",
        type=click.Choice(["linear", "best", "board"]),
        default="linear",
        help="linear reads only the present state. best may add its past, the time of day and nonlinear "
        "models, which a board cannot run. board adds only filters, which it can.",
    ),
    OVERWRITE,
    sections={"Fitting": (*FITTING, TASKS, CONTROL), **READING_SECTION},
    doing="Training",
)
def train(data: Path, output: Path, readout: "ReadoutKind", overwrite: bool, **options: Any) -> Outcome:
    """Fit a readout, score it and save it as a model.

    DATA is a run folder or a table. The model is fitted on the training rows only, so the scores are its
    own. Verdicts are always those of the linear readout. COL is a column's name or a glob. KINDS are
    targets, inputs, delay, polynomial and narma.
    """
    check_outputs([output], overwrite, data, options["control"])
    (dataset,) = load_with([data], options)

    from plantrc.readout.model_file import save_model
    from plantrc.sensing.training import train

    training = train(dataset, readout=readout, on_progress=counting("Training"), **options)
    save_model(training.model, output, overwrite=overwrite)

    def show() -> None:
        from plantrc.report.sensing import print_training

        print_training(training)

    return Outcome(training, show, written={output: f"a model of {', '.join(_target_names(training.model))}"})


@command(
    "predict",
    argument("model", MODEL),
    argument("data", DATA),
    output_option(NEW_PARQUET, required=True),
    OVERWRITE,
    sections=READING_SECTION,
    doing="Predicting",
)
def predict(model: Path, data: Path, output: Path, overwrite: bool, **reading: Any) -> Outcome:
    """Apply a saved model to a run or table.

    The output has a `time` column, each target's estimate with its 90 % interval, and `outside_range`.
    """
    from plantrc.importers.loading import load_dataset
    from plantrc.readout.model_file import load_model
    from plantrc.sensing import training

    check_outputs([output], overwrite, model, data)
    predictions = training.predict(load_model(model), load_dataset(data, **reading))
    written = predictions.write_parquet(output, overwrite=overwrite)
    names = ", ".join(_target_names(predictions.model))
    return Outcome(
        asdict(written) | {"simulated": predictions.simulated},
        notices=[*predictions.notices, *written.notices],
        written={output: f"{written.rows:,} rows of {names}{' (SIMULATED)' * predictions.simulated}"},
    )


@command(
    "adapt",
    argument("model", MODEL),
    argument("data", DATA),
    _MODEL_OUTPUT,
    Option("--first", type=DURATION, help="Use only this much of DATA, such as 1d.", left_out="all of it"),
    target_option("all of the model's that DATA has"),
    EXCLUDE,
    OVERWRITE,
    sections=READING_SECTION,
    doing="Adapting",
)
def adapt(model: Path, data: Path, output: Path, overwrite: bool, **options: Any) -> Outcome:
    """Fit a saved model to moved clips or another plant.

    DATA needs readings of the targets for a short stretch; a whole day is best.
    """
    from plantrc.importers.loading import load_dataset
    from plantrc.readout.model_file import save_model
    from plantrc.sensing import adaptation

    check_outputs([output], overwrite, model, data)
    done = adaptation.adapt(model, load_dataset(data, **take(options, READING)), **options)
    save_model(done.model, output, overwrite=overwrite)
    names = _target_names(done.model)
    return Outcome(
        {"rows": done.rows, "targets": names, "simulated": done.model.simulated},
        notices=done.notices,
        written={output: f"a model of {', '.join(names)}, adapted on {done.rows:,} rows"},
        next_step=command_line("eval", data if options["first"] else "LATER_DATA", "--model", output),
    )


@command(
    "deploy",
    argument("model", MODEL, required=False),
    PORT,
    target_option("all of the model's"),
    Option("--remove", is_flag=True, help="Take the model off the board."),
    REPLACE,
    doing="Deploying",
)
def deploy(
    model: Path | None, port: str | None, targets: tuple[str, ...], remove: bool, replace: bool
) -> Outcome:
    """Store a model on the board, which then estimates every sample.

    MODEL comes from `plantrc train` with --readout linear or board. From the next experiment on, each
    estimate is recorded like a channel.
    """
    if remove == bool(model):
        raise click.UsageError("give either MODEL or --remove")
    from plantrc.deployment import uploading

    if not model:
        done = uploading.undeploy(port, replace=replace, notify=notify)
        return Outcome(done, f"Board {done.board_id} has no model.", done.notices)
    done = uploading.deploy(model, port, targets=targets, replace=replace, notify=notify)
    text = f"Board {done.board_id} will record {', '.join(done.columns)}."
    return Outcome(done, text, done.notices, next_step=command_line("start", port=port))
