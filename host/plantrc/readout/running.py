"""A model at work on rows as they come. Files, the live view and the scores of training all go this way."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.daytime import HOUR_US, MINUTE_US, SECOND_US
from plantrc.dataset.selection import is_bookkeeping, list_names
from plantrc.dataset.table import BoolArray, Dataset, FloatArray, IntArray, is_present
from plantrc.errors import PlantrcError
from plantrc.readout.blend import Blend, Features
from plantrc.readout.filters import FilterBank, RunningFilters
from plantrc.readout.model import Model, Target
from plantrc.readout.uncertainty import cold_widening
from plantrc.run.manifest import Column

# Filters need some time between the rows of a table that has none.
UNTIMED_STEP_US = 10 * MINUTE_US
_MOST_NAMES_OFFERED = 12
# As many as keep the work in the processor's cache.
_ROWS_FILTERED_AT_ONCE, _ROWS_BLENDED_AT_ONCE = 8192, 1024


def check_columns(model: Model, columns: Mapping[str, Column], source: str) -> None:
    if lacking := [name for name in model.state_names if name not in columns]:
        others = [name for name in columns if name not in model.state_names and not is_bookkeeping(name)]
        raise PlantrcError(
            f"the model needs {list_names(lacking)}, which {source} lacks"
            + (f"; its other channels are {list_names(others, _MOST_NAMES_OFFERED)}" if others else "")
        )
    for channel in model.state:
        check_unit(channel.name, channel.unit, columns[channel.name].unit, source)


def check_unit(name: str, in_model: str | None, in_source: str | None, source: str) -> None:
    if in_model and in_source and in_model != in_source:
        raise PlantrcError(f"the model takes {name} in {in_model}, but {source} has it in {in_source}")


def local_times_us(data: Dataset, model: Model | None = None) -> IntArray:
    """The times that filters go by. For a model that was trained without times, rows are evenly spaced."""
    if not data.has_time or (model and model.step_us is None):
        return np.arange(data.n_rows) * UNTIMED_STEP_US
    offset_s = model.utc_offset_s if model and keeps_training_zone(model, data) else data.utc_offset_s
    return data.time_us + (offset_s or 0) * SECOND_US


def keeps_training_zone(model: Model, data: Dataset) -> bool:
    """UTC and summer time are ways to write a time, and do not move the dawn. A schedule's zone does."""
    trained_s, given_s = model.utc_offset_s, data.utc_offset_s
    if trained_s is None or given_s is None or data.schedule_sha256:
        return False
    return 0 in (trained_s, given_s) or abs(trained_s - given_s) * SECOND_US <= HOUR_US


def without_known_glitches(model: Model, state: Sequence[FloatArray]) -> list[FloatArray]:
    """With NaN for the readings beyond the limits that training found."""
    return [
        np.where((readings < limits[0]) | (readings > limits[1]), np.nan, readings)
        if (limits := channel.limits)
        else readings
        for channel, readings in zip(model.state, state, strict=True)
    ]


class SignalStream:
    """The signals of chosen rows of one record. Rows that are not `taken` are passed over, like a gap."""

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        self._filters: RunningFilters | None = None

    def advance(
        self,
        local_us: IntArray,
        state: Sequence[FloatArray],
        taken: BoolArray,
        wanted: BoolArray,
    ) -> Iterator[FloatArray]:
        """The signals of the taken rows that are `wanted`, in batches of shape (n_rows, n_signals)."""
        all_rows = np.flatnonzero(taken)
        for start in range(0, len(all_rows), _ROWS_FILTERED_AT_ONCE):
            rows = all_rows[start : start + _ROWS_FILTERED_AT_ONCE]
            batch = np.column_stack([values[rows] for values in state])
            self._filters = self._filters or RunningFilters(self._bank, int(local_us[rows[0]]), batch[0])
            signals = self._filters.advance(local_us[rows], batch, wanted[rows])
            for first in range(0, len(signals), _ROWS_BLENDED_AT_ONCE):
                yield signals[first : first + _ROWS_BLENDED_AT_ONCE]


@dataclass(frozen=True)
class Estimates:
    """`values` has shape (n_targets, n_rows), with NaN where the state is missing or a glitch.

    `plain` is the same for the plain readouts. The others are (n_rows,). `outside_range` is true where a
    channel is beyond all that it read in training. `novelty` and `coldness` are the factors by which an
    unusual state, and filters that have less than a day behind them, widen an interval.
    """

    values: FloatArray
    plain: FloatArray
    outside_range: BoolArray
    novelty: FloatArray
    coldness: FloatArray

    def widening(self, target: Target) -> FloatArray:
        return self.novelty * self.coldness if target.blend else self.novelty


class RunningModel:
    """Takes one record's rows in time order. How they are cut into batches makes no difference."""

    def __init__(self, model: Model, pool: Executor | None = None) -> None:
        """With a `pool`, its threads compute the blends while the filters run on."""
        self._model = model
        self._lowest = np.min([target.readout.state_min for target in model.targets], axis=0)
        self._highest = np.max([target.readout.state_max for target in model.targets], axis=0)
        blends = [target.blend for target in model.targets if target.blend]
        self._blends = _RunningBlends(model.features, blends, pool) if model.features and blends else None

    def advance(
        self, local_us: IntArray, state: Sequence[FloatArray], wanted: BoolArray | None = None
    ) -> Estimates:
        """One array for each channel. With `wanted`, the other rows' estimates may be stale."""
        model = self._model
        outside = np.zeros(len(local_us), bool)
        for readings, lowest, highest in zip(state, self._lowest, self._highest, strict=True):
            outside |= is_present(readings) & ((readings < lowest) | (readings > highest))
        usable = without_known_glitches(model, state)
        values = np.array([target.readout.apply(usable) for target in model.targets])
        plain, coldness = values.copy(), np.ones(len(local_us))

        # Absurd numbers overflow, and their estimates come out as missing.
        with np.errstate(over="ignore", invalid="ignore"):
            # Where the filters cannot take a row, the plain estimate stands.
            if self._blends and (taken := self._blends.features.filters.takes(usable)).any():
                parts = iter(self._blends.advance(local_us, state, taken, wanted))
                for estimate, target in zip(values, model.targets, strict=True):
                    if blend := target.blend:
                        np.copyto(
                            estimate, blend.bounded(blend.linear_share * estimate + next(parts)), where=taken
                        )
                coldness = cold_widening(local_us - self._blends.start_us)
            return Estimates(values, plain, outside, model.cloud.widening(state), coldness)


class _RunningBlends:
    def __init__(self, features: Features, blends: list[Blend], pool: Executor | None) -> None:
        self.features, self._blends, self._pool = features, blends, pool
        self._stream = SignalStream(features.filters)
        self._held = np.full((len(blends), 1), np.nan)
        self._last_us: int | None = None
        self.start_us = 0

    def advance(
        self, local_us: IntArray, state: Sequence[FloatArray], taken: BoolArray, wanted: BoolArray | None
    ) -> FloatArray:
        """Shape (n_blends, n_rows). At least one row is `taken`."""
        times_us, fresh = local_us[taken], taken.copy()
        if refresh_us := self.features.refresh_us:
            before_us = times_us[0] - refresh_us if self._last_us is None else self._last_us
            fresh[taken] = np.diff(times_us // refresh_us, prepend=before_us // refresh_us) != 0
        if self._last_us is None:
            self.start_us = int(times_us[0])
        self._last_us = int(times_us[-1])
        if wanted is not None:
            # A fresh row is needed if it is held for a wanted one, or may be in the next batch.
            source = np.cumsum(fresh)
            needed = np.zeros(source[-1] + 1, bool)
            needed[source[wanted]] = needed[-1] = True
            fresh &= needed[source]
        batches = self._stream.advance(local_us, state, taken, fresh)
        parts = np.hstack([self._held, *(self._pool.map if self._pool else map)(self._apply, batches)])
        self._held = parts[:, -1:]
        return np.asarray(parts[:, np.cumsum(fresh)])

    def _apply(self, signals: FloatArray) -> FloatArray:
        with np.errstate(over="ignore", invalid="ignore"):  # each thread has its own
            return self.features.apply(self._blends, signals)
