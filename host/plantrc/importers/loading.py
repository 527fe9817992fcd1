"""DATA, whatever it holds, as a dataset. The content decides the format, not the file's name."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Union

import pyarrow as pa

from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import assemble
from plantrc.importers.data_frames import frame_table
from plantrc.importers.parquet import is_parquet, list_parts
from plantrc.importers.raw_table import DateOrder, DecimalMark, ReadOptions
from plantrc.importers.run_folder import load_run
from plantrc.importers.stored import load_parquet
from plantrc.run.manifest import MANIFEST_NAME

if TYPE_CHECKING:
    import pandas as pd

Data = Union[Dataset, Path, str, "pd.DataFrame", "pa.Table"]


class Reading(TypedDict, total=False):
    """The options of `load_dataset`, for functions that pass them on."""

    time_column: str | None
    date_order: DateOrder | None
    decimal: DecimalMark | None
    encoding: str | None
    sheet: str | None
    tz: str | None
    missing: str | Sequence[str]


def load_dataset(
    data: Data,
    *,
    time_column: str | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    tz: str | None = None,
    missing: str | Sequence[str] = (),
) -> Dataset:
    """Read a run folder, an instrument's log, a CSV or TSV file, a workbook, Parquet, or a table in memory.

    The options settle what `data` leaves open; a run folder or a `Dataset` needs none. `time_column` names
    the time, `date_order` reads 01/02/2024, and `decimal` reads 1.234. `encoding` is that of text that is
    not UTF-8, and `sheet` the one of a workbook. `tz` is the zone of a clock that names none, and `missing`
    are codes such as -9999.
    """
    if isinstance(data, Dataset):
        if tz and data.utc_offset_s is None:
            raise PlantrcError(f"{data.source} was read without a zone; give tz when it is first read")
        return data
    options = ReadOptions(time_column, date_order, decimal, tz, missing, encoding, sheet)
    if not isinstance(data, str | PathLike):
        return assemble(frame_table(data, "the frame"), options)
    path = Path(data)
    try:
        if (path / MANIFEST_NAME).is_file():
            return load_run(path)
        if path.is_dir() and not list_parts(path):
            raise PlantrcError(f"{path} is a folder with neither a run's {MANIFEST_NAME} nor Parquet files")
        if path.is_dir() or is_parquet(path):
            return load_parquet(path, options)[0]
        from plantrc.importers.formats import load_file  # Runs and Parquet need none of its parsers.

        return replace(load_file(path, options), source=str(path))
    except OSError as error:
        raise PlantrcError(f"cannot read {error.filename or path}: {error.strerror}") from error


def dataset_from_frame(
    frame: "pd.DataFrame | pa.Table",
    *,
    time_column: str | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    tz: str | None = None,
    source: str = "the frame",
) -> Dataset:
    """A table in memory, with its time in a column or in the index. Messages call it `source`.

    The other options are those of `load_dataset`.
    """
    return assemble(frame_table(frame, source), ReadOptions(time_column, date_order, decimal, tz))
