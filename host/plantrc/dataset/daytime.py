"""Time of day: the bins of the clock, and the middle of the night."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import Dataset, FloatArray, IntArray, is_present
from plantrc.durations import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, format_duration

SECOND_US = 1000 * SECOND_MS
MINUTE_US = 1000 * MINUTE_MS
HOUR_US = 1000 * HOUR_MS
DAY_US = 1000 * DAY_MS

# Hourly bins cannot follow lamps that switch, and the state would get the credit for them.
FINEST_BIN_US = 10 * MINUTE_US
_SHORTEST_NIGHT_US = 3 * HOUR_US
_DARK_SHARE_OF_RANGE = 0.02
_STEPS_SAMPLED = 10_000
_LIGHT_NAME = re.compile(
    r"(?<![a-z])(par[io]?|ppfd?|light|lux|irradiance|radiation|solar|sr|sw_in)(?![a-z])", re.IGNORECASE
)


def format_span(span_us: float) -> str:
    """As a measurement: to the second, where it is long enough."""
    return format_duration(round(round(span_us, -6 if span_us >= 10 * SECOND_US else -3) / 1000), max_terms=2)


def format_time(data: Dataset, time_us: int) -> str:
    """In ISO 8601, on the record's own clock."""
    if not data.dated:
        return f"{time_us / SECOND_US:g} s"
    row = min(int(np.searchsorted(data.time_us, time_us)), data.n_rows - 1)
    offset = timedelta(
        seconds=data.utc_offset_s or 0,
        microseconds=0 if data.summer_shift_us is None else int(data.summer_shift_us[row]),
    )
    local = datetime(1970, 1, 1) + timedelta(microseconds=int(time_us)) + offset
    return (local if data.utc_offset_s is None else local.replace(tzinfo=timezone(offset))).isoformat(
        timespec="seconds"
    )


def local_midnight_us(data: Dataset) -> int:
    """The last local midnight at or before the first row."""
    first_us = int(data.time_us[0])
    return first_us - (first_us + (data.utc_offset_s or 0) * SECOND_US) % DAY_US


def usual_step_us(time_us: IntArray) -> int:
    """The median time between rows; a day where time never advances."""
    stride = max(1, len(time_us) // _STEPS_SAMPLED)
    steps = time_us[1::stride] - time_us[:-1:stride]
    steps = np.sort(steps[steps > 0])
    return int(steps[len(steps) // 2]) if len(steps) else DAY_US


@dataclass(frozen=True)
class Clock:
    """Equal bins of the time of day: 10 minutes, or the step of coarser rows that keep to the same times."""

    n_bins: int
    origin_us: int

    @classmethod
    def of(cls, data: Dataset) -> "Clock":
        step_us = min(usual_step_us(data.time_us), DAY_US)
        midnight_us = local_midnight_us(data)
        # Edges fall half-way between samples, where jitter in the times cannot move a row across one.
        phase_us = (int(data.time_us[0]) - midnight_us) % step_us
        origin_us = midnight_us + phase_us - step_us // 2
        n_steps = round(DAY_US / step_us)
        if (
            step_us > FINEST_BIN_US
            and np.ptp((data.time_us - origin_us) % (DAY_US // n_steps)) < FINEST_BIN_US
        ):
            return cls(n_steps, origin_us)
        return cls(DAY_US // FINEST_BIN_US, origin_us)

    @property
    def bin_us(self) -> int:
        return DAY_US // self.n_bins

    def runs(self, time_us: IntArray) -> tuple[IntArray, IntArray]:
        """For sorted times, the first row of each run that shares a bin, and that run's bin."""
        ticks = (time_us - self.origin_us) // self.bin_us
        starts = np.concatenate([[0], np.flatnonzero(ticks[1:] != ticks[:-1]) + 1])
        return starts, ticks[starts] % self.n_bins


def find_light(data: Dataset, inputs: Sequence[str], state: Sequence[str]) -> str | None:
    """The first column that is named like a light sensor, looking among the inputs first."""
    in_state = set(state)
    names = (*inputs, *(name for name in data.columns if name not in in_state))
    return next((name for name in names if _LIGHT_NAME.search(name)), None)


def middle_of_night_us(data: Dataset, light: str, usable: NDArray[np.bool_]) -> int | None:
    """The time after local midnight at which the dark period is half over; None if there is none.

    Only `usable` rows, shape (n_rows,), are looked at, and only for 24 hours from the first of them.
    """
    first = int(usable.argmax())
    stop = int(np.searchsorted(data.time_us, data.time_us[first] + DAY_US))
    values = _leading_rows(data, light, stop)
    seen = usable[:stop] & is_present(values)
    if not seen.any():
        return None
    values, time_us = values[seen], data.time_us[:stop][seen]
    n_bins = Clock.of(data).n_bins
    bins = (time_us - local_midnight_us(data)) % DAY_US * n_bins // DAY_US
    counts = np.bincount(bins, minlength=n_bins)
    filled = np.flatnonzero(counts)
    if len(filled) < 0.75 * min(n_bins, DAY_US / usual_step_us(data.time_us)):
        return None
    profile = np.bincount(bins, values)[filled] / counts[filled]

    # Near-extremes, so that one glitch does not set the range.
    darkest, brightest = np.sort(profile)[[len(profile) // 20, -1 - len(profile) // 20]]
    lit = filled[profile > darkest + _DARK_SHARE_OF_RANGE * (brightest - darkest)]
    if not len(lit):
        return None
    dark_bins = np.diff(lit, append=lit[0] + n_bins) - 1
    night = int(dark_bins.argmax())
    if dark_bins[night] * DAY_US < _SHORTEST_NIGHT_US * n_bins:
        return None
    middle_us = (lit[night] + 1 + dark_bins[night] / 2) * DAY_US / n_bins
    return int(round(middle_us / FINEST_BIN_US) * FINEST_BIN_US % DAY_US)


def _leading_rows(data: Dataset, name: str, n_rows: int) -> FloatArray:
    chunks = []
    for (chunk,) in data.scan([name]):
        chunks.append(chunk[:n_rows])
        n_rows -= len(chunk)
        if n_rows <= 0:
            break
    return np.concatenate(chunks)
