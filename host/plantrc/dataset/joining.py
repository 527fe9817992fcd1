"""Several records on one grid."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from plantrc.dataset.daytime import SECOND_US, format_time
from plantrc.dataset.resampling import Resampler, covered, find_gaps, nearest, tolerance_us
from plantrc.dataset.reshaping import (
    free_name,
    renamed,
    twin_rows,
    wall_offsets_us,
    with_offsets,
    with_whole_columns,
)
from plantrc.dataset.selection import is_bookkeeping
from plantrc.dataset.table import Dataset, IntArray
from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    import pyarrow as pa

MAX_GRID_ROWS = 200_000_000


def check_same_clock(records: Sequence[Dataset]) -> None:
    """Refuse to mix times that have a zone with times that have none, or dates with elapsed time."""
    for data in records:
        if not data.has_time:
            raise PlantrcError(f"{data.source} has no time column to join it by; name it with --time-column")
    for data in records:
        if not data.dated and (dated := next((each for each in records if each.dated), None)):
            raise PlantrcError(
                f"{data.source} has no dates, so it cannot be put on the clock of {dated.source}"
            )
        if data.utc_offset_s is None and (
            zoned := next((each for each in records if each.utc_offset_s is not None), None)
        ):
            raise PlantrcError(
                f"{data.source} does not name the time zone of its clock, and {zoned.source} is tied to UTC. "
                "Give the zone with --tz, such as --tz Europe/Brussels, or --tz=+01:00 for a clock that "
                "ignores summer time"
            )


def continues(data: Dataset, record: Dataset) -> bool:
    """Whether `data` is more of the same `record`: much the same columns, and no rival readings."""
    shared = [name for name in data.columns if name in record.columns]
    if data.format != record.format or 2 * len(shared) <= min(len(data.columns), len(record.columns)):
        return False
    if data.scene and record.scene and data.scene.plant != record.scene.plant:
        return False
    if any(data.columns[name].unit != record.columns[name].unit for name in shared):
        return False
    if data.time_us[0] > record.time_us[-1] or record.time_us[0] > data.time_us[-1]:
        return True
    twins = twin_rows(data.time_us, record.time_us)
    rows = np.flatnonzero(twins >= 0)
    strays = covered(data.time_us, record.time_us, find_gaps(record.time_us)) & (twins < 0)
    # A logger adds a few rows of its own when it is read out.
    if np.count_nonzero(strays) > len(rows) // 20:
        return False
    # A second export may number its rows anew.
    readings = [name for name in shared if not is_bookkeeping(name)] or shared
    differs = np.abs(data.read(readings)[:, rows] - record.read(readings)[:, twins[rows]]) > 0
    # The very last value of an earlier copy may have been cut short.
    return not differs.any() or (len(rows) > 1 and differs.sum() == differs[:, -1].sum() == 1)


def join(grid: Dataset, data: Dataset, label: str, max_gap_us: int | None = None) -> Dataset:
    """`grid`, with the columns of `data` at its times. A name that is taken gets `label` before it."""
    taken = {"time", *grid.columns, *grid.other_columns}
    own = [*data.columns, *data.other_columns]
    new_names = {name: free_name(f"{label}_{name}", taken.union(own)) for name in own if name in taken}
    data = renamed(data, new_names)
    resample = Resampler(data.time_us, grid.time_us, max_gap_us, data.doubled_us)

    def read_others() -> dict[str, "pa.ChunkedArray"]:
        from plantrc.dataset.arrays import take

        rows = nearest(grid.time_us, data.time_us)
        rows = np.where(np.abs(data.time_us[rows] - grid.time_us) <= tolerance_us(grid.time_us), rows, -1)
        return {
            **grid.read_others(),
            **{name: take(cells, rows) for name, cells in data.read_others().items()},
        }

    joined = with_whole_columns(grid, data.columns, lambda names: list(map(resample, data.read(names))))
    return replace(
        joined,
        simulated=grid.simulated or data.simulated,
        other_columns=(*grid.other_columns, *data.other_columns),
        events=tuple(sorted((*grid.events, *data.events), key=lambda event: event.time_us)),
        copies={**grid.copies, **data.copies},
        read_others=read_others,
        scene=grid.scene or data.scene,
    )


def empty_grid(like: Dataset, time_us: IntArray) -> Dataset:
    """No columns, at other times on the same clock."""
    grid = Dataset(
        like.source,
        time_us,
        {},
        like.scan,
        like.utc_offset_s,
        schedule_sha256=like.schedule_sha256,
        zone=like.zone,
        dated=like.dated,
        format=like.format,
    )
    return with_offsets(grid, wall_offsets_us(like)[nearest(time_us, like.time_us)])


def regular_times(records: Sequence[Dataset], step_us: int) -> IntArray:
    """Whole steps of local time, wherever any of the records was logging."""
    phase_us = (records[0].utc_offset_s or 0) * SECOND_US
    spans = []
    for data in records:
        gaps = find_gaps(data.time_us)
        edges_us = np.array([data.time_us[np.append(True, gaps)], data.time_us[np.append(gaps, True)]])
        spans.append((edges_us + phase_us + step_us // 2) // step_us)
    firsts, lasts = np.concatenate(spans, axis=1)
    if (n_rows := (lengths := lasts - firsts + 1).sum()) > MAX_GRID_ROWS:
        raise PlantrcError(f"--step would give {n_rows:,} rows, and the limit is {MAX_GRID_ROWS:,}")
    ticks = np.arange(n_rows) + np.repeat(firsts - (np.cumsum(lengths) - lengths), lengths)
    time_us: IntArray = np.unique(ticks) * step_us - phase_us
    return time_us


def rows_outside(data: Dataset, grid: Dataset) -> int:
    """How many rows of `data` lie before or after all of `grid`."""
    reach_us = tolerance_us(grid.time_us)
    inside = np.searchsorted(data.time_us, [grid.time_us[0] - reach_us, grid.time_us[-1] + reach_us + 1])
    return int(data.n_rows - (inside[1] - inside[0]))


def overlaps(data: Dataset, grid: Dataset) -> bool:
    return rows_outside(data, grid) < data.n_rows or rows_outside(grid, data) < grid.n_rows


def label_for(data: Dataset, name: str, taken: Sequence[str]) -> str:
    """A short name for a record: its instrument's, unless another has that."""
    instrument = re.sub(r"\W", "", data.format.lower())
    return free_name(name if instrument in ("table", *taken) else instrument, taken)


def format_extent(data: Dataset) -> str:
    return f"{format_time(data, data.time_us[0])} to {format_time(data, data.time_us[-1])}"
