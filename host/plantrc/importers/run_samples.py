"""A run's samples as they were at one moment, however the recorder rewrites its parts afterwards."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import take, to_integers
from plantrc.dataset.table import BATCH_ROWS, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.parquet import file_version, list_parts, open_parquet
from plantrc.importers.raw_table import RawTable
from plantrc.run.manifest import is_marked_simulated

_ATTEMPTS = 8
_PAUSE_S = 0.05


@dataclass(frozen=True)
class _Part:
    """`held` has the columns that were read at once."""

    path: Path
    version: tuple[int, ...]
    schema: pa.Schema
    held: pa.Table


def samples_table(folder: Path, held: Sequence[str]) -> RawTable:
    """The columns in `held` are read now. Others are read when asked for, and found again by `seq`."""
    parts = _read_parts(folder.absolute(), held)
    if not any(len(part.held) for part in parts):
        raise PlantrcError(f"{folder} has no rows")
    schema = parts[0].schema
    for part in parts:
        if not part.schema.equals(schema):
            raise PlantrcError(f"{part.path} does not have the same columns and types as {parts[0].path}")

    def batches(positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        names = [schema.names[position] for position in positions]
        for part in (part for part in parts if len(part.held)):
            for batch in _batches(part, list(dict.fromkeys(names))):
                yield [batch.column(name) for name in names]

    simulated = any(is_marked_simulated(part.schema.metadata) for part in parts)
    return RawTable(str(folder), schema, batches, simulated=simulated)


def _read_parts(folder: Path, held: Sequence[str]) -> list[_Part]:
    """Only the last part may change meanwhile, or rows could move from an unread part to one already read."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            parts = [_read_part(path, held) for path in list_parts(folder)]
            if all(file_version(part.path) == part.version for part in parts[:-1]) and (parts or attempt > 1):
                return parts
        except (PlantrcError, OSError):
            if attempt == _ATTEMPTS:
                raise
        time.sleep(_PAUSE_S * attempt)
    raise PlantrcError(f"{folder} kept changing while it was being read; try again")


def _read_part(path: Path, names: Sequence[str]) -> _Part:
    version = file_version(path)
    with open_parquet(path, ["time_source"]) as file:
        schema = file.schema_arrow
        return _Part(
            path,
            version,
            schema,
            file.read([name for name in names if name in schema.names], use_threads=False),
        )


def _batches(part: _Part, names: list[str]) -> Iterator[pa.RecordBatch]:
    if set(names) <= set(part.held.column_names):
        yield from part.held.select(names).to_batches(BATCH_ROWS)
        return
    n_read = 0
    try:
        with open_parquet(part.path, ["time_source"]) as file:
            # Once it is open, it stays as it is.
            if file_version(part.path) == part.version and file.metadata.num_rows == len(part.held):
                for batch in file.iter_batches(BATCH_ROWS, columns=names):
                    n_read += len(batch)
                    yield batch
                return
    except (PlantrcError, OSError):
        pass  # It was merged into another. If it is damaged, the search meets that again.
    yield from _find_again(part, to_integers(part.held["seq"])[n_read:], names).to_batches(BATCH_ROWS)


def _find_again(part: _Part, seqs: IntArray, names: list[str]) -> pa.Table:
    for _ in range(_ATTEMPTS):
        pieces = []
        try:
            for now in _read_parts(part.path.parent, ["seq"]):
                if np.isin(to_integers(now.held["seq"]), seqs).any():
                    pieces.append(_read_part(now.path, list(dict.fromkeys(["seq", *names]))).held)
        except FileNotFoundError:
            continue
        if pieces:
            table = pa.concat_tables(pieces)
            order = np.argsort(found := to_integers(table["seq"]))
            rows = order[np.minimum(np.searchsorted(found[order], seqs), len(order) - 1)]
            if (found[rows] == seqs).all():
                return pa.table([take(table[name], rows) for name in names], names)
    raise PlantrcError(f"{part.path} changed while it was being read, and its rows are gone; try again")
