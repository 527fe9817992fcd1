"""Each day held out in turn, for a wide state: what its intervals and verdicts rest on.

All these fits share one decomposition, and so one scale: that of the split's training rows.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from plantrc.dataset.daytime import Clock
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.readout import ridge
from plantrc.readout.dual import standard_scale
from plantrc.readout.kernel import Beside, KernelRidge
from plantrc.readout.moments import Moments
from plantrc.study.holdout import Gain, gains_over_clock
from plantrc.study.intervals import HeldOutErrors, stretches_of
from plantrc.study.wide_fits import daily_errors, first_rows

MOST_ROWS = 3000


@dataclass(frozen=True)
class Rows:
    """Rows of the blocks' cores, in order. `state` is standardised; arrays are (n_rows, ...)."""

    state: FloatArray
    inputs: FloatArray
    targets: FloatArray
    block: IntArray
    time_us: IntArray


class DaysHeldOut:
    def __init__(self, rows: Rows, clock: Clock | None) -> None:
        """Without a `clock` there are no gains."""
        self._rows, self._clock = rows, clock
        self._day = np.unique(rows.block, return_inverse=True)[1]
        self._edges = [*first_rows(rows.block).tolist(), len(rows.block)]
        beside = Beside.intercept(len(rows.block))
        if clock:
            inputs = (rows.inputs - rows.inputs.mean(axis=0)) / standard_scale(rows.inputs)
            beside = Beside.clock_and_inputs(self._bins_of_several_days(clock), inputs)
        self._solver = KernelRidge(rows.state, beside)
        alphas = self._solver.distinct(ridge.ALPHAS)
        self._residuals = [
            self._at_best_alphas(model) for model in self._solver.residuals(rows.targets, self._edges, alphas)
        ]

    def errors(self, chosen: FloatArray, is_given: bool) -> HeldOutErrors:
        """`chosen` has the penalties of the readouts that are scored; the user's, if `is_given`."""
        stretch = stretches_of(len(self._edges) - 1)[self._day]
        by_day = self._left_out(self._day, chosen) if is_given else self._residuals[0]
        return HeldOutErrors(
            daily_errors(by_day, self._rows.targets, self._day),
            daily_errors(self._left_out(stretch, chosen), self._rows.targets, stretch),
        )

    def gains(self, *, with_inputs: bool) -> list[Gain]:
        rows = self._rows
        inputs = rows.inputs if with_inputs else rows.inputs[:, :0]
        residuals = self._residuals[-1 if with_inputs else 1]
        left = self._by_day(residuals)
        return gains_over_clock(
            self._by_day(np.hstack([inputs, rows.targets])),
            inputs.shape[1],
            np.add.reduceat(residuals**2, self._edges[:-1]),
            left.origin[:, None] + left.bin_offsets,
        )

    def _by_day(self, values: FloatArray) -> Moments:
        clock, time_us = self._clock, self._rows.time_us
        assert clock is not None
        return Moments.stack(
            [
                Moments.of_rows(list(values[start:stop].T), *clock.runs(time_us[start:stop]), clock.n_bins)
                for start, stop in pairwise(self._edges)
            ]
        )

    def _bins_of_several_days(self, clock: Clock) -> IntArray:
        """A bin that only one day has could not be fitted without that day, so it joins the nearest."""
        bins = (self._rows.time_us - clock.origin_us) // clock.bin_us % clock.n_bins
        is_seen = np.zeros((len(self._edges), clock.n_bins), bool)
        is_seen[self._day, bins] = True
        is_shared = is_seen.sum(axis=0) > 1
        return ridge.nearest_filled(is_shared)[bins] if is_shared.any() else np.zeros_like(bins)

    def _at_best_alphas(self, residuals: FloatArray) -> FloatArray:
        """Each day at the penalty that does best on the other days; (n_alphas, n_rows, n_targets) goes in."""
        errors = np.add.reduceat(residuals**2, self._edges[:-1], axis=1)
        others = 1 - np.eye(errors.shape[1])
        best = (others @ errors).argmin(axis=0)[None, self._day]
        return np.asarray(np.take_along_axis(residuals, best, axis=0)[0])

    def _left_out(self, group: IntArray, alphas: FloatArray) -> FloatArray:
        distinct, places = np.unique(np.maximum(alphas, ridge.ALPHAS[0]), return_inverse=True)
        edges = [*first_rows(group).tolist(), len(group)]
        (residuals,) = self._solver.residuals(self._rows.targets, edges, distinct, n_models=1)
        return np.asarray(np.take_along_axis(residuals, places[None, None], axis=0)[0])
