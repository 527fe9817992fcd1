"""Fitting the blends of a model's targets, which share their filters and members."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from plantrc.dataset.daytime import DAY_US, SECOND_US, usual_step_us
from plantrc.dataset.table import BoolArray, FloatArray, IntArray
from plantrc.readout.blend import LINEAR, Features
from plantrc.readout.filters import HOURS, MOST_COMPONENTS, MOST_TIME_CONSTANTS, FilterBank, count_signals
from plantrc.readout.model import Target
from plantrc.readout.threads import worker_threads
from plantrc.readout.uncertainty import inverse_spread
from plantrc.sensing.holding import longest_harmless_refresh_us
from plantrc.sensing.members import TREES, Design, Fitted
from plantrc.sensing.sample import Sample
from plantrc.sensing.shares import add_up, choose_shares, with_bounds
from plantrc.sensing.validation import Folds, Validated

_FEWEST_DAYS_FOR_THE_CLOCK = 2
_TIME_CONSTANT_RATIO = 3.0
_SHORTEST_TIME_CONSTANT_IN_STEPS = 0.6
# How far beyond the training range the filters still take a reading, in widths of that range.
_REACH = 2.0
_ANY_READING = 1e30


class Blender:
    def __init__(self, sample: Sample, for_board: bool, on_step: Callable[[], None]) -> None:
        self._sample, self._for_board, self._on_step = sample, for_board, on_step
        self._step_us = usual_step_us(sample.local_us[: sample.rows[-1] + 1])
        self._bank = _design_filters(sample.state, self._step_us)
        self._signals = sample.signals(self._bank)
        times_us = sample.local_us[sample.rows]
        # Where times count from some start, another record's hours would not be these.
        has_days = (
            sample.data.has_time
            and sample.data.dated
            and np.ptp(times_us) >= _FEWEST_DAYS_FOR_THE_CLOCK * DAY_US
        )
        if has_days and not self._for_board:
            settled = int(np.searchsorted(times_us, times_us[0] + DAY_US))
            self._bank = replace(self._bank, typical=sample.hourly_means(self._signals, settled))
            self._signals = sample.signals(self._bank)
        design = Design(self._bank, self._signals, with_clock=bool(has_days))
        self._ridges = design.board_ridges() if for_board else design.kernels()
        self._trees = None if for_board else design.trees()

    def blend(
        self, targets: Sequence[Target], plain: FloatArray, places: IntArray, truth: FloatArray, folds: Folds
    ) -> Iterator[tuple[Target, FloatArray]]:
        """Each target, with a blend if one does better than the `plain` estimates, and its own estimates."""
        signals = self._signals[places]
        with worker_threads() as pool:
            # These run while this thread imports the library of the trees.
            ridges = {
                name: pool.submit(ridge.fit, name, signals, truth, folds)
                for name, ridge in self._ridges.items()
            }
            trees = self._trees and self._trees.fit(signals, truth, folds, pool)
            for index, target in enumerate(targets):
                self._on_step()
                grown = {TREES: next(trees)} if trees else {}
                fitted = {name: fits.result()[index] for name, fits in ridges.items()} | grown
                yield self._best_of(fitted, target, plain[:, index], truth[:, index], folds)

    def _best_of(
        self, fitted: Mapping[str, Fitted], target: Target, plain: FloatArray, truth: FloatArray, folds: Folds
    ) -> tuple[Target, FloatArray]:
        estimates = {LINEAR: plain} | {name: each.forward for name, each in fitted.items()}
        checked = truth[folds.checked_rows]
        shares = choose_shares({name: each - checked for name, each in estimates.items()}, folds)
        if list(shares) == [LINEAR]:
            return target, plain
        blend = add_up(shares, {name: each.final() for name, each in fitted.items() if name in shares})
        blend = blend if self._for_board else with_bounds(blend, truth)
        blended = np.sum([share * estimates[name] for name, share in shares.items()], axis=0)
        return replace(target, blend=blend), blend.bounded(blended)

    def features(
        self, targets: Sequence[Target], validated: Mapping[str, Validated], trains: BoolArray
    ) -> Features | None:
        """Only what some blend uses."""
        blended = [target for target in targets if target.blend]
        if not blended:
            return None
        used = {name for target in blended for name in target.shares}
        kernels = {
            name: ridge.kernel for name, ridge in self._ridges.items() if name in used and ridge.kernel
        }
        tree_view = self._trees.view if self._trees and TREES in used else None
        refresh_us = 0
        if not self._for_board:
            checks = {target.name: validated[target.name] for target in blended}
            refresh_us = longest_harmless_refresh_us(self._sample, self._step_us, checks, trains)
        return Features(self._bank, kernels, tree_view, refresh_us)


def _design_filters(state: FloatArray, step_us: int) -> FilterBank:
    centre, scales = state.mean(axis=0), inverse_spread(state)
    if state.shape[1] <= MOST_COMPONENTS:
        mixing = np.diag(scales)
    else:
        # Many channels are reduced to their principal components.
        _, sizes, directions = np.linalg.svd((state - centre) * scales, full_matrices=False)
        mixing = scales[:, None] * directions[:MOST_COMPONENTS].T * np.sqrt(len(state)) / (sizes[0] or 1.0)
    longest_s = max(DAY_US, _TIME_CONSTANT_RATIO**2 * step_us) / SECOND_US
    constants_s = longest_s / _TIME_CONSTANT_RATIO ** np.arange(MOST_TIME_CONSTANTS)[::-1]
    constants_s = constants_s[constants_s * SECOND_US >= _SHORTEST_TIME_CONSTANT_IN_STEPS * step_us]
    typical = np.zeros((HOURS, count_signals(mixing.shape[1], len(constants_s))))
    # A channel that was constant has no say, whatever it reads later.
    reach = np.where(scales > 0, _REACH * np.ptp(state, axis=0), _ANY_READING)
    lowest, highest = state.min(axis=0) - reach, state.max(axis=0) + reach
    return FilterBank(centre, lowest, highest, mixing, tuple(constants_s.tolist()), typical)
