"""A table of records, such as plots or images, that needs no time column: CSV, TSV, workbook or Parquet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantrc.dataset.arrays import is_numeric, is_text
from plantrc.dataset.daytime import DAY_US
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import FloatArray
from plantrc.errors import PlantrcError
from plantrc.importers.csv_table import MAX_CSV_BYTES, csv_table, find_heading
from plantrc.importers.delimited import open_table
from plantrc.importers.numbers import NumberReader
from plantrc.importers.parquet import is_parquet, parquet_table
from plantrc.importers.raw_table import DateOrder, DecimalMark, RawTable, ReadOptions
from plantrc.importers.spelling import is_missing, mostly_numbers
from plantrc.importers.time_column import read_times
from plantrc.importers.times import Times


class Records:
    """Rows in the file's order, counted from 0. Each column is read as what the caller knows it to be."""

    def __init__(self, table: RawTable, options: ReadOptions) -> None:
        self.source = table.source
        self.names = table.names  # empty for a column without one
        self.notices = table.notices
        self.n_rows = len(table.column(0))
        self._table = table
        self._options = options
        self._numbers = NumberReader(table, options.decimal)
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(name, []).append(position)

    def find(self, *aliases: str) -> str | None:
        """The column that the first alias to fit stands for, whatever its letter case, spaces and `_-.`."""
        for alias in aliases:
            if alias in self._positions:
                return alias
            alike = [name for name in self._positions if _fold(name) == _fold(alias)]
            if len(alike) > 1:
                raise PlantrcError(f"{self.source}: {list_names(alike)} could all be {alias!r}; keep one")
            if alike:
                return alike[0]
        return None

    def require(self, *aliases: str) -> str:
        if (name := self.find(*aliases)) is None:
            wanted = " or ".join(map(repr, aliases))
            raise PlantrcError(f"{self.source} has no column {wanted}; it has {list_names(self.names)}")
        return name

    def text(self, name: str) -> list[str]:
        """Without padding, and empty where missing. `007` stays `007`."""
        cells = ("" if cell is None else _spell(cell) for cell in self._column(name).to_pylist())
        return ["" if is_missing(cell) else cell for cell in cells]

    def holds_numbers(self, name: str) -> bool:
        position = self._position(name)
        sample = self._table.text_samples.get(position)
        return is_numeric(self._table.types[position]) if sample is None else mostly_numbers(sample)

    def numbers(self, name: str) -> FloatArray:
        """NaN where missing. A cell that is not a finite number is an error."""
        position = self._position(name)
        if not (is_text(self._table.types[position]) or self.holds_numbers(name)):
            raise self.error(0, name, "is not a number")
        values = self._numbers.read(position)
        values = np.where(np.isin(values, self._options.missing_numbers), np.nan, values)
        if (infinite := np.isinf(values)).any():
            raise self.error(int(infinite.argmax()), name, "is infinite; correct the cell, or empty it")
        return values

    def times(self, name: str) -> Times:
        return read_times(self._table, self._position(name), self._options)

    def dates(self, name: str) -> NDArray[np.datetime64]:
        """Local calendar days, NaT where missing."""
        times = self.times(name)
        if times.valid.any() and not times.dated:
            raise self.error(int(times.valid.argmax()), name, "is not a date; write it like 2024-05-31")
        days = (times.wall_us // DAY_US).astype("M8[D]")
        days[~times.valid] = np.datetime64("NaT", "D")
        return days

    def unit(self, name: str) -> str | None:
        """From a row of units under the header."""
        return self._table.units.get(self._position(name))

    def where(self, row: int) -> str:
        """Such as `plots.csv, line 7`."""
        return f"{self.source}, {self._table.row_label(int(row))}"

    def error(self, row: int, name: str, problem: str) -> PlantrcError:
        """Reads `plots.csv, line 7, column 'days': '-3' PROBLEM`."""
        return self._table.cell_error(self._position(name), row, problem)

    def _column(self, name: str) -> pa.ChunkedArray:
        return self._table.column(self._position(name))

    def _position(self, name: str) -> int:
        positions = self._positions[self.require(name)]
        if len(positions) > 1:
            raise PlantrcError(f"{self.source} has {len(positions)} columns named {name!r}; keep one")
        return positions[0]


def read_records(
    path: Path | str,
    *,
    header_has: Sequence[str] = (),
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | Sequence[str] = (),
) -> Records:
    """`header_has` are names, any of which marks the header row among titles; they need not be there."""
    path = Path(path)
    options = ReadOptions(date_order=date_order, decimal=decimal, missing=missing)
    try:
        if is_parquet(path):
            return Records(parquet_table(path), options)
        file = open_table(path, encoding, MAX_CSV_BYTES, sheet)
        file = replace(file, typed_by_hand=True)
        heading = find_heading(file, header_has)
        table = csv_table(file, heading, options, typed=False)
        notices = (
            f"took line {row.line} for units, as it has words above numbers" for row in heading.unit_rows
        )
        table = replace(table, notices=(*table.notices, *notices))
    except OSError as error:
        raise PlantrcError(f"cannot read {path}: {error.strerror}") from error
    return Records(table, options)


def _fold(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name.casefold())


def _spell(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
