"""Applying a model to new photographs: a table of them, a folder, or single files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from plantrc.dataset.selection import as_list, list_names
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.records import Records
from plantrc.traits.backbones import Precision
from plantrc.traits.climate import VARIABLES, climate_from_columns, climate_from_rasters, noting_gaps
from plantrc.traits.ensemble import ENSEMBLE, TraitHead
from plantrc.traits.extra import require_networks
from plantrc.traits.features import Features, Progress, features_as_trained
from plantrc.traits.members import Inputs
from plantrc.traits.model import TraitModel, as_trait_model
from plantrc.traits.table import IMAGE_NAMES, LATITUDE_NAMES, photo_coordinates, read_photo_table

_SUFFIXES = (".jpg", ".jpeg", ".png", ".heic", ".heif", ".tif", ".tiff", ".webp", ".avif", ".bmp", ".gif")


@dataclass(frozen=True)
class TraitPredictions:
    paths: tuple[Path, ...]
    heads: tuple[TraitHead, ...]
    values: dict[str, FloatArray]  # for each trait, in its own unit; NaN for a skipped photograph
    records: Records | None  # the table that listed the photographs
    notices: tuple[str, ...] = ()

    @property
    def predicted_rows(self) -> IntArray:
        return np.flatnonzero(~np.isnan(next(iter(self.values.values()))))

    def coordinates(self) -> FloatArray:
        return photo_coordinates(self.paths, self.records)

    def columns(self) -> dict[str, Any]:
        """The image, the traits, the table's other columns, and the time and place from the tags."""
        from plantrc.traits.photos import read_tags

        columns: dict[str, Any] = {"image": list(map(str, self.paths)), **self.values}
        if records := self.records:
            for name in filter(None, records.names):
                if name != records.find(*IMAGE_NAMES):
                    new_name = f"{name}_observed" if name in columns else name
                    columns[new_name] = records.numbers(name) if name in self.values else records.text(name)
        tags = list(map(read_tags, self.paths))
        if any(each.time for each in tags) and not (records and records.find("time")):
            columns["time"] = [each.time for each in tags]
        coordinates = np.array([(each.latitude, each.longitude) for each in tags])
        if not np.isnan(coordinates).all() and not (records and records.find(*LATITUDE_NAMES)):
            columns |= {"latitude": coordinates[:, 0], "longitude": coordinates[:, 1]}
        return columns

    def to_json(self) -> dict[str, Any]:
        predictions = [
            {"image": str(self.paths[row])} | {name: float(each[row]) for name, each in self.values.items()}
            for row in self.predicted_rows
        ]
        return {"traits": list(self.values), "predictions": predictions, "notices": list(self.notices)}


def predict_traits(
    model: TraitModel | Path | str,
    photos: Path | str | Sequence[Path | str],
    *,
    targets: str | Sequence[str] = (),
    climate: Sequence[Path | str] = (),
    use_climate: bool = True,
    backbones: str | Sequence[str] = (),
    precision: Precision | None = None,
    skip_broken: bool = False,
    on_progress: Progress | None = None,
    **reading: Any,
) -> TraitPredictions:
    """The model's traits, or only `targets`, for image files, folders of them, or a table of them.

    `climate` names WorldClim GeoTIFFs, and `backbones` say where the model's own are now, if they have
    moved. The other arguments are the options of `plantrc traits predict`; `reading` is for a table.
    """
    require_networks()
    model = as_trait_model(model)
    names = [head.trait for head in model.heads]
    if unknown := [name for name in as_list(targets) if name not in names]:
        raise PlantrcError(f"the model predicts {list_names(names)}, and not {list_names(unknown)}")
    paths, records = _listed(
        [Path(photos)] if isinstance(photos, Path | str) else list(map(Path, photos)),
        reading | {"skip_broken": skip_broken},
    )
    notices = list(records.notices) if records else []
    climates = np.full((len(paths), len(VARIABLES)), np.nan)
    if model.needs_climate and use_climate:
        if climate:
            found: FloatArray | None = climate_from_rasters(climate, photo_coordinates(paths, records))
        else:
            found = climate_from_columns(records, notices) if records else None
        if found is None:
            raise PlantrcError(
                "the model uses climate; give the columns bio1, 4, 7, 12, 13, 14 and 15, or GeoTIFFs with "
                "--climate, or do without by --no-climate"
            )
        climates = noting_gaps(found, notices)
    features = _features(model, paths, as_list(backbones), precision, skip_broken, on_progress, notices)
    rows = features.readable_rows
    try:
        predicted = model.predict(Inputs(features, climates), paths, rows)
    except ValueError as error:
        raise PlantrcError(
            f"the model is damaged, as its weights do not fit its backbone: {error}"
        ) from error
    values = {name: np.full(len(paths), np.nan) for name in names if name in (as_list(targets) or names)}
    for head, setups in zip(model.heads, predicted, strict=True):
        if head.trait in values:
            values[head.trait][rows] = 10 ** setups[ENSEMBLE] if head.log else setups[ENSEMBLE]
    heads = tuple(head for head in model.heads if head.trait in values)
    return TraitPredictions(paths, heads, values, records, tuple(notices))


def _listed(sources: list[Path], reading: dict[str, Any]) -> tuple[tuple[Path, ...], Records | None]:
    if len(sources) == 1 and not sources[0].is_dir() and sources[0].suffix.lower() not in _SUFFIXES:
        table = read_photo_table(sources[0], **reading)
        return table.paths, table.records
    paths = []
    for source in sources:
        if not source.exists():
            raise PlantrcError(f"there is no file {source}")
        # Hidden files include the `._IMG_1.jpg` that macOS leaves beside each photograph.
        inside = (
            file for file in source.rglob("[!.]*") if file.suffix.lower() in _SUFFIXES and file.is_file()
        )
        paths += sorted(inside) if source.is_dir() else [source]
    if not paths:
        raise PlantrcError(f"there are no photographs in {list_names(list(map(str, sources)))}")
    return tuple(paths), None


def _features(
    model: TraitModel,
    paths: Sequence[Path],
    places: list[str],
    precision: Precision | None,
    skip_broken: bool,
    on_progress: Progress | None,
    notices: list[str],
) -> Features:
    if places and len(places) != len(model.backbones):
        raise PlantrcError(
            f"the model has {len(model.backbones)} backbones; give --backbone for each or for none"
        )
    wanted = [
        replace(own, name=name, precision=precision or own.precision)
        for own, name in zip(model.backbones, places or [own.name for own in model.backbones], strict=True)
    ]
    features = features_as_trained(paths, wanted, skip_broken, on_progress)
    notices += features.notices
    for own, local in zip(model.backbones, features.backbones, strict=True):
        if local.backbone.precision != own.precision:
            notices.append(
                f"The model learnt from {own.precision} features, and these are {local.backbone.precision}."
            )
    return features
