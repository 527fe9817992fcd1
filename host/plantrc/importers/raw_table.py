"""What each format hands over: Arrow columns, with times and numbers not yet interpreted."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import is_text, is_valid
from plantrc.dataset.reshaping import free_name
from plantrc.dataset.selection import as_list
from plantrc.dataset.table import BATCH_ROWS
from plantrc.errors import PlantrcError
from plantrc.importers.spelling import is_missing

SAMPLE_CELLS = 100

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


@dataclass(frozen=True)
class ReadOptions:
    """What the user says where a table cannot."""

    time_column: str | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    tz: str | None = None
    missing: str | Sequence[str] = ()
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise PlantrcError(f"--date-order is dmy, mdy or ymd, not {self.date_order!r}")
        if self.decimal not in (None, ".", ","):
            raise PlantrcError(f"--decimal is '.' or ',', not {self.decimal!r}")

    @property
    def missing_codes(self) -> tuple[str, ...]:
        return tuple(as_list(self.missing))

    @property
    def missing_numbers(self) -> list[float]:
        numbers = []
        for code in self.missing_codes:
            with suppress(ValueError):
                numbers.append(float(code.replace(",", ".")))
        return numbers


@dataclass(frozen=True)
class RawTable:
    """Columns are known by position, since names may be empty or repeated.

    `batches(positions)` yields all rows in order, as one array per position.
    `usual_decimal` settles a number such as 1.234 where the format favours one reading.
    A `tolerant` table is an instrument's: what stands in for a number there marks a failed reading.
    In a `typed` one, text is known to be neither numbers nor times.
    """

    source: str
    schema: pa.Schema
    batches: Callable[[Sequence[int]], Iterator[list[pa.Array]]]
    row_label: Callable[[int], str] = lambda row: f"row {row + 1}"
    units: Mapping[int, str] = field(default_factory=dict)
    usual_decimal: DecimalMark | None = "."
    simulated: bool = False
    notices: tuple[str, ...] = ()
    tolerant: bool = False
    typed: bool = False

    @cached_property
    def names(self) -> list[str]:
        """The column names; empty where a column has none, as with an unnamed pandas index."""
        return ["" if name.startswith("__index_level_") else name for name in self.schema.names]

    @cached_property
    def types(self) -> list[pa.DataType]:
        return list(self.schema.types)

    @cached_property
    def text_samples(self) -> dict[int, list[str]]:
        """For each text column, some of its filled cells from top to bottom."""
        positions = [i for i, kind in enumerate(self.types) if is_text(kind) and not self.typed]
        return {i: _sample(self.column(i)) for i in positions}

    def column(self, position: int) -> pa.ChunkedArray:
        kind = self.types[position]
        values = pa.chunked_array([batch[0] for batch in self.batches([position])], kind)
        if is_text(kind) and kind not in (pa.string(), pa.large_string()):
            return values.cast(pa.large_string())
        return values

    def renamed(self, names: Sequence[str]) -> "RawTable":
        return replace(self, schema=pa.schema(list(zip(names, self.types, strict=True))))

    def describe(self, position: int) -> str:
        return f"column {self.names[position]!r}" if self.names[position] else f"column {position + 1}"

    def locate(self, position: int, row: int) -> str:
        return f"{self.source}, {self.row_label(int(row))}, {self.describe(position)}"

    def cell_problem(self, position: int, row: int, problem: str) -> str:
        value = str(self.column(position)[int(row)]).strip()
        return f"{self.row_label(int(row))}, {self.describe(position)}: {value[:60]!r} {problem}"

    def cell_error(self, position: int, row: int, problem: str) -> PlantrcError:
        return PlantrcError(f"{self.source}, {self.cell_problem(position, row, problem)}")


def unique_names(names: Sequence[str], fill: bool = True) -> list[str]:
    """The second `a` becomes `a_2`. With `fill`, an empty name becomes `column_N`."""
    taken = set(names)
    unique: dict[str, None] = {}
    for position, name in enumerate(names):
        if not name or name in unique:
            name = free_name(name or f"column_{position + 1}", taken)
            taken.add(name)
        unique[name] = None
    return [new if old or fill else "" for old, new in zip(names, unique, strict=True)]


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def batches_in_memory(table: pa.Table) -> Callable[[Sequence[int]], Iterator[list[pa.Array]]]:
    return lambda positions: (batch.columns for batch in table.select(list(positions)).to_batches(BATCH_ROWS))


def _sample(values: pa.ChunkedArray) -> list[str]:
    filled = np.flatnonzero(is_valid(values)) if values.null_count else range(len(values))
    step = max(1, len(filled) // SAMPLE_CELLS)
    cells = (values[int(row)].as_py().strip().strip('"') for row in filled[::step])
    return [cell for cell in cells if not is_missing(cell)]
