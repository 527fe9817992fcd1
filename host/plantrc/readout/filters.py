"""Causal signals of the state: its level, its changes over several time scales, and the time of day."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.daytime import DAY_US, HOUR_US, SECOND_US
from plantrc.dataset.table import BoolArray, FloatArray, IntArray
from plantrc.readout.documents import StoredFloat64

HOURS = DAY_US // HOUR_US
MOST_COMPONENTS = 16
MOST_TIME_CONSTANTS = 16
# A new extreme counts only so far beyond the reading before it, or one spike would set it for a day.
_LARGEST_BELIEVED_JUMP = 2.0
_BLOCK_ROWS = 32
_LONGEST_STRIDE = 64


@dataclass(frozen=True, eq=False)
class FilterBank:
    """What is computed from the state, whose components are `(state - centre) @ mixing`.

    The signals come in groups, with one for each component: the level; the level less its exponential
    average, for each time constant; the level less its highest of the last 24 hours; and its lowest less
    the level. The sine and cosine of the time of day come last. `typical`, shape (HOURS, n_signals), has
    their means at each hour of the day, which stand in for the unknown past when a record begins.

    A reading beyond its channel's `lowest` or `highest` is kept out, as the filters would remember it.
    """

    centre: StoredFloat64
    lowest: StoredFloat64
    highest: StoredFloat64
    mixing: StoredFloat64
    time_constants_s: tuple[float, ...]
    typical: StoredFloat64

    def __post_init__(self) -> None:
        if self.mixing.ndim != 2 or {self.centre.shape, self.lowest.shape, self.highest.shape} != {
            self.mixing.shape[:1]
        }:
            raise ValueError("its arrays do not fit each other")
        if not 0 < self.n_components <= MOST_COMPONENTS:
            raise ValueError(f"it needs 1 to {MOST_COMPONENTS} components")
        if not 0 < len(self.time_constants_s) <= MOST_TIME_CONSTANTS or min(self.time_constants_s) < 1e-6:
            raise ValueError(f"it needs 1 to {MOST_TIME_CONSTANTS} time constants of a microsecond or more")
        if self.typical.shape != (HOURS, self.n_signals):
            raise ValueError(f"it needs {self.n_signals} typical signals for each hour")

    @property
    def n_components(self) -> int:
        return int(self.mixing.shape[1])

    @property
    def n_signals(self) -> int:
        return count_signals(self.n_components, len(self.time_constants_s))

    @property
    def groups(self) -> IntArray:
        """The places of the signals, shape (n_groups, n_components), in the order given above."""
        return np.arange(self.n_signals - 2).reshape(-1, self.n_components)

    @property
    def unusual_shares(self) -> FloatArray:
        """How much of an unusual first level each filter takes for a change: it has lasted about an hour."""
        constants_us = np.array(self.time_constants_s) * SECOND_US
        return np.asarray(constants_us / (constants_us + HOUR_US))

    def takes(self, state: Sequence[FloatArray]) -> BoolArray:
        """Which rows have every reading, and within reach."""
        taken = np.ones(len(state[0]), bool)
        for readings, lowest, highest in zip(state, self.lowest, self.highest, strict=True):
            taken &= (readings >= lowest) & (readings <= highest)
        return taken


def count_signals(n_components: int, n_time_constants: int) -> int:
    return n_components * (n_time_constants + 3) + 2


def hour_of_day(local_us: IntArray) -> IntArray:
    return local_us // HOUR_US % HOURS


def decay(exponents: FloatArray) -> FloatArray:
    """`exp`, in place, of numbers that are at most 0. It stops short of underflow, which is slow."""
    return np.exp(np.clip(exponents, -200, 0, out=exponents), out=exponents)


class RunningFilters:
    """A bank at work on one record. It takes the complete rows in time order, in batches of any size."""

    def __init__(self, bank: FilterBank, local_us: int, state: FloatArray) -> None:
        """Begin at the first row, whose `state` has shape (n_channels,). `advance` takes that row too."""
        self._bank = bank
        self._rates_per_us = 1 / (np.array(bank.time_constants_s)[:, None] * SECOND_US)
        self._time_us, self._hour = local_us, local_us // HOUR_US
        self._level = (state - bank.centre) @ bank.mixing
        typical = bank.typical[self._hour % HOURS][bank.groups]
        self._high_passes = typical[1:-2] + bank.unusual_shares[:, None] * (self._level - typical[0])
        # For each of the last hours, the highest level and the highest of its negative.
        self._peaks = np.tile(np.concatenate([typical[0], -typical[0]]) - typical[-2:].ravel(), (HOURS, 1))

    def advance(self, local_us: IntArray, state: FloatArray, wanted: BoolArray) -> FloatArray:
        """Take one row or more, (n_rows, n_channels); give the signals of the rows `wanted`, (n_rows,)."""
        local_us = np.maximum.accumulate(np.maximum(local_us, self._time_us))
        level = (state - self._bank.centre) @ self._bank.mixing
        changes = np.diff(level, axis=0, prepend=self._level[None])
        stops = _stops(wanted)
        high_passes = self._high_passes_at(stops, local_us, changes)
        self._time_us, self._level, self._high_passes = int(local_us[-1]), level[-1], high_passes[-1]

        below_peaks = self._below_peaks(
            local_us // HOUR_US, np.hstack([level, -level]), np.hstack([changes, -changes])
        )
        angle = local_us[wanted] % DAY_US * (2 * math.pi / DAY_US)
        return np.column_stack(
            [
                level[wanted],
                high_passes.reshape(len(stops), -1)[wanted[stops]],
                below_peaks[wanted],
                np.sin(angle),
                np.cos(angle),
            ]
        )

    def _high_passes_at(self, stops: IntArray, local_us: IntArray, changes: FloatArray) -> FloatArray:
        """Shape (n_stops, n_time_constants, n_components): the sum of all changes, each decayed by its age.

        This is exact for a level that runs straight from one reading to the next, so the same filter suits
        any sample period and bridges gaps.
        """
        n_since = np.diff(stops, prepend=-1)
        back = np.arange(n_since.max())
        rows = np.maximum(stops[:, None] - back, 0)  # (n_stops, most rows since a stop)
        # Few steps differ, and a step of no length lets all of its change through.
        steps_us, step_of_row = np.unique(np.diff(local_us, prepend=self._time_us), return_inverse=True)
        steps = np.maximum(steps_us * self._rates_per_us, np.finfo(np.float64).eps)
        gains = -np.expm1(-steps) / steps

        weights = decay((local_us[rows] - local_us[stops, None]) * self._rates_per_us[:, None])
        weights *= gains.take(step_of_row[rows], axis=1)
        weights *= back < n_since[:, None]
        keep = decay(-np.diff(local_us[stops], prepend=self._time_us)[:, None, None] * self._rates_per_us)
        return _recur(keep, weights.swapaxes(0, 1) @ changes[rows], self._high_passes)

    def _below_peaks(self, hours: IntArray, values: FloatArray, changes: FloatArray) -> FloatArray:
        peaks = values - np.maximum(changes - _LARGEST_BELIEVED_JUMP, 0)
        starts = np.flatnonzero(np.diff(hours, prepend=hours[0] - 1)).tolist()
        for start, stop in zip(starts, [*starts[1:], len(hours)], strict=True):
            hour = int(hours[start])
            for passed in range(max(self._hour, hour - HOURS), hour):
                self._peaks[(passed + 1) % HOURS] = -np.inf
            self._hour = hour
            so_far = np.maximum.accumulate(peaks[start:stop])
            np.maximum(so_far, self._peaks.max(axis=0), out=peaks[start:stop])
            np.maximum(self._peaks[hour % HOURS], so_far[-1], out=self._peaks[hour % HOURS])
        return values - peaks


def _stops(wanted: BoolArray) -> IntArray:
    """The rows where the high-passes are worked out: those wanted, the last, and some in between."""
    rows = np.arange(len(wanted))
    stride = min(math.ceil(len(wanted) / max(int(wanted.sum()), 1)), _LONGEST_STRIDE)
    n_since_wanted = rows - np.maximum.accumulate(np.where(wanted, rows, -1))
    return np.flatnonzero((n_since_wanted % stride == 0) | (rows == rows[-1]))


def _recur(keep: FloatArray, values: FloatArray, before: FloatArray) -> FloatArray:
    """`values[n] += keep[n] * values[n - 1]` down the rows; `before` precedes the first. Both are reused.

    Blocks of rows are solved side by side and then joined, so Python loops over few of the rows.
    """
    for place in range(1, min(_BLOCK_ROWS, len(values))):
        rows, previous = slice(place, None, _BLOCK_ROWS), slice(place - 1, -1, _BLOCK_ROWS)
        values[rows] += keep[rows] * values[previous]
        keep[rows] *= keep[previous]
    for start in range(0, len(values), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        block += keep[start : start + _BLOCK_ROWS] * before
        before = block[-1]
    return values
