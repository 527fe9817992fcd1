"""The training rows, thinned to as many as the fits can use, and held in memory."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from plantrc.dataset.glitches import Limits
from plantrc.dataset.table import BoolArray, Dataset, FloatArray, IntArray, is_present
from plantrc.readout.filters import HOURS, FilterBank, hour_of_day
from plantrc.readout.model import Channel, Seen
from plantrc.readout.running import SignalStream

# Neighbouring rows are much alike, so more than this for a target add time and little else.
MOST_ROWS = 12_000
_MOST_SPANS = 2000
_MOST_MARKS, _MOST_CHANNELS_IN_A_MARK = 64, 3


@dataclass(frozen=True)
class Sample:
    """`rows` are numbers of rows of `data`. `state` is (n_rows, n_channels).

    `targets` is (n_rows, n_targets), with NaN where a row was drawn only for other targets.
    """

    data: Dataset
    state_names: tuple[str, ...]
    local_us: IntArray  # of every row of `data`
    rows: IntArray
    state: FloatArray
    targets: FloatArray

    @classmethod
    def draw(
        cls,
        data: Dataset,
        local_us: IntArray,
        state: Sequence[str],
        usable: BoolArray,
        n_readings: Mapping[str, int],
    ) -> "Sample":
        """Evenly from the `usable` rows with the whole state, of which each target has `n_readings`."""
        strides = np.array([math.ceil(max(count, 1) / MOST_ROWS) for count in n_readings.values()])
        n_seen = np.zeros(len(strides), int)
        drawn, states, targets = [], [], []
        for rows, chunk in data.chunks([*state, *n_readings]):
            complete = usable[rows] & all_present(chunk[: len(state)])
            chosen = np.zeros((len(strides), len(complete)), bool)
            for index, values in enumerate(chunk[len(state) :]):
                candidates = np.flatnonzero(complete & is_present(values))
                chosen[index, candidates[-n_seen[index] % strides[index] :: strides[index]]] = True
                n_seen[index] += len(candidates)
            places = np.flatnonzero(chosen.any(axis=0))
            table = np.column_stack([values[places] for values in chunk])
            drawn.append(rows.start + places)
            states.append(table[:, : len(state)])
            targets.append(np.where(chosen[:, places].T, table[:, len(state) :], np.nan))
        return cls(data, tuple(state), local_us, np.concatenate(drawn), np.vstack(states), np.vstack(targets))

    def of_target(self, target: int, among: BoolArray | bool = True) -> "Sample":
        """One target's rows, of those that are `among`, shape (n_rows,)."""
        kept = np.isfinite(self.targets[:, target]) & among
        return replace(
            self, rows=self.rows[kept], state=self.state[kept], targets=self.targets[kept][:, [target]]
        )

    def groups(self) -> Iterator[tuple[IntArray, list[int]]]:
        """The targets that share their rows, and so are solved together, after those rows' places."""
        present = np.isfinite(self.targets.T)
        groups: dict[bytes, list[int]] = {}
        for target, has_value in enumerate(present):
            groups.setdefault(has_value.tobytes(), []).append(target)
        return ((np.flatnonzero(present[targets[0]]), targets) for targets in groups.values())

    def signals(self, bank: FilterBank) -> FloatArray:
        """Shape (n_rows, n_signals). The filters run over every row, as they will in a prediction."""
        wanted = np.zeros(self.data.n_rows, bool)
        wanted[self.rows] = True
        stream = SignalStream(bank)
        batches: list[FloatArray] = []
        for rows, state in self.data.chunks(self.state_names):
            if rows.start > self.rows[-1]:
                break
            batches += stream.advance(self.local_us[rows], state, bank.takes(state), wanted[rows])
        return np.vstack(batches)

    def hourly_means(self, values: FloatArray, first: int = 0) -> FloatArray:
        """Shape (n_rows, n) gives (HOURS, n), from row `first` on. Hours without rows are interpolated."""
        hours, values = hour_of_day(self.local_us[self.rows[first:]]), values[first:]
        seen = np.unique(hours)
        means = np.array([values[hours == hour].mean(axis=0) for hour in seen])
        return np.column_stack([np.interp(np.arange(HOURS), seen, each, period=HOURS) for each in means.T])

    def channels(self, limits: Limits) -> tuple[Channel, ...]:
        daily, deviations = self.hourly_means(self.state).T.tolist(), self.state.std(axis=0).tolist()
        return tuple(
            Channel(name, self.data.columns[name].unit, tuple(means), deviation, limits.get(name))
            for name, means, deviation in zip(self.state_names, daily, deviations, strict=True)
        )

    def seen(self, spent: BoolArray) -> Seen:
        """The note for a model that may not be scored on the `spent` rows, shape (data.n_rows,)."""
        time_us = self.data.time_us
        starts, stops = np.flatnonzero(np.diff(spent, prepend=False, append=False)).reshape(-1, 2).T
        if len(starts) > _MOST_SPANS:
            starts, stops = starts[:1], stops[-1:]
        spans_us = tuple(zip(time_us[starts].tolist(), time_us[stops - 1].tolist(), strict=True))
        # Models get passed around, and a full path tells more about its owner than about the data.
        source = Path(self.data.source).name or self.data.source
        # Drawn at random, as an even stride could miss every row of a thinned copy.
        places = np.sort(np.random.default_rng(0).permutation(len(self.rows))[:_MOST_MARKS])
        readings = map(tuple, self.state[places, :_MOST_CHANNELS_IN_A_MARK].tolist())
        return Seen(source, tuple(zip(time_us[self.rows[places]].tolist(), readings, strict=True)), spans_us)


def all_present(columns: Sequence[FloatArray]) -> BoolArray:
    present = is_present(columns[0])
    for values in columns[1:]:
        present &= is_present(values)
    return present
