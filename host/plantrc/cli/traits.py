"""Commands that read plant traits from photographs."""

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
    notify,
    overwrite_option,
    print_json,
    together,
)
from plantrc.cli.reading_options import CELL_OPTIONS, cell_options
from plantrc.errors import PlantrcError
from plantrc.traits.extra import require_networks

if TYPE_CHECKING:
    from plantrc.traits.evaluation import TraitEvaluation

_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

_photo_options = together(
    click.option("--image-column", metavar="COL", help="The column of image paths, if not `image`."),
    click.option("--image-folder", type=_EXISTING_FOLDER, help="Where they start, if not beside the table."),
    click.option("--skip-broken", is_flag=True, help="Name missing and broken photographs, and go on."),
    click.option("--climate", type=EXISTING_PATH, multiple=True, help="WorldClim GeoTIFFs, or their folder."),
    click.option("--no-climate", "use_climate", flag_value=False, default=True, help="Use the images alone."),
    click.option(
        "--backbone",
        "backbones",
        multiple=True,
        metavar="NAME",
        help="A model on Hugging Face, or its folder. By default facebook/dinov2-small.",
    ),
    click.option(
        "--precision",
        type=click.Choice(["int8", "float32"]),
        help="By default int8 on x86 without an NVIDIA GPU; for a trained model, its own.",
    ),
    cell_options,
)
_study_options = together(
    click.argument("labels", type=EXISTING_FILE),
    click.option(
        "--target", "targets", multiple=True, required=True, metavar="COL", help="A trait to predict."
    ),
    click.option("--log", is_flag=True, help="Fit and score log10 of the traits."),
    click.option("--fold-column", metavar="COL", help="Your own folds, or `train` and `test`."),
    columns_option("--group", "group", "Keep each value on one side of the split: species, site, date."),
    click.option(
        "--folds", type=click.IntRange(2), default=5, show_default=True, help="How many folds to make."
    ),
    columns_option("--by", "by", "Also score each group of this column: biome, growth form, family."),
    click.option(
        "--species-table", type=EXISTING_FILE, help="Take traits by species from a TRY-style table."
    ),
    click.option("--species-column", metavar="COL", help="The column of species, if not `species`."),
    click.option(
        "--cap",
        type=click.IntRange(0),
        help="The most training photographs of a species, or 0 for all. By default 8 for species' means.",
    ),
    _photo_options,
    click.option(
        "--patches", type=int, default=512, show_default=True, help="The size of a photograph for DINOv2."
    ),
    click.option("--fine-tune", is_flag=True, help="Also fine-tune the backbone. Slow without a GPU."),
    click.option(
        "--epochs", type=click.IntRange(1), default=10, show_default=True, help="The most, for --fine-tune."
    ),
    click.option("--seed", type=click.IntRange(0), default=0, help="For folds, the cap and plasticity."),
    click.option(
        "--report", type=NEW_FILE, metavar="FILE.html", help="Write a page with predicted against observed."
    ),
    click.option("--predictions", type=NEW_FILE, metavar="OUT.csv", help="Write the held-out predictions."),
    overwrite_option,
    json_option,
)


@click.group("traits")
def traits_group() -> None:
    """Predict plant traits from photographs, and map them.

    Needs the traits extra; in plantrc's checkout, run: pip install '.[traits]'
    """


def _evaluate(
    labels: Path, epochs: int, report: Path | None, predictions: Path | None, overwrite: bool, **options: Any
) -> "TraitEvaluation":
    require_networks()
    from plantrc.cli.progress_bar import progress_bar
    from plantrc.report.table_file import check_table_name, write_columns
    from plantrc.traits.evaluation import evaluate_traits
    from plantrc.traits.study import load_trait_study

    for output in filter(None, (report, predictions)):
        check_output(output, overwrite, labels, options["species_table"])
    if predictions:
        check_table_name(predictions)
    with progress_bar("Reading photographs") as progress:
        study = load_trait_study(labels, progress=progress, **options)
    with progress_bar("Testing folds") as progress:
        evaluation = evaluate_traits(study, fine_tune_epochs=epochs, progress=progress)
    if predictions:
        write_columns(evaluation.columns(), predictions, overwrite=overwrite)
    if report:
        from plantrc.traits.report import write_trait_report

        write_trait_report(evaluation, report, overwrite=overwrite)
    return evaluation


def _show(evaluation: "TraitEvaluation", as_json: bool, *written: Path | None) -> None:
    from plantrc.traits.terminal import print_trait_scores

    if as_json:
        print_json(evaluation.to_json())
    else:
        print_trait_scores(evaluation)
    for path in filter(None, written):
        notify(f"Wrote {path}")


@traits_group.command("eval")
@_study_options
def eval_command(fine_tune: bool, epochs: int, as_json: bool, **options: Any) -> None:
    """Compare the set-ups on held-out photographs.

    LABELS is a table with a column of image paths and a column for each trait.
    """
    _show(_evaluate(epochs=epochs * fine_tune, **options), as_json, options["report"], options["predictions"])


@traits_group.command("train")
@click.option(
    "-o", "--output", type=NEW_FILE, required=True, metavar="MODEL", help="The model file to write."
)
@_study_options
def train_command(output: Path, fine_tune: bool, epochs: int, as_json: bool, **options: Any) -> None:
    """Score as `eval` does, then fit to all photographs and save the model."""
    from plantrc.traits.model import save_trait_model, train_traits

    check_output(output, options["overwrite"], options["labels"], options["species_table"])
    if output in (options["report"], options["predictions"]):
        raise PlantrcError(f"{output} is named for two outputs")
    evaluation = _evaluate(epochs=epochs * fine_tune, **options)
    model = train_traits(evaluation.study, fine_tune_epochs=epochs * fine_tune)
    save_trait_model(model, output, overwrite=options["overwrite"])
    _show(evaluation, as_json, output, options["report"], options["predictions"])


@traits_group.command("predict")
@click.argument("photos", type=EXISTING_PATH, nargs=-1, required=True, metavar="MODEL PHOTOS...")
@click.option("--model", type=EXISTING_FILE, help="The model, if it is not the first argument.")
@click.option("-o", "--output", type=NEW_FILE, metavar="OUT.csv", help="Write CSV or Parquet.")
@columns_option("--target", "targets", "Only this trait of the model.")
@click.option(
    "--into", "run", type=_EXISTING_FOLDER, metavar="RUN", help="Add the traits to a run as targets."
)
@click.option("--name", default="traits", show_default=True, help="What the run calls this import.")
@click.option("--time-column", metavar="COL", help="The table's times. Without any, the photographs' own.")
@click.option("--tz", metavar="ZONE", help="The camera's zone, if it names none: Europe/Brussels or +01:00.")
@click.option("--max-gap", type=DURATION, help="The longest time between photographs to interpolate over.")
@together(_photo_options, overwrite_option, json_option)
def predict_command(
    photos: tuple[Path, ...],
    model: Path | None,
    output: Path | None,
    run: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Apply a saved model to photographs.

    PHOTOS are image files, folders of them, or a table of image paths.
    """
    require_networks()
    from plantrc.cli.progress_bar import progress_bar
    from plantrc.report.table_file import check_table_name, write_columns
    from plantrc.traits.model import load_trait_model
    from plantrc.traits.output import add_traits_to_run
    from plantrc.traits.prediction import predict_traits
    from plantrc.traits.terminal import print_predictions

    if model is None:
        if len(photos) < 2:
            raise click.UsageError("give a model from `plantrc traits train`, and then the photographs")
        model, photos = photos[0], photos[1:]
    joining = {key: options.pop(key) for key in ("name", "time_column", "tz", "max_gap", "overwrite")}
    if output:
        check_output(output, joining["overwrite"], model, *filter(Path.is_file, photos))
        check_table_name(output)
    with progress_bar("Reading photographs") as progress:
        predictions = predict_traits(load_trait_model(model), photos, progress=progress, **options)
    notices, what = (
        list(predictions.notices),
        f"{', '.join(predictions.values)} of {len(predictions.predicted_rows):,} photographs",
    )
    if run:
        notices += add_traits_to_run(predictions, run, date_order=options["date_order"], **joining).notices
        notices.append(f"Added {what} to {run}")
    if output:
        write_columns(predictions.columns(), output, overwrite=joining["overwrite"])
        notices.append(f"Wrote {output}: {what}")
    if as_json:
        print_json(predictions.to_json())
    elif not output and not run:
        print_predictions(predictions)
    for notice in notices:
        notify(notice)


@traits_group.command("map")
@click.argument("table", type=EXISTING_PATH)
@click.option("--target", metavar="COL", help="The trait to map.")
@click.option("--log", is_flag=True, help="Average log10 of the trait.")
@click.option("--model", type=EXISTING_FILE, help="Predict the trait first; TABLE may then be a folder.")
@click.option(
    "-o", "--output", type=NEW_FILE, default="map.tif", show_default=True, help="A PNG goes beside it."
)
@click.option(
    "--compare", type=EXISTING_FILE, metavar="OTHER.tif", help="Give the correlation with this map."
)
@click.option("--cell", "cell_deg", type=float, default=0.5, show_default=True, help="The grid, in degrees.")
@click.option(
    "--reach", "reach_km", type=float, default=100, show_default=True, help="Mask beyond so many km."
)
@together(_photo_options, overwrite_option, json_option)
def map_command(
    table: Path, model: Path | None, output: Path, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """Put geotagged predictions on a grid, as a GeoTIFF and a picture.

    TABLE has the columns latitude and longitude, as `traits predict` writes them.
    """
    from plantrc.cli.progress_bar import progress_bar
    from plantrc.traits.map_files import map_paths, write_trait_map
    from plantrc.traits.mapping import map_traits
    from plantrc.traits.model import load_trait_model

    for path in map_paths(output):
        check_output(
            path, overwrite, table if table.is_file() else None, options["compare"], *options["climate"]
        )
    if model:
        with progress_bar("Reading photographs") as progress:
            trait_map = map_traits(table, model=load_trait_model(model), progress=progress, **options)
    else:
        kept = ("target", "log", "compare", "cell_deg", "reach_km", *CELL_OPTIONS)
        trait_map = map_traits(table, **{key: options[key] for key in kept})
    geotiff, picture = write_trait_map(trait_map, output, overwrite=overwrite)
    summary = trait_map.to_json()
    if as_json:
        print_json({"geotiff": str(geotiff), "picture": str(picture), **summary})
        return
    click.echo(
        f"Wrote {geotiff} and {picture}: {summary['cells']:,} cells, {trait_map.n_photographs:,} photographs"
    )
    if other := trait_map.comparison:
        click.echo(
            f"Against {other.source}, over {other.n_cells:,} cells: "
            f"Pearson's r {other.pearson:.3f}, Spearman's {other.spearman:.3f}"
        )
    for notice in trait_map.notices:
        notify(notice)


COMMANDS: list[click.Command] = [traits_group]
