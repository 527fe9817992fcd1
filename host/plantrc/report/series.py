"""What the figures draw, reduced to about as many points as a screen has pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.daytime import DAY_US, local_midnight_us, usual_step_us
from plantrc.dataset.table import FloatArray, IntArray, is_present
from plantrc.readout.splits import DROPPED, TEST
from plantrc.study.results import Evaluation

_MAX_POINTS = 1500
_LONGEST_STRETCH_US = 2 * DAY_US
_FEWEST_STEPS_SHOWN = 200


class Bins:
    """Equal stretches of time over some rows. An empty one gives NaN, so a line breaks at a gap."""

    def __init__(self, evaluation: Evaluation, rows: slice) -> None:
        data = evaluation.data
        self._is_kept = evaluation.split.labels != DROPPED
        self._time_us = data.time_us
        self._rows = rows
        self._from_us = int(data.time_us[rows.start])
        step_us = usual_step_us(data.time_us)
        span_us = int(data.time_us[rows.stop - 1]) - self._from_us + step_us
        self._width_us = step_us * -(-span_us // (step_us * _MAX_POINTS))
        self._from_us -= step_us // 2
        self.count = span_us // self._width_us + 1
        centres_us = self._from_us + (np.arange(self.count) + 0.5) * self._width_us
        self.days: FloatArray = (centres_us - local_midnight_us(data)) / (DAY_US if data.has_time else 1)

    def totals(self, rows: slice, values: FloatArray) -> FloatArray:
        """Sums and counts, shape (2, count), of `values`, which belong to `rows` of the dataset."""
        start, stop = max(rows.start, self._rows.start), min(rows.stop, self._rows.stop)
        values = values[start - rows.start : max(stop, start) - rows.start]
        present = is_present(values) & self._is_kept[start:stop]
        bins = (self._time_us[start:stop][present] - self._from_us) // self._width_us
        return np.array([np.bincount(bins, weights, self.count) for weights in (values[present], None)])


def _means(totals: FloatArray) -> FloatArray:
    return totals[..., 0, :] / np.where(totals[..., 1, :] > 0, totals[..., 1, :], np.nan)


@dataclass(frozen=True)
class Traces:
    """`days` counts from the local midnight before the first row; without times, it counts rows."""

    days: FloatArray
    values: dict[str, FloatArray]
    tests: list[tuple[float, float]]  # the start and length, in days, of each stretch of test rows


@dataclass(frozen=True)
class Fits:
    days: FloatArray
    measured: dict[str, FloatArray]
    predicted: dict[str, FloatArray]


def whole_traces(evaluation: Evaluation, names: Sequence[str]) -> Traces:
    data = evaluation.data
    bins = Bins(evaluation, slice(0, data.n_rows))
    is_test = evaluation.split.parts() == TEST
    totals = np.zeros((len(names) + 1, 2, bins.count))
    for rows, chunk in data.chunks(names):
        totals += [bins.totals(rows, values) for values in (*chunk, is_test[rows].astype(np.float64))]
    *means, test_share = _means(totals)
    tests = [
        (bins.days[first], bins.days[stop - 1] - bins.days[first]) for first, stop in _runs(test_share >= 0.5)
    ]
    return Traces(bins.days, dict(zip(names, means, strict=True)), tests)


def held_out_fits(evaluation: Evaluation, tasks: Sequence[str]) -> Fits:
    """From the longest stretch of test rows on, so chosen without a look at the errors."""
    data, state = evaluation.data, evaluation.columns.state
    readouts = {s.task: s.readout for s in evaluation.scores if s.readout and s.task in tasks}
    is_test = evaluation.split.parts() == TEST
    shown = _stretch_to_show(data.time_us, _runs(is_test))
    bins = Bins(evaluation, shown)
    totals = np.zeros((len(readouts), 2, 2, bins.count))
    for rows, chunk in data.chunks([*state, *readouts]):
        if rows.start >= shown.stop:
            break
        if rows.stop > shown.start:
            for task_totals, readout, measured in zip(
                totals, readouts.values(), chunk[len(state) :], strict=True
            ):
                predicted = np.where(is_test[rows], readout.apply(chunk[: len(state)]), np.nan)
                task_totals += [bins.totals(rows, measured), bins.totals(rows, predicted)]
    means = _means(totals)
    return Fits(
        bins.days,
        dict(zip(readouts, means[:, 0], strict=True)),
        dict(zip(readouts, means[:, 1], strict=True)),
    )


def _runs(flags: NDArray[np.bool_]) -> IntArray:
    """The start and stop of each run of true flags, shape (n_runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _stretch_to_show(time_us: IntArray, tests: IntArray) -> slice:
    starts, stops = tests.T
    longest = int(np.argmax(stops - starts))
    from_us, until_us = time_us[starts[longest]], time_us[stops[longest] - 1]
    length_us = max(
        min(until_us - from_us, _LONGEST_STRETCH_US), _FEWEST_STEPS_SHOWN * usual_step_us(time_us)
    )
    return slice(int(starts[longest]), int(np.searchsorted(time_us, from_us + length_us, side="right")))
