"""From a table of geotagged values, or from photographs and a model, to a map."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plantrc.dataset.selection import list_names
from plantrc.errors import PlantrcError
from plantrc.importers.records import read_records
from plantrc.traits.extra import require_rasters
from plantrc.traits.maps import DEFAULT_CELL_DEG, DEFAULT_REACH_KM, TraitMap, compare_with, grid_values
from plantrc.traits.model import TraitModel, as_trait_model
from plantrc.traits.prediction import predict_traits
from plantrc.traits.table import LATITUDE_NAMES, read_coordinates, refuse_unless_positive


def map_traits(
    table: Path | str,
    target: str | None = None,
    *,
    model: TraitModel | Path | str | None = None,
    log: bool = False,
    compare: Path | str | None = None,
    cell_deg: float = DEFAULT_CELL_DEG,
    reach_km: float = DEFAULT_REACH_KM,
    **options: Any,
) -> TraitMap:
    """Map a table's column or, with `model`, its predictions for the photographs of a table or folder.

    Cells of `cell_deg` degrees take the mean within `reach_km`, a geometric one with `log`. `compare` is
    a GeoTIFF to correlate with. `options` go to `predict_traits` if there is a model, and else to
    `read_records`.
    """
    require_rasters()
    if model is not None:
        model = as_trait_model(model)
        if target is None and len(model.heads) > 1:
            raise PlantrcError(
                f"choose with --target from {list_names([head.trait for head in model.heads])}"
            )
        predictions = predict_traits(model, table, targets=target or (), **options)
        (head,), notices = predictions.heads, list(predictions.notices)
        name, values, coordinates = head.trait, predictions.values[head.trait], predictions.coordinates()
        if (log := log or head.log) and (values <= 0).any():
            raise PlantrcError(f"some predictions of {name} have no logarithm; leave out --log")
    elif target is None:
        raise PlantrcError("name the column to map with --target")
    else:
        records = read_records(table, header_has=(target, *LATITUDE_NAMES), **options)
        name, notices = records.require(target), list(records.notices)
        values, found = records.numbers(name), read_coordinates(records)
        if found is None:
            raise PlantrcError(
                f"{table} needs the columns latitude and longitude; it has {list_names(records.names)}"
            )
        coordinates = found
        if log:
            refuse_unless_positive(values, name, records)
    is_kept = ~np.isnan(values) & ~np.isnan(coordinates[:, 0])
    if not is_kept.any():
        raise PlantrcError(f"{table}: no photograph has both a place and a value of {name}")
    if not is_kept.all():
        notices.append(f"Left out {(~is_kept).sum():,} photographs without a place or a value.")
    trait_map = grid_values(
        name, coordinates[is_kept], values[is_kept], log=log, cell_deg=cell_deg, reach_km=reach_km
    )
    return replace(
        trait_map, comparison=compare_with(trait_map, compare) if compare else None, notices=tuple(notices)
    )
