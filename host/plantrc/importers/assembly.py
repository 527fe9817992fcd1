"""A raw table as a dataset: rows in time order, and every numeric column as float64."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import is_numeric, take, to_floats
from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import BATCH_ROWS, BoolArray, Dataset, Event, FloatArray, IntArray
from plantrc.durations import format_duration
from plantrc.errors import PlantrcError
from plantrc.importers.numbers import NumberReader
from plantrc.importers.raw_table import RawTable, ReadOptions, count_of
from plantrc.importers.spelling import are_labels, mostly_numbers
from plantrc.importers.time_column import find_times
from plantrc.importers.times import Times, check_range, in_zone
from plantrc.run.manifest import Column

# More steps back than this make a table that is out of order, not a clock that was set.
_MOST_CLOCK_STEPS = 50
_MOST_NOTICES = 5


class Remark(NamedTuple):
    """Timed from a row, so that it moves with the row from one clock to another."""

    row: int
    after_us: int
    text: str


def assemble(
    table: RawTable,
    options: ReadOptions,
    timing: tuple[Times, list[int]] | None = None,
    remarks: Sequence[Remark] = (),
) -> Dataset:
    """`timing`, from a format that knows it, is what `find_times` would give."""
    times, time_positions = timing or find_times(table, options)
    if not times.valid.any():
        described = " and ".join(map(table.describe, time_positions)) or "its log"
        raise PlantrcError(f"{table.source}: no row has a time in {described}; try --time-column")
    check_range(table, times)
    if options.tz:
        times = in_zone(times, options.tz, table)
    numeric: list[int] = []
    other: list[int] = []
    unnamed = []
    for position, (name, kind) in enumerate(zip(table.names, table.types, strict=True)):
        sample = table.text_samples.get(position)
        if position in time_positions:
            continue
        if name:
            holds_numbers = is_numeric(kind) if sample is None else mostly_numbers(sample)
            if table.tolerant and sample and are_labels(sample):
                holds_numbers = False  # Its lettered cells would be lost as failed readings.
            (numeric if holds_numbers else other).append(position)
        elif sample != [] and (column := table.column(position)).null_count < len(column):
            unnamed.append(str(position + 1))

    notices = [*table.notices, *times.notices]
    if other and not (table.tolerant or table.typed):
        notices.append(f"these columns do not hold numbers: {list_names([table.names[i] for i in other])}")
    if unnamed:
        notices.append(f"left out columns that have no name: number {list_names(unnamed)}")
    if n_timeless := int(np.count_nonzero(~times.valid)):
        first = table.row_label(int(times.valid.argmin()))
        notices.append(f"left out {count_of(n_timeless, 'row')} with no time, first at {first}")
    rows = RowOrder(table, times.us, times.valid)
    shift_us = None if times.shift_us is None else rows.arrange(times.shift_us)
    # The first row in time may not be the first in the file.
    first_shift_us = 0 if shift_us is None else int(shift_us[0])
    events = (
        Event(int(times.us[row]) + after_us, text) for row, after_us, text in remarks if times.valid[row]
    )
    scanner = Scanner(table, numeric, rows, options)
    if table.tolerant:
        notices += scanner.read_text_now()
    return Dataset(
        source=table.source,
        time_us=rows.time_us,
        columns={table.names[position]: Column(unit=table.units.get(position)) for position in numeric},
        scan=scanner,
        utc_offset_s=None if times.utc_offset_s is None else times.utc_offset_s + first_shift_us // SECOND_US,
        simulated=table.simulated,
        notices=(*notices, *rows.notices),
        other_columns=tuple(table.names[position] for position in other),
        has_time=bool(timing or time_positions),
        summer_shift_us=None if shift_us is None else shift_us - first_shift_us,
        zone=times.zone,
        dated=times.dated,
        events=tuple(sorted(events, key=lambda event: event.time_us)),
        doubled_us=rows.doubled_us,
        read_others=lambda: {
            table.names[position]: rows.arrange_cells(table.column(position)) for position in other
        },
    )


class RowOrder:
    """Which rows are kept, and their order. `kept` and `sorting` are None where they would change nothing."""

    def __init__(self, table: RawTable, time_us: IntArray, keep: BoolArray) -> None:
        self.kept = None if keep.all() else keep
        self.sorting: IntArray | None = None
        self.time_us = time_us if self.kept is None else time_us[keep]
        self.doubled_us: tuple[tuple[int, int], ...] = ()
        self.notices: list[str] = []
        if (self.time_us[1:] > self.time_us[:-1]).all():
            return
        table_rows = np.flatnonzero(keep)
        if len(back := np.flatnonzero(self.time_us[1:] < self.time_us[:-1]) + 1):
            size = format_duration(max(1, int(self.time_us[back[0] - 1] - self.time_us[back[0]]) // 1000), 2)
            more = f" and {count_of(len(back) - 1, 'more time')}" if len(back) > 1 else ""
            self.notices.append(
                f"the clock steps back by {size} at {table.row_label(int(table_rows[back[0]]))}{more}; "
                "all rows are kept, sorted by time"
            )
            if len(back) <= _MOST_CLOCK_STEPS:
                spans = [(int(run[0]), int(run[-1])) for run in np.split(self.time_us, back)]
                overlaps = ((max(a[0], b[0]), min(a[1], b[1])) for a, b in pairwise(spans))
                self.doubled_us = tuple(overlap for overlap in overlaps if overlap[0] < overlap[1])
            self.sorting = np.argsort(self.time_us, kind="stable")
            self.time_us, table_rows = self.time_us[self.sorting], table_rows[self.sorting]
        if (repeats := self.time_us[1:] == self.time_us[:-1]).any():
            first = table.row_label(int(table_rows[repeats.argmax() + 1]))
            count = count_of(int(repeats.sum()), "row")
            self.notices.append(f"kept {count} with the same time as another row, first at {first}")

    def arrange(self, values: IntArray) -> IntArray:
        kept = values if self.kept is None else values[self.kept]
        return kept if self.sorting is None else kept[self.sorting]

    def arrange_cells(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        if self.kept is None and self.sorting is None:
            return cells
        return take(cells, self.arrange(np.arange(len(cells))))


class Scanner:
    """`Dataset.scan`. A fault in a column shows only when that column is asked for."""

    def __init__(
        self, table: RawTable, positions: Sequence[int], rows: RowOrder, options: ReadOptions
    ) -> None:
        self._table = table
        self._positions = {table.names[position]: position for position in positions}
        self._name_counts = Counter(table.names[position] for position in positions)
        self._rows = rows
        self._numbers = NumberReader(table, options.decimal)
        self._parsed: dict[int, FloatArray] = {}
        self._missing_codes = options.missing_numbers + ([np.inf, -np.inf] if table.tolerant else [])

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

    def read_text_now(self) -> list[str]:
        """Returns notices of the cells that were taken as missing."""
        self._parse([each for each in self._positions.values() if not is_numeric(self._table.types[each])])
        shown, n_more = self._numbers.notices[:_MOST_NOTICES], len(self._numbers.notices) - _MOST_NOTICES
        return [*shown, f"the same goes for {count_of(n_more, 'more column')}"] if n_more > 0 else shown

    def _position(self, name: str) -> int:
        if name not in self._positions:
            known = list_names(self._positions)
            raise PlantrcError(f"{self._table.source} has no numeric column {name!r}; it has {known}")
        if (count := self._name_counts[name]) > 1:
            raise PlantrcError(f"{self._table.source} has {count} columns named {name!r}; rename all but one")
        return self._positions[name]

    def _kept_chunks(self, positions: list[int]) -> Iterator[list[FloatArray]]:
        start = 0
        for chunk in self._chunks(positions):
            stop = start + len(chunk[0])
            keep = None if self._rows.kept is None else self._rows.kept[start:stop]
            for code in self._missing_codes:
                chunk = [
                    np.where(coded, np.nan, each) if (coded := each == code).any() else each for each in chunk
                ]
            for position, values in zip(positions, chunk, strict=True):
                if (infinite := np.isinf(values) if keep is None else np.isinf(values) & keep).any():
                    problem = "is infinite; correct or empty the cell, or name such cells with --missing"
                    raise self._table.cell_error(position, start + int(infinite.argmax()), problem)
            if keep is not None and not keep.all():
                chunk = [values[keep] for values in chunk]
            if len(chunk[0]):
                yield chunk
            start = stop

    def _chunks(self, positions: list[int]) -> Iterator[list[FloatArray]]:
        typed = dict.fromkeys(position for position in positions if is_numeric(self._table.types[position]))
        parsed = self._parse([position for position in positions if position not in typed])
        if not typed:
            for start in range(0, len(parsed[positions[0]]), BATCH_ROWS):
                yield [parsed[position][start : start + BATCH_ROWS] for position in positions]
            return
        start = 0
        for batch in self._table.batches(list(typed)):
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
