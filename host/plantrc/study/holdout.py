"""Errors on rows that a fit has not seen: under a split, and with each day held out in turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import BoolArray, FloatArray, IntArray
from plantrc.readout import ridge
from plantrc.readout.moments import Moments
from plantrc.readout.splits import FIRST_FOLD, TEST, TRAIN
from plantrc.readout.tally import Tally
from plantrc.study.statistics import log_ratio_variance, p_mean_exceeds

FEWEST_TRAINING_ROWS = 2
FEWEST_BLOCKS = 3
# A scrap of a day trains like any other, but is too noisy to count as an observation.
_SMALLEST_SHARE_OF_A_DAY = 0.25
# Errors below this share of the target's variance are rounding, and a ratio of two of them means nothing.
_NEGLIGIBLE_NMSE = 1e-9
# Enough for the bins in which lamps switch, where a row may fall on either side from day to day.
_SHARE_OF_BINS_SET_ASIDE = 0.05


@dataclass(frozen=True)
class DailyErrors:
    """Sums of squares for each held-out block."""

    errors: FloatArray  # (n_blocks, n_targets)
    level_errors: FloatArray  # the part of `errors` that is the block's mean error
    spreads: FloatArray  # of the targets about their mean over all the blocks
    counts: FloatArray  # (n_blocks,)

    @classmethod
    def of(cls, fit: ridge.Fit, blocks: Moments) -> "DailyErrors":
        errors = fit.squared_errors(blocks)[:, 0]
        whole = blocks.total()
        squares = blocks.variance + (blocks.origin - whole.origin + blocks.offset - whole.offset) ** 2
        spreads = (blocks.count[:, None] * squares)[:, -errors.shape[1] :]
        levels = _level(fit.mean_errors(blocks)[:, 0], blocks.bin_counts[..., None])[:, 0]
        return cls(errors, blocks.count[:, None] * levels**2, spreads, blocks.count)

    def of_targets(self, targets: Sequence[int]) -> "DailyErrors":
        errors, level_errors, spreads = (
            each[:, targets] for each in (self.errors, self.level_errors, self.spreads)
        )
        return DailyErrors(errors, level_errors, spreads, self.counts)

    @property
    def n_observations(self) -> int:
        return int(np.count_nonzero(_is_observation(self.counts)))

    @property
    def effective_blocks(self) -> float:
        """The number of equal blocks that would be worth as much."""
        return float(self.counts.sum() ** 2 / (self.counts**2).sum())

    def nmse(self, target: int) -> float:
        spread = float(self.spreads[:, target].sum())
        return float(self.errors[:, target].sum()) / spread if spread else math.nan

    def level_share(self, target: int) -> float:
        """The share of the error that lies in the blocks' means, and so outlasts a block."""
        total = float(self.errors[:, target].sum())
        return min(float(self.level_errors[:, target].sum()) / total, 1) if total else 0.0

    def log_nmse_variance(self, target: int) -> float:
        if self.n_observations < 2:
            return 0.0
        observed = _is_observation(self.counts)
        return log_ratio_variance(self.errors[observed, target], self.spreads[observed, target])


@dataclass(frozen=True)
class Trial:
    """A fit to the training rows of a split, and its errors on the test rows. Arrays are (n_targets,)."""

    fit: ridge.Fit
    alphas: FloatArray
    had_folds: bool
    test: DailyErrors
    test_variance: FloatArray

    def nmse(self, target: int) -> float | None:
        """None where the target does not vary in the test rows."""
        spread = float(self.test.counts.sum() * self.test_variance[target])
        nmse = float(self.test.errors[:, target].sum()) / spread if spread else math.nan
        return nmse if math.isfinite(nmse) else None


@dataclass(frozen=True)
class Gain:
    """For each held-out day, log(error without the state / error with it). Arrays are (n_days,).

    `overall` is on the rows. `course` is on the means of the clock's bins less the day's mean error, so
    neither a lamp that switches inside a bin nor a drift that two signals happen to share can raise it.
    """

    overall: FloatArray
    course: FloatArray

    @property
    def p_value(self) -> float:
        """For both being above zero."""
        return max(p_mean_exceeds(self.overall), p_mean_exceeds(self.course))


def run_trial(
    tally: Tally,
    labels: IntArray,
    features: Sequence[str],
    targets: Sequence[str],
    alpha: float | FloatArray | None,
) -> Trial | None:
    """Fit and test with the cells labelled by `labels`, (n_cells,). With no features, fit the clock.

    None where there are no rows to test or too few to train.
    """
    cells = tally.columns([*features, *targets])
    if features:
        cells = cells.without_clock()
    trains, tests = labels >= TRAIN, labels == TEST
    train = cells[trains].total()
    if train.count < FEWEST_TRAINING_ROWS or not tests.any():
        return None
    alphas = np.full(len(targets), ridge.ALPHA_WITHOUT_FOLDS if alpha is None else alpha)
    folds = (
        training_folds(cells[trains], labels[trains], tally.block[trains])
        if alpha is None and features
        else None
    )
    alphas = ridge.best_alphas(*folds, len(features)) if folds else alphas
    fit = ridge.fit(train, len(features), alphas[None, :])
    test_blocks = cells[tests].pooled(tally.block[tests])
    test_variance = test_blocks.total().variance[len(features) :]
    return Trial(fit, alphas, folds is not None, DailyErrors.of(fit, test_blocks), test_variance)


def assign_folds(labels: IntArray, block: IntArray) -> tuple[IntArray, BoolArray] | None:
    """Of training cells or rows: each one's fold, and whether it is ever left out. None with one block."""
    in_fold = labels >= FIRST_FOLD
    if in_fold.any() and labels.min() < labels.max():
        return labels, in_fold
    rank = np.cumsum(np.bincount(block) > 0)[block] - 1
    return (ridge.group_into_folds(rank.max() + 1)[rank], labels >= TRAIN) if rank.any() else None


def training_folds(cells: Moments, labels: IntArray, block: IntArray) -> tuple[Moments, Moments] | None:
    """What trains and what is left out in each turn of choosing a penalty; None with a single block."""
    if (assigned := assign_folds(labels, block)) is None:
        return None
    fold, is_left_out = assigned
    folds = cells.pooled(fold)
    # Cells that always train have the lowest label, and so are the first of these.
    turns = slice(0 if is_left_out.all() else 1, None)
    return folds.all_but_each()[turns], folds[turns]


def core_blocks(tally: Tally, names: Sequence[str]) -> Moments | None:
    """The moments of each block without its guards; None where there are too few to hold one out."""
    if np.count_nonzero(np.bincount(tally.block[tally.in_core])) < FEWEST_BLOCKS:
        return None
    return tally.columns(names)[tally.in_core].pooled(tally.block[tally.in_core])


def gains(days: Moments, n_state: int, n_inputs: int) -> list[Gain]:
    """What the state adds to the clock and inputs for each target. Columns: state, inputs, targets."""
    full = ridge.fit_without_each(days, n_state + n_inputs)
    without_state = days.columns(range(n_state, days.origin.shape[-1]))
    return gains_over_clock(
        without_state, n_inputs, full.squared_errors(days)[:, 0], full.mean_errors(days)[:, 0]
    )


def gains_over_clock(days: Moments, n_inputs: int, errors: FloatArray, bin_means: FloatArray) -> list[Gain]:
    """From the held-out errors of a model that also has the state. Columns of `days`: inputs, targets.

    `errors` are sums of squares, (n_days, n_targets), and `bin_means` is (n_days, n_bins, n_targets).
    """
    floor = _NEGLIGIBLE_NMSE * days.count[:, None] * days.total().variance[n_inputs:]
    observed = _is_observation(days.count)
    plain = ridge.fit_without_each(days, n_inputs)
    plain_means = plain.mean_errors(days)[:, 0]
    counts = _counts_where_the_clock_is_fair(plain_means, days.bin_counts * (plain.train.bin_counts > 0))

    def log_errors(squares: FloatArray, means: FloatArray) -> FloatArray:
        both = np.array([squares, _course_errors(means, counts).sum(axis=1)])
        return np.log(np.maximum(both, floor) + np.finfo(np.float64).tiny)[:, observed]

    overall, course = log_errors(plain.squared_errors(days)[:, 0], plain_means) - log_errors(
        errors, bin_means
    )
    return [Gain(*pair) for pair in zip(overall.T, course.T, strict=True)]


def _level(means: FloatArray, counts: FloatArray) -> FloatArray:
    """Each block's mean error, (n_blocks, 1, n_targets), from its bins', (n_blocks, n_bins, n_targets)."""
    return np.asarray(
        (counts * means).sum(axis=1, keepdims=True) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    )


def _course_errors(means: FloatArray, counts: FloatArray) -> FloatArray:
    return counts * (means - _level(means, counts)) ** 2


def _counts_where_the_clock_is_fair(means: FloatArray, bin_counts: FloatArray) -> FloatArray:
    """`bin_counts` for each target, with zeros in the few bins where the errors `means` are worst."""
    worst_first = np.argsort(-_course_errors(means, bin_counts[..., None]).sum(axis=0), axis=0)
    n_set_aside = math.ceil(_SHARE_OF_BINS_SET_ASIDE * np.count_nonzero(bin_counts.any(axis=0)))
    return np.asarray(bin_counts[..., None] * (np.argsort(worst_first, axis=0) >= n_set_aside))


def _is_observation(counts: FloatArray) -> BoolArray:
    return np.asarray(counts >= _SMALLEST_SHARE_OF_A_DAY * np.sort(counts)[len(counts) // 2])
