"""A split's fit and its errors, from the rows of a state that is too wide for moments."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import BoolArray, Dataset, FloatArray, IntArray
from plantrc.readout import ridge
from plantrc.readout.dual import RowRidge
from plantrc.readout.model import Readout
from plantrc.readout.splits import DROPPED, TEST, TRAIN, Split
from plantrc.study.holdout import FEWEST_TRAINING_ROWS, DailyErrors, assign_folds
from plantrc.study.results import finite_or_none

# With fewer rows, importing SciPy takes longer than it saves; with more folds, one decomposition wins.
_FEWEST_ROWS_BY_FOLD, _MOST_FOLDS_BY_FOLD = 1000, 5
# Few enough that a copy of the test rows stays in the cache.
_CHANNELS_AT_ONCE = 128

# A state, channel by channel. Each has shape (n_rows,), and is not to be written to.
Channels = Sequence[FloatArray]


@dataclass(frozen=True)
class RowTrial:
    """The twin of `holdout.Trial`. `weights` is (n_channels, n_targets), and applies about `mean`."""

    alphas: FloatArray
    mean: FloatArray
    weights: FloatArray
    intercepts: FloatArray
    test: DailyErrors
    varies: BoolArray

    def nmse(self, target: int) -> float | None:
        return finite_or_none(self.test.nmse(target)) if self.varies[target] else None

    def readouts(self, state: Channels, trains: BoolArray) -> list[Readout]:
        extremes = [(part.min(axis=0), part.max(axis=0)) for _, part in in_parts(state, trains)]
        ranges = (self.mean, *np.hstack(extremes))
        mean, lowest, highest = (tuple(each.tolist()) for each in ranges)
        return [
            Readout(alpha, intercept, tuple(weights), mean, lowest, highest)
            for alpha, intercept, weights in zip(
                self.alphas.tolist(), self.intercepts.tolist(), self.weights.T.tolist(), strict=True
            )
        ]


def blocks_of_rows(split: Split) -> IntArray:
    return np.searchsorted(split.blocks.starts, np.arange(len(split.labels)), "right") - 1


def guarded_labels(split: Split) -> IntArray:
    """Each row's label, with the guards dropped where the split has them."""
    return np.where(split.parts() == DROPPED, DROPPED, split.labels).astype(np.int64)


def channels_of(data: Dataset, names: Sequence[str]) -> Channels:
    """Without a copy, where the table is held in one piece."""
    first = next(data.scan(names))
    return first if len(first[0]) == data.n_rows else list(data.read(names))


def take_rows(state: Channels, rows: BoolArray) -> FloatArray:
    """A copy, shape (n_taken, n_channels)."""
    numbers = np.flatnonzero(rows)
    taken = np.empty((len(state), len(numbers)))
    for channel, copy in zip(state, taken, strict=True):
        channel.take(numbers, out=copy, mode="clip")  # the default mode fills a buffer first
    return taken.T


def in_parts(state: Channels, rows: BoolArray) -> Iterator[tuple[slice, FloatArray]]:
    """`take_rows` of a few channels at a time."""
    for first in range(0, len(state), _CHANNELS_AT_ONCE):
        some = slice(first, first + _CHANNELS_AT_ONCE)
        yield some, take_rows(state[some], rows)


def run_row_trial(
    state: Channels,
    targets: FloatArray,
    labels: IntArray,
    block: IntArray,
    alpha: float | None,
    candidates: FloatArray = ridge.ALPHAS,
) -> RowTrial | None:
    """Fit and test with the rows labelled by `labels`. None with no rows to test or too few to train."""
    trains, tests = labels >= TRAIN, labels == TEST
    if np.count_nonzero(trains) < FEWEST_TRAINING_ROWS or not tests.any():
        return None
    found = assign_folds(labels[trains], block[trains]) if alpha is None else None
    solver, known = _solver(take_rows(state, trains), found[0] if found else None), targets[trains]
    alphas = np.full(targets.shape[1], ridge.ALPHA_WITHOUT_FOLDS if alpha is None else alpha)
    if found:
        folds, is_checked = found
        errors = solver.held_out(known, folds, candidates)[:, is_checked] - known[is_checked]
        alphas = candidates[(errors**2).sum(axis=1).argmin(axis=0)]
    weights, intercepts = solver.fit(known, alphas).weights, known.mean(axis=0)
    truth = targets[tests]
    residuals = truth - intercepts
    for some, part in in_parts(state, tests):
        residuals -= (part - solver.mean[some]) @ weights[some]
    test = daily_errors(residuals, truth, block[tests])
    return RowTrial(alphas, solver.mean, weights, intercepts, test, np.ptp(truth, axis=0) > 0)


def _solver(rows: FloatArray, folds: IntArray | None) -> RowRidge:
    """It overwrites the `rows`."""
    sizes = np.zeros(1, int) if folds is None else np.unique(folds, return_counts=True)[1]
    has_few_folds = len(sizes) <= _MOST_FOLDS_BY_FOLD and len(rows) - sizes.max() > FEWEST_TRAINING_ROWS
    if has_few_folds and _FEWEST_ROWS_BY_FOLD <= len(rows) <= rows.shape[1]:
        from plantrc.readout.few_folds import FewFoldRidge

        return FewFoldRidge(rows, overwrite=True)
    return RowRidge(rows, overwrite=True)


def first_rows(block: IntArray) -> IntArray:
    """Where each block begins, in rows that are in the order of their blocks."""
    return np.flatnonzero(np.diff(block, prepend=block[0] - 1))


def daily_errors(residuals: FloatArray, truth: FloatArray, block: IntArray) -> DailyErrors:
    starts = first_rows(block)
    counts = np.diff(starts, append=len(block)).astype(np.float64)
    sums, errors, spreads = (
        np.add.reduceat(each, starts) for each in (residuals, residuals**2, (truth - truth.mean(axis=0)) ** 2)
    )
    return DailyErrors(errors, sums**2 / counts[:, None], spreads, counts)


def group_by_rows(
    rows_of: Mapping[str, BoolArray], tasks: Iterable[str], least_share: float = 1
) -> list[tuple[BoolArray, list[str]]]:
    """Tasks with the rows that they have in common, which are at least `least_share` of each one's own."""
    groups: list[tuple[BoolArray, list[str]]] = []
    for task in tasks:
        for shared, members in groups:
            most = max(np.count_nonzero(rows_of[each]) for each in (*members, task))
            if np.count_nonzero(shared & rows_of[task]) >= least_share * most:
                shared &= rows_of[task]
                members.append(task)
                break
        else:
            groups.append((rows_of[task].copy(), [task]))
    return groups
