"""A long CSV file imported in pieces, each written while the next are split, in little memory.

How times are read depends on the whole file. So the times and text of all pieces are kept and read again as
one table, and the output counts only if that comes to what was written.
"""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from plantrc.dataset.table import BATCH_ROWS, Dataset, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import assemble
from plantrc.importers.cells import concatenate
from plantrc.importers.csv_body import Body
from plantrc.importers.csv_table import as_raw_table, find_heading
from plantrc.importers.formats import open_plain_csv
from plantrc.importers.parquet import is_parquet
from plantrc.importers.raw_table import ReadOptions
from plantrc.importers.stored import as_tables, load_parquet, table_schema, write_tables
from plantrc.importers.text_file import TextFile

STREAMED_FROM_BYTES = 32 << 20


class _PiecesDifferError(Exception):
    """The pieces do not add up to what the whole file gives."""


def stream_csv(
    path: Path, output: Path, options: ReadOptions, finish: Callable[[Dataset], Dataset]
) -> Dataset | None:
    """What was written, after `finish`; or None, with nothing written, if the file must be read whole."""
    if not path.is_file() or path.stat().st_size < STREAMED_FROM_BYTES or is_parquet(path):
        return None
    if not (file := open_plain_csv(path, options.encoding)):
        return None
    try:
        stream = _Stream(file, options, finish)
        with closing(stream.tables()) as tables:
            write_tables(tables, output, lambda: stream.whole.notices)
    except (_PiecesDifferError, PlantrcError):  # A true fault is met again, with its first line.
        return None
    return replace(stream.whole, scan=load_parquet(output, ReadOptions())[0].scan)


class _Stream:
    # Once `tables` has ended: all of the file but the values of its numeric columns.
    whole: Dataset

    def __init__(self, file: TextFile, options: ReadOptions, finish: Callable[[Dataset], Dataset]) -> None:
        self._file, self._options, self._finish = file, options, finish
        self._heading = find_heading(file)
        self._body = Body(file, self._heading, options, typed=True)

    def tables(self) -> Generator[pa.Table, None, None]:
        schema = None
        rests: list[pa.Table] = []
        lines: list[IntArray] = []
        times_us: list[IntArray] = []
        for table, table_lines in self._body.pieces(BATCH_ROWS):
            piece = self._assemble(table, table_lines)
            own_schema = table_schema(piece)
            schema = schema or own_schema
            in_order = not times_us or times_us[-1][-1] <= piece.time_us[0]
            _require(in_order and own_schema.equals(schema, check_metadata=True))
            rests.append(self._without_readings(table, piece))
            lines.append(table_lines)
            times_us.append(piece.time_us)
            yield from as_tables(piece, schema)
        self.whole = self._assemble(concatenate(rests, self._body.decimal), np.concatenate(lines))
        _require(np.array_equal(self.whole.time_us, np.concatenate(times_us)))
        _require(table_schema(self.whole).equals(schema, check_metadata=True))

    def _assemble(self, table: pa.Table, lines: IntArray) -> Dataset:
        data = assemble(as_raw_table(self._file, self._heading, self._body, table, lines), self._options)
        _require(data.has_time and "time" not in data.columns)
        return self._finish(data)

    def _without_readings(self, table: pa.Table, piece: Dataset) -> pa.Table:
        columns, nulls = table.columns, pa.nulls(len(table), pa.float64())
        for position, name in enumerate(self._heading.layout.header.cells):
            if name in piece.columns:
                # Numbers that came as text may take their decimal mark from any cell of the file.
                _require(columns[position].type == nulls.type)
                columns[position] = nulls
        return pa.table(columns, table.column_names)


def _require(holds: bool) -> None:
    if not holds:
        raise _PiecesDifferError
