"""Commands that read plant traits from photographs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli.command import Group, Option, argument, command, take
from plantrc.cli.options import (
    INTO,
    MAX_GAP,
    OVERWRITE,
    model_option,
    name_option,
    output_option,
    report_option,
    target_option,
)
from plantrc.cli.outcome import Outcome, notify
from plantrc.cli.outputs import check_outputs
from plantrc.cli.progress import counting
from plantrc.cli.reading_options import CELLS, CELLS_SECTION, TIMES
from plantrc.cli.trait_options import FOLD_COLUMN, LOG, NETWORK, PHOTOS, SPECIES, SPLITTING
from plantrc.cli.values import NEW_MODEL, NEW_TABLE, NUMBER, NewFile, Place

if TYPE_CHECKING:
    from plantrc.traits.evaluation import TraitEvaluation
    from plantrc.traits.model import TraitModel

_READING = "Reading photographs"
_STUDY = (
    argument("labels", Place("LABELS")),
    target_option(required=True),
    LOG,
    report_option(),
    Option("--predictions", type=NEW_TABLE, help="Also write the held-out predictions."),
    OVERWRITE,
)
_STUDY_SECTIONS = {
    "Testing": SPLITTING,
    "Species": SPECIES,
    "Photographs and the network": (*PHOTOS, *NETWORK),
    **CELLS_SECTION,
}


def _evaluate(
    labels: Path,
    epochs: int,
    report: Path | None,
    predictions: Path | None,
    overwrite: bool,
    output: Path | None = None,
    **options: Any,
) -> "TraitEvaluation":
    from plantrc.traits.extra import require_networks

    require_networks()
    from plantrc.report.table_file import check_table_name, write_columns
    from plantrc.traits.evaluation import evaluate_traits
    from plantrc.traits.study import load_trait_study

    check_outputs([output, report, predictions], overwrite, labels, options["species_table"])
    if predictions:
        check_table_name(predictions)
    study = load_trait_study(labels, on_progress=counting(_READING), **options)
    evaluation = evaluate_traits(study, fine_tune_epochs=epochs, on_progress=counting("Testing folds"))
    if predictions:
        write_columns(evaluation.columns(), predictions, overwrite=overwrite)
    if report:
        from plantrc.traits.report import write_trait_report

        write_trait_report(evaluation, report, overwrite=overwrite)
    return evaluation


def _scored(evaluation: "TraitEvaluation", options: dict[str, Any]) -> Outcome:
    from plantrc.traits.terminal import print_trait_scores

    written = {
        options.get("output"): "a model of the traits",
        options["report"]: "the findings and plots",
        options["predictions"]: "the held-out predictions",
    }
    return Outcome(evaluation, lambda: print_trait_scores(evaluation), written=written)


@command("eval", *_STUDY, sections=_STUDY_SECTIONS, doing="Scoring")
def eval_command(fine_tune: bool, epochs: int, **options: Any) -> Outcome:
    """Compare the set-ups on held-out photographs.

    LABELS is a table with a column of image paths and a column for each trait.
    """
    return _scored(_evaluate(epochs=epochs * fine_tune, **options), options)


@command(
    "train",
    output_option(NEW_MODEL, default="traits-model.json"),
    *_STUDY,
    sections=_STUDY_SECTIONS,
    doing="Training",
)
def train(fine_tune: bool, epochs: int, **options: Any) -> Outcome:
    """Score as `eval` does, then fit to all photographs and save it.

    LABELS is a table with a column of image paths and a column for each trait.
    """
    from plantrc.traits.model import save_trait_model, train_traits

    evaluation = _evaluate(epochs=epochs * fine_tune, **options)
    model = train_traits(evaluation.study, fine_tune_epochs=epochs * fine_tune)
    save_trait_model(model, options["output"], overwrite=options["overwrite"])
    return _scored(evaluation, options)


def _train_first(labels: Path, targets: Sequence[str], **options: Any) -> "TraitModel":
    from plantrc.traits.model import train_traits
    from plantrc.traits.study import load_trait_study

    model = train_traits(load_trait_study(labels, targets, on_progress=counting(_READING), **options))
    notify(f"The model was trained on {labels}, so its labelled rows are no test; `traits eval` is one.")
    return model


_MODEL = model_option("A model from `plantrc traits train`.")
_JOINING = (INTO, name_option(default="traits"), *TIMES, MAX_GAP)


@command(
    "predict",
    argument("photos", Place("PHOTOS", folder=True), nargs=-1, required=True),
    _MODEL,
    target_option("all of the model's"),
    output_option(NEW_TABLE, left_out="they are printed"),
    OVERWRITE,
    sections={
        "Training first, without --model": (LOG, FOLD_COLUMN),
        "Adding the traits to a run, as targets": _JOINING,
        "Photographs and the network": PHOTOS,
        **CELLS_SECTION,
    },
    doing="Predicting",
)
def predict(
    photos: tuple[Path, ...], model: Path | None, output: Path | None, overwrite: bool, **options: Any
) -> Outcome:
    """Predict the traits of photographs.

    PHOTOS are image files, folders of them, or a table of image paths. Without --model, it is a table of
    labels: a model is first trained on the rows that have the --target, and predicts every row. The output
    is CSV or Parquet.
    """
    from plantrc.traits.extra import require_networks

    require_networks()
    from plantrc.report.table_file import check_table_name, write_columns
    from plantrc.traits.model import load_trait_model
    from plantrc.traits.output import add_traits_to_run
    from plantrc.traits.prediction import predict_traits
    from plantrc.traits.terminal import print_predictions

    joining, training = take(options, _JOINING), take(options, (LOG, FOLD_COLUMN))
    if not model and (len(photos) > 1 or photos[0].is_dir() or not options["targets"]):
        raise click.UsageError(
            "give a --model from `plantrc traits train`, or a table of labels and --target"
        )
    if model and any(training.values()):
        notify("--log and --fold-column are for training; the model is applied as it is.")
    if output:
        check_table_name(output)
    check_outputs([output], overwrite, model, *filter(Path.is_file, photos))
    fitted = load_trait_model(model) if model else _train_first(photos[0], **training, **options)
    found = predict_traits(fitted, photos, on_progress=counting(_READING), **options)
    notices, run = list(found.notices), joining.pop("run")
    if run:
        added = add_traits_to_run(
            found, run, date_order=options["date_order"], overwrite=overwrite, **joining
        )
        notices += added.notices
    if output:
        write_columns(found.columns(), output, overwrite=overwrite)
    content = f"{', '.join(found.values)} of {len(found.predicted_rows):,} photographs"
    text = "" if output or run else lambda: print_predictions(found)
    return Outcome(found, text, notices, dict.fromkeys([run, output], content))


_GRID = (
    Option("--cell", "cell_deg", type=NUMBER, default=0.5, help="The side of a cell, in degrees."),
    Option(
        "--reach",
        "reach_km",
        type=NUMBER,
        default=100,
        help="Mask what is more km than this from a photograph.",
    ),
    Option("--compare", type=Place("OTHER.tif"), help="Give the correlation with this map."),
)


@command(
    "map",
    argument("table", Place("TABLE", folder=True)),
    target_option("a model's only trait", multiple=False),
    LOG,
    output_option(NewFile("FILE.tif", "GeoTIFF", ".tif"), default="map.tif"),
    *_GRID,
    OVERWRITE,
    sections={"Predicting the trait first": (_MODEL, FOLD_COLUMN, *PHOTOS), **CELLS_SECTION},
    doing="Mapping",
)
def map_command(
    table: Path, model: Path | None, fold_column: str | None, output: Path, overwrite: bool, **options: Any
) -> Outcome:
    """Put geotagged traits on a grid, as a GeoTIFF and a picture.

    TABLE has the --target, latitude and longitude, as `traits predict` writes them. With --model, the trait
    is predicted first, and TABLE may be a folder of photographs. With --fold-column instead, a model is
    first trained on TABLE.
    """
    from plantrc.traits.map_files import map_paths, write_trait_map
    from plantrc.traits.mapping import map_traits
    from plantrc.traits.model import load_trait_model

    sources = (table if table.is_file() else None, model, options["compare"], *options["climate"])
    check_outputs(map_paths(output), overwrite, *sources)
    photos, cells = take(options, PHOTOS), take(options, CELLS)
    fitted = load_trait_model(model) if model else None
    if fold_column and not model:
        how = {"log": options["log"], "fold_column": fold_column}
        fitted = _train_first(table, options["target"] or (), **how, **photos, **cells)
    if fitted:
        options |= {"model": fitted, "on_progress": counting(_READING), **photos}
    trait_map = map_traits(table, **options, **cells)
    geotiff, picture = write_trait_map(trait_map, output, overwrite=overwrite)
    summary, text = trait_map.to_json(), ""
    if other := trait_map.comparison:
        text = (
            f"Against {other.source}, over {other.n_cells:,} cells: "
            f"Pearson's r {other.pearson:.3f}, Spearman's {other.spearman:.3f}"
        )
    content = f"{summary['cells']:,} cells, from {trait_map.n_photographs:,} photographs"
    return Outcome(summary, text, trait_map.notices, {geotiff: content, picture: "a picture of it"})


traits = Group(
    "traits",
    "Predict plant traits from photographs, and map them.\n\nThese commands need the traits extra.",
    {"Commands": [eval_command, train, predict, map_command]},
)
