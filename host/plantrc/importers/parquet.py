"""A Parquet file, or a folder of parts, as a raw table that is streamed from disk on each scan."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from plantrc.dataset.table import BATCH_ROWS
from plantrc.errors import PlantrcError
from plantrc.importers.data_frames import frame_table
from plantrc.importers.raw_table import RawTable
from plantrc.importers.spelling import MAX_COLUMNS, names_time
from plantrc.run.manifest import is_marked_simulated

MAX_ROWS = 200_000_000

_MAGIC = b"PAR1"
_RANGE_INDEX = re.compile(rb'"kind": "range", "name": "([^"]*)"')
# Without a buffer, Arrow holds a whole row group, which is a whole file as pandas writes it.
_BUFFER_BYTES = 1 << 20
_VALUES_IN_A_BATCH = 1 << 25
_COLUMNS_AT_ONCE, _VALUES_IN_A_WHOLE_GROUP = 500, 1 << 27


@dataclass(frozen=True)
class _Part:
    """A file as it was at load. A recorder may since have replaced it by a longer version of itself."""

    path: Path
    n_rows: int
    version: tuple[int, ...]
    may_grow: bool


def batch_rows(n_columns: int) -> int:
    """Fewer for a wide table, so that a batch stays within 256 MB."""
    return min(BATCH_ROWS, _VALUES_IN_A_BATCH // max(n_columns, 1))


def is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def parquet_table(path: Path) -> RawTable:
    paths = list_parts(path) if path.is_dir() else [path]
    parts: list[_Part] = []
    schema, simulated = None, False
    for part_path in paths:
        with open_parquet(part_path) as file:
            part_schema = file.schema_arrow
            if schema is None:
                schema = part_schema
            elif not part_schema.equals(schema):
                raise PlantrcError(f"{part_path} does not have the same columns and types as {paths[0]}")
            if file.metadata.num_rows < 0:
                raise PlantrcError(f"{part_path} is damaged: it gives a negative number of rows")
            simulated |= is_marked_simulated(part_schema.metadata)
            parts.append(
                _Part(part_path.absolute(), file.metadata.num_rows, file_version(part_path), path.is_dir())
            )
    if schema is None or not any(part.n_rows for part in parts):
        raise PlantrcError(f"{path} has no rows")
    if sum(part.n_rows for part in parts) > MAX_ROWS or len(schema) > MAX_COLUMNS:
        raise PlantrcError(f"{path} is past the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns")
    if path.is_file() and _has_range_of_times(schema):
        with open_parquet(path) as file:
            return replace(frame_table(file.read().to_pandas(), str(path)), simulated=simulated)
    names = schema.names

    def batches(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        wanted = [names[position] for position in positions]
        # Parquet selects by name, so a repeated name brings all its columns.
        copies = [schema.get_all_field_indices(names[position]).index(position) for position in positions]
        for part in parts:
            for batch in _read_part(part, wanted):
                find = batch.schema.get_all_field_indices
                yield [batch.column(find(name)[copy]) for name, copy in zip(wanted, copies, strict=True)]

    return RawTable(str(path), schema, batches, simulated=simulated)


def list_parts(folder: Path) -> list[Path]:
    # Names that start with a dot or an underscore are scratch files, as for every Parquet reader.
    paths = sorted(path for path in folder.iterdir() if path.name[0] not in "._")
    return [path for path in paths if path.suffix.lower() == ".parquet" or is_parquet(path)]


def _has_range_of_times(schema: pa.Schema) -> bool:
    """pandas stores an index of evenly spaced whole numbers not as a column, but in its metadata alone."""
    found = _RANGE_INDEX.search((schema.metadata or {}).get(b"pandas", b""))
    return found is not None and names_time(found[1].decode(errors="replace"))


def _read_part(part: _Part, names: list[str]) -> Iterator[pa.RecordBatch]:
    if not (remaining := part.n_rows):
        return
    if not part.path.exists():
        raise PlantrcError(f"{part.path} changed while it was being read; try again")
    with open_parquet(part.path) as file:
        grew = part.may_grow and file.metadata.num_rows >= part.n_rows
        if not grew and file_version(part.path) != part.version:
            raise PlantrcError(f"{part.path} changed while it was being read; try again")
        for batch in _batches(file, list(dict.fromkeys(names))):
            batch.validate(full=True)  # Damage would otherwise surface later, as text that is not UTF-8.
            yield batch.slice(0, remaining)
            if (remaining := remaining - len(batch)) <= 0:
                return
    raise PlantrcError(f"{part.path} is damaged: it has fewer rows than it says")


def _batches(file: pq.ParquetFile, names: list[str]) -> Iterator[pa.RecordBatch]:
    """Streaming holds a decoder and a page for each column, which in a wide table outweigh its values."""
    for group in range(file.num_row_groups):
        n_values = file.metadata.row_group(group).num_rows * len(names)
        if len(names) <= 2 * _COLUMNS_AT_ONCE or n_values > _VALUES_IN_A_WHOLE_GROUP:
            yield from file.iter_batches(batch_rows(len(names)), range(group, file.num_row_groups), names)
            return
        parts = [
            file.read_row_group(group, names[start : start + _COLUMNS_AT_ONCE], use_threads=False)
            for start in range(0, len(names), _COLUMNS_AT_ONCE)
        ]
        columns = [column for part in parts for column in part.columns]
        yield from pa.table(columns, [name for part in parts for name in part.column_names]).to_batches()
        del parts, columns


def file_version(path: Path) -> tuple[int, ...]:
    """It changes when the file is written to or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextmanager
def open_parquet(path: Path, categories: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    """The text columns in `categories` come as dictionary arrays, which spares a string for each row."""
    try:
        # One handle for footer and data, so that both come from the same version of the file.
        with pa.OSFile(str(path)) as handle:
            yield pq.ParquetFile(
                handle,
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                read_dictionary=categories,
                # In nanoseconds, Spark's old timestamps wrap round silently after the year 2262.
                coerce_int96_timestamp_unit="us",
            )
    except FileNotFoundError:
        raise
    except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
        raise PlantrcError(
            f"cannot read {path} as Parquet; it may be cut short or damaged: {error}"
        ) from error
