"""Predictions as columns of a run."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.importers.raw_table import DateOrder
from plantrc.run.manifest import Column
from plantrc.traits.prediction import TraitPredictions

if TYPE_CHECKING:
    from plantrc.importers.import_result import ImportResult

_TIME_NAMES = ("timestamp", "datetime", "time", "taken")


def add_traits_to_run(
    predictions: TraitPredictions,
    run: Path | str,
    *,
    name: str = "traits",
    time_column: str | None = None,
    date_order: DateOrder | None = None,
    tz: str | None = None,
    max_gap: str | None = None,
    overwrite: bool = False,
) -> "ImportResult":
    """The traits become targets of the run. Photographs of one moment are averaged.

    Times come from the table's `time_column`, or its date and time, or else the photographs' tags; `tz` is
    their zone if they name none. Values are interpolated across at most `max_gap`. `name` is what the run
    calls this import.
    """
    from plantrc.importers.importing import import_into_run
    from plantrc.importers.loading import dataset_from_frame

    rows = predictions.predicted_rows
    times = _times(predictions, rows.tolist(), time_column)
    moments, of_photo = np.unique(times, return_inverse=True)
    means = {
        trait: np.bincount(of_photo, values[rows]) / np.bincount(of_photo)
        for trait, values in predictions.values.items()
    }
    frame = pa.table({"time": moments.tolist(), **means})
    data = dataset_from_frame(
        frame, time_column="time", date_order=date_order, tz=tz, source="the photographs"
    )
    columns = {head.trait: Column(head.unit or "", "target") for head in predictions.heads}
    return import_into_run(
        replace(data, columns=columns), run, name=name, max_gap=max_gap, overwrite=overwrite
    )


def _times(predictions: TraitPredictions, rows: list[int], column: str | None) -> list[str]:
    """From the table's column, its date and time columns together, or else the photographs' own tags."""
    from plantrc.traits.photos import read_tags

    names: list[str | None] = []
    if records := predictions.records:
        names = [records.require(column)] if column else [records.find("date"), records.find(*_TIME_NAMES)]
    elif column:
        raise PlantrcError("--time-column needs a table of photographs")
    if records and any(names):
        parts = [records.text(name) for name in names if name]
        times = [row[-1] if row[0] in row[-1] else " ".join(row) for row in zip(*parts, strict=True)]
    else:
        times = [read_tags(path).time for path in predictions.paths]
    untimed = (predictions.paths[row] for row in rows if not times[row])
    refuse_if_any(
        [f"{path} has no time; list it in a table with the columns image and time" for path in untimed]
    )
    return [times[row] for row in rows]
