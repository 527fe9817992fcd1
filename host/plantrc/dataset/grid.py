"""A record averaged into equal periods, small enough to hold in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.daytime import SECOND_US, usual_step_us
from plantrc.dataset.table import Dataset, FloatArray, IntArray, is_present

ROUND_PERIODS_US = tuple(SECOND_US * seconds for seconds in (10, 30, 60, 300, 600, 1800, 3600, 7200))
_MOST_CELLS, _MOST_VALUES = 150_000, 3_000_000


@dataclass(frozen=True)
class Grid:
    """Cell i holds the means of the rows from `edges[i]` up to `edges[i + 1]`; NaN where there are none."""

    start_us: int
    period_us: int
    edges: IntArray  # (n_cells + 1,)
    values: dict[str, FloatArray]  # each (n_cells,)

    @classmethod
    def of(
        cls,
        data: Dataset,
        names: Sequence[str],
        kept: NDArray[np.bool_] | None = None,
        *,
        most_cells: int | None = None,
    ) -> "Grid":
        """At the rows' own step or the shortest round period that fits in memory; or in `most_cells`."""
        step_us, first_us = usual_step_us(data.time_us), int(data.time_us[0])
        n_steps = (int(data.time_us[-1]) - first_us + step_us // 2) // step_us + 1
        least = -(-n_steps // (most_cells or min(_MOST_CELLS, _MOST_VALUES // max(len(names), 1))))
        factors = [1, *(round(period_us / step_us) for period_us in ROUND_PERIODS_US)]
        factor = least if most_cells else next((factor for factor in factors if factor >= least), least)
        starts_us = first_us + np.arange(-(-n_steps // factor) + 1) * factor * step_us
        # Edges fall half-way between samples, where jitter in the times cannot move a row across one.
        edges = np.searchsorted(data.time_us, starts_us - step_us // 2)

        sums = np.zeros((len(names), len(edges) - 1))
        counts = np.zeros(sums.shape, np.float32)
        for rows, chunk in data.chunks(names):
            inside = np.clip(edges, rows.start, rows.stop) - rows.start
            cells = np.flatnonzero(np.diff(inside))
            starts, sizes = inside[cells], np.diff(inside)[cells]
            for index, values in enumerate(chunk):
                usable = is_present(values) if kept is None else is_present(values) & kept[rows]
                is_whole = usable.all()
                sums[index, cells] += np.add.reduceat(
                    values if is_whole else np.where(usable, values, 0), starts
                )
                counts[index, cells] += sizes if is_whole else np.add.reduceat(usable, starts, dtype=np.int64)
        return cls(first_us, factor * step_us, edges, dict(zip(names, _ratio(sums, counts), strict=True)))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def coarser(self, factor: int) -> "Grid":
        starts = np.arange(0, len(self), factor)
        values = {
            name: _ratio(*np.add.reduceat([np.nan_to_num(cells), ~np.isnan(cells)], starts, axis=1))
            for name, cells in self.values.items()
        }
        return Grid(self.start_us, factor * self.period_us, self.edges[[*starts, -1]], values)

    def standardised(self, names: Sequence[str]) -> FloatArray:
        """Those of the columns that vary, with mean 0 and variance 1; shape (n_varying, n_cells)."""
        varying = []
        for name in names:
            seen = self.values[name][~np.isnan(self.values[name])]
            # Averaging a constant leaves rounding errors, which are no variation.
            if len(seen) and (deviation := seen.std()) > 1e-13 * abs(seen[0]):
                varying.append((self.values[name] - seen.mean()) / deviation)
        return np.array(varying).reshape(len(varying), len(self))

    def as_dataset(self, like: Dataset) -> Dataset:
        def scan(names: Sequence[str]) -> Iterator[list[FloatArray]]:
            yield [self.values[name] for name in names]

        time_us = self.start_us + np.arange(len(self)) * self.period_us
        columns = {name: like.columns[name] for name in self.values}
        return replace(like, time_us=time_us, columns=columns, scan=scan, summer_shift_us=None)


def _ratio(sums: FloatArray, counts: NDArray[np.floating]) -> FloatArray:
    """In the place of `sums`. Nothing over nothing is NaN, as wanted."""
    with np.errstate(invalid="ignore"):
        sums /= counts
    return sums
