"""A raw table as a dataset: rows in time order, and every numeric column as float64."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from plantrc.dataset.table import Dataset, FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.arrays import BoolArray, is_numeric, to_floats
from plantrc.importers.numbers import NumberReader
from plantrc.importers.raw_table import BATCH_ROWS, DecimalMark, RawTable, ReadOptions, count_of, listing
from plantrc.importers.spelling import mostly_numbers
from plantrc.importers.time_column import find_times
from plantrc.run.manifest import Column


def assemble(table: RawTable, options: ReadOptions) -> Dataset:
    """Find the time and the numeric columns of a table that does not describe itself."""
    times, time_positions = find_times(table, options)
    if not times.valid.any():
        described = " and ".join(map(table.describe, time_positions))
        raise PlantrcError(f"{table.source}: no row has a time in {described}; try --time-column")
    numeric, other = [], []
    for position, (name, kind) in enumerate(zip(table.names, table.schema.types, strict=True)):
        sample = table.text_samples.get(position)
        if position in time_positions or (not name and sample == []):
            continue
        if name and (is_numeric(kind) if sample is None else mostly_numbers(sample)):
            numeric.append(position)
        else:
            other.append(name or f"unnamed column {position + 1}")

    notices = [*table.notices, *times.notices]
    if other:
        notices.append(f"columns left out because they are not numeric or have no name: {listing(other)}")
    if n_timeless := int(np.count_nonzero(~times.valid)):
        first = table.row_label(int(times.valid.argmin()))
        notices.append(f"left out {count_of(n_timeless, 'row')} with no time, first at {first}")
    rows = RowOrder(table, times.us, times.valid)
    return Dataset(
        source=table.source,
        time_us=rows.time_us,
        columns={table.names[position]: Column(unit=table.units.get(position)) for position in numeric},
        scan=Scanner(table, numeric, rows, options.decimal),
        utc_offset_s=times.utc_offset_s,
        simulated=table.simulated,
        notices=(*notices, *rows.notices),
        other_columns=tuple(other),
        has_time=bool(time_positions),
        summer_shift_us=None if times.shift_us is None else rows.arrange(times.shift_us),
    )


class RowOrder:
    """Which rows are kept, and their order. `kept` and `sorting` are None where they would change nothing."""

    def __init__(self, table: RawTable, time_us: IntArray, keep: BoolArray) -> None:
        self.kept = None if keep.all() else keep
        self.sorting: IntArray | None = None
        self.time_us = time_us if self.kept is None else time_us[keep]
        self.notices: list[str] = []
        if (self.time_us[1:] > self.time_us[:-1]).all():
            return
        table_rows = np.flatnonzero(keep)
        if (back := self.time_us[1:] < self.time_us[:-1]).any():
            first = table.row_label(int(table_rows[back.argmax() + 1]))
            self.notices.append(f"rows were sorted by time, which first steps back at {first}")
            self.sorting = np.argsort(self.time_us, kind="stable")
            self.time_us, table_rows = self.time_us[self.sorting], table_rows[self.sorting]
        if (repeats := self.time_us[1:] == self.time_us[:-1]).any():
            first = table.row_label(int(table_rows[repeats.argmax() + 1]))
            count = count_of(int(repeats.sum()), "row")
            self.notices.append(f"kept {count} with the same time as another row, first at {first}")

    def arrange(self, values: IntArray) -> IntArray:
        kept = values if self.kept is None else values[self.kept]
        return kept if self.sorting is None else kept[self.sorting]


class Scanner:
    """`Dataset.scan`. A fault in a column shows only when that column is asked for."""

    def __init__(
        self, table: RawTable, positions: Sequence[int], rows: RowOrder, decimal: DecimalMark | None = None
    ) -> None:
        self._table = table
        self._positions = {table.names[position]: position for position in positions}
        self._name_counts = Counter(table.names[position] for position in positions)
        self._types = table.schema.types
        self._rows = rows
        self._numbers = NumberReader(table, decimal)
        self._parsed: dict[int, FloatArray] = {}

    def __call__(self, names: Sequence[str]) -> Iterator[list[FloatArray]]:
        positions = [self._position(name) for name in names]
        if not positions:
            return
        chunks = self._kept_chunks(positions)
        if self._rows.sorting is None:
            yield from chunks
            return
        columns = [np.concatenate(pieces) for pieces in zip(*chunks, strict=True)]
        for start in range(0, len(self._rows.sorting), BATCH_ROWS):
            yield [column[self._rows.sorting[start : start + BATCH_ROWS]] for column in columns]

    def _position(self, name: str) -> int:
        if name not in self._positions:
            known = listing(list(self._positions))
            raise PlantrcError(f"{self._table.source} has no numeric column {name!r}; it has {known}")
        if (count := self._name_counts[name]) > 1:
            raise PlantrcError(f"{self._table.source} has {count} columns named {name!r}; rename all but one")
        return self._positions[name]

    def _kept_chunks(self, positions: list[int]) -> Iterator[list[FloatArray]]:
        start = 0
        for chunk in self._chunks(positions):
            stop = start + len(chunk[0])
            keep = None if self._rows.kept is None else self._rows.kept[start:stop]
            for position, values in zip(positions, chunk, strict=True):
                if (infinite := np.isinf(values) if keep is None else np.isinf(values) & keep).any():
                    problem = "is infinite; correct the cell, or empty it to mark it as missing"
                    raise self._table.cell_error(position, start + int(infinite.argmax()), problem)
            if keep is not None and not keep.all():
                chunk = [values[keep] for values in chunk]
            if len(chunk[0]):
                yield chunk
            start = stop

    def _chunks(self, positions: list[int]) -> Iterator[list[FloatArray]]:
        typed = [position for position in dict.fromkeys(positions) if is_numeric(self._types[position])]
        parsed = self._parse([position for position in positions if position not in typed])
        if not typed:
            for start in range(0, len(parsed[positions[0]]), BATCH_ROWS):
                yield [parsed[position][start : start + BATCH_ROWS] for position in positions]
            return
        start = 0
        for batch in self._table.batches(typed):
            stop = start + len(batch[0])
            floats = dict(zip(typed, map(to_floats, batch), strict=True))
            yield [floats[each] if each in floats else parsed[each][start:stop] for each in positions]
            start = stop

    def _parse(self, positions: list[int]) -> Mapping[int, FloatArray]:
        """Text is read a whole column at a time, since any cell may show the decimal mark."""
        for position in positions:
            if position not in self._parsed:
                self._parsed[position] = self._numbers.read(position)
                self._parsed[position].flags.writeable = False
        return self._parsed
