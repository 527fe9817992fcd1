"""The one pass over a table. It leaves the moments of each cell: rows that no split or fold separates."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.daytime import Clock
from plantrc.dataset.table import Dataset, FloatArray, IntArray, is_present
from plantrc.readout.moments import Moments
from plantrc.readout.splits import DROPPED, TEST, Split

# The columns that must all be present for a row to count.
Need = frozenset[str]

# Few enough values to stay in the processor's cache while they are centred and multiplied.
_VALUES_IN_A_PIECE = 2**19


class _Cell(NamedTuple):
    block: int
    in_core: bool
    in_last_quarter: bool
    label: int


@dataclass(frozen=True)
class Tally:
    """The rows that meet `needs`, which are the same rows for each. Arrays have shape (n_cells,).

    The rows of a cell may come as two entries.
    """

    needs: frozenset[Need]
    names: tuple[str, ...]
    cells: Moments
    block: IntArray
    in_core: NDArray[np.bool_]
    in_last_quarter: NDArray[np.bool_]
    label: IntArray

    def columns(self, names: Iterable[str]) -> Moments:
        return self.cells.columns([self.names.index(name) for name in names])

    def labels_under(self, split: Split) -> IntArray:
        """Each cell's label, with the guards dropped where the split has them."""
        return np.where(self.in_core, self.label, DROPPED) if split.rule.alternates else self.label

    def without_clock(self) -> "Tally":
        return replace(self, cells=self.cells.without_clock())


@dataclass
class _Group:
    """Needs that have been met by the same rows so far, and so share their moments."""

    needs: list[Need]
    names: list[str]
    cells: dict[_Cell, Moments] = field(default_factory=dict)

    def narrowed(self, needs: list[Need]) -> "_Group":
        if len(needs) == len(self.needs):
            return self
        kept = [index for index, name in enumerate(self.names) if any(name in need for need in needs)]
        cells = {cell: moments.columns(kept) for cell, moments in self.cells.items()}
        return _Group(needs, [self.names[index] for index in kept], cells)

    def add(self, cell: _Cell, moments: Moments) -> None:
        self.cells[cell] = self.cells[cell].merged(moments) if cell in self.cells else moments

    def finish(self, complete: "_Group") -> Tally | None:
        """With the rows of `complete`, which has every column. None if there are no rows at all."""
        keys, batches = [*complete.cells, *self.cells], []
        if complete.cells:
            batches.append(complete.stacked.columns([complete.names.index(name) for name in self.names]))
        if self.cells:
            batches.append(Moments.stack(list(self.cells.values())))
            self.cells.clear()
        if not keys:
            return None
        block, in_core, in_last_quarter, label = map(np.array, zip(*keys, strict=True))
        cells = Moments.concatenate(batches)
        return Tally(frozenset(self.needs), tuple(self.names), cells, block, in_core, in_last_quarter, label)

    @cached_property
    def stacked(self) -> Moments:
        return Moments.stack(list(self.cells.values()))


def tally_rows(
    data: Dataset, split: Split, names: Sequence[str], needs: Iterable[Need]
) -> tuple[Iterator[Tally], dict[str, tuple[int, int]]]:
    """A tally for each set of needs that some rows meet; and each column's training and test readings.

    `names` are all the columns of the needs.
    """
    clock = Clock.of(data)
    groups = [_Group(list(dict.fromkeys(needs)), list(names))]
    # Pieces that lack nothing serve every need, so they are kept once.
    complete = _Group([], list(names))
    n_readings = np.zeros((2, len(names)), np.int64)
    position = {name: index for index, name in enumerate(names)}

    for cell, time_us, columns in _pieces(data, split, names):
        # Most pieces lack nothing, and their extremes show that without a look at each value.
        with np.errstate(invalid="ignore", over="ignore"):
            whole = Moments.of_rows(columns, *clock.runs(time_us), clock.n_bins)
        is_complete = is_present(whole.minimum) & is_present(whole.maximum)
        part_readings = n_readings[int(cell.label == TEST)]
        part_readings += len(time_us)
        if is_complete.all():
            complete.add(cell, whole)
            continue
        holes = {names[index]: ~is_present(columns[index]) for index in np.flatnonzero(~is_complete).tolist()}
        for name, hole in holes.items():
            part_readings[position[name]] -= np.count_nonzero(hole)

        parts = [part for group in groups for part in _part_by_rows(group, holes)]
        groups = [group for group, _ in parts]
        for group, missing in parts:
            indices = [position[name] for name in group.names]
            if missing is None:
                group.add(cell, whole if len(indices) == len(names) else whole.columns(indices))
            elif not missing.all():
                rows = ~missing
                present = [columns[index][rows] for index in indices]
                group.add(cell, Moments.of_rows(present, *clock.runs(time_us[rows]), clock.n_bins))
    # One at a time, as finishing a tally copies it.
    tallies = (tally for group in groups if (tally := group.finish(complete)))
    return tallies, dict(zip(names, zip(*n_readings.tolist(), strict=True), strict=True))


def _part_by_rows(
    group: _Group, holes: dict[str, NDArray[np.bool_]]
) -> list[tuple[_Group, NDArray[np.bool_] | None]]:
    """The group, divided where its needs miss different rows of a piece; None if they miss none."""
    needs_by_rows: dict[bytes, list[Need]] = {}
    for need in group.needs:
        relevant = [hole for name, hole in holes.items() if name in need]
        missing = np.logical_or.reduce(relevant).tobytes() if relevant else b""
        needs_by_rows.setdefault(missing, []).append(need)
    return [
        (group.narrowed(needs), np.frombuffer(missing, np.bool_) if missing else None)
        for missing, needs in needs_by_rows.items()
    ]


def _pieces(
    data: Dataset, split: Split, names: Sequence[str]
) -> Iterator[tuple[_Cell, IntArray, list[FloatArray]]]:
    """The rows that are not excluded, in pieces that each lie in one cell: times and columns."""
    blocks = split.blocks
    edges = np.concatenate([blocks.starts, blocks.core_starts, blocks.core_stops, [split.last_quarter_row]])
    most_rows = max(_VALUES_IN_A_PIECE // len(names), 1024)
    for rows, chunk in data.chunks(names):
        inner_edges = edges[(edges > rows.start) & (edges < rows.stop)].tolist()
        for start, stop in pairwise(
            sorted({*inner_edges, *range(rows.start, rows.stop, most_rows), rows.stop})
        ):
            block = int(np.searchsorted(blocks.starts, start, side="right")) - 1
            in_core = bool(blocks.core_starts[block] <= start < blocks.core_stops[block])
            labels, time_us = split.labels[start:stop], data.time_us[start:stop]
            columns = [column[start - rows.start : stop - rows.start] for column in chunk]
            lowest, highest = int(labels.min()), int(labels.max())
            for label in range(lowest, highest + 1):
                if label == DROPPED:
                    continue
                cell = _Cell(block, in_core, start >= split.last_quarter_row, label)
                if lowest == highest:
                    yield cell, time_us, columns
                elif (chosen := labels == label).any():
                    yield cell, time_us[chosen], [column[chosen] for column in columns]
