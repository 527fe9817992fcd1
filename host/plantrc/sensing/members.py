"""The models that a blend is made of, and what each of them sees of the signals."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import FloatArray
from plantrc.readout.blend import Blend, Kernel, View
from plantrc.readout.filters import FilterBank
from plantrc.readout.trees import Forest
from plantrc.sensing.validation import FoldedRidge, Folds

TREES = "trees"

# Differences between channels are raised towards the size of what they share, but only part of the way.
_WHITENING_POWER = 0.25
_WHITENING_FLOOR = 0.02
# The lengths of the parts of a kernel's view. The level drifts, so it counts for little beside changes.
_CLOCK_LENGTH = 0.35
_LENGTHS_BESIDE_LEVEL = {"changes": 0.75, "extremes": 0.45, "level": 0.25}
_KERNEL_SHARPNESS = 0.55
_LINEAR_TERM_LENGTH = 0.3
# With less, a kernel learns the clips' drift between the training days, and fails after them.
_LEAST_KERNEL_PENALTY = 1e-5

# With more rows, each tree draws a few of its own, which is quicker and about as accurate.
_MOST_ROWS_FOR_A_TREE, _ROWS_DRAWN_FOR_A_TREE = 2500, 1400
_FEWEST_ROWS_IN_A_LEAF = 3


class _Growth(NamedTuple):
    n_trees: int
    share_of_features: float  # that each split looks at


# The trees of validation only set a share, for which rougher ones do as well.
_TO_VALIDATE, _TO_KEEP = _Growth(12, 0.15), _Growth(48, 0.33)


@dataclass(frozen=True)
class Fitted:
    """A member for one target: its forward predictions, (n_checked_rows,), and its fit to all rows."""

    forward: FloatArray
    final: Callable[[], Blend]


@dataclass(frozen=True)
class RidgeMember:
    """Ridge on a view. With a kernel, on its bumps too, so that it is curved but can still extrapolate."""

    view: View
    kernel: Kernel | None = None

    def fit(self, name: str, signals: FloatArray, targets: FloatArray, folds: Folds) -> list[Fitted]:
        features = self.view.of(signals)
        columns, length, n_linear = features, 1.0, features.shape[1]
        if self.kernel:
            # With this basis of the bumps, ridge is kernel ridge in Nyström's approximation.
            variances, directions = np.linalg.eigh(self.kernel.bumps(self.kernel.centres))
            kept = variances > 1e-8 * variances[-1]
            basis, length = directions[:, kept] / np.sqrt(variances[kept]), _LINEAR_TERM_LENGTH
            columns = np.hstack([length * features, self.kernel.bumps(features) @ basis])
        ridge = FoldedRidge(columns, targets, folds)
        penalties = ridge.best_penalties(_LEAST_KERNEL_PENALTY if self.kernel else 0.0)
        all_weights, intercepts = ridge.fit(penalties)
        fitted = []
        for forward, weights, intercept in zip(
            ridge.forward(penalties).T, all_weights.T, intercepts[0], strict=True
        ):
            linear = length * weights[:n_linear]
            blend = Blend(
                {name: 1.0},
                float(intercept + self.view.offset @ linear),
                self.view.projection @ linear,
                {name: basis @ weights[n_linear:]} if self.kernel else {},
            )
            fitted.append(Fitted(forward, partial(replace, blend)))
        return fitted


@dataclass(frozen=True)
class TreesMember:
    """Extremely randomised trees. Their estimates never leave the range of training."""

    view: View

    def fit(self, signals: FloatArray, targets: FloatArray, folds: Folds, pool: Executor) -> Iterator[Fitted]:
        """Each target's trees are grown when their turn comes."""
        features = self.view.of(signals).astype(np.float32)

        def forward(target: FloatArray, rows: slice) -> FloatArray:
            forest = _grow(features[: rows.start], target[: rows.start], _TO_VALIDATE, pool)
            return forest.predict(features[rows])

        def final(target: FloatArray) -> Blend:
            forest = _grow(features, target, _TO_KEEP, pool)
            return Blend({TREES: 1.0}, 0.0, np.zeros(signals.shape[1]), {}, forest)

        for target in targets.T:
            estimates = [forward(target, folds.rows(fold)) for fold in folds.checked]
            yield Fitted(np.concatenate(estimates), partial(final, target))


def _grow(features: NDArray[np.float32], target: FloatArray, growth: _Growth, pool: Executor) -> Forest:
    """scikit-learn's own forest takes long to set each small tree up, and reads all rows for a few."""
    import sklearn  # slow to import, and only the trees need it
    from sklearn.tree import ExtraTreeRegressor

    mean, spread = float(target.mean()), float(target.std()) or 1.0
    standard = (target - mean) / spread
    n_drawn = _ROWS_DRAWN_FOR_A_TREE if len(target) > _MOST_ROWS_FOR_A_TREE else len(target)

    def grow_one(seed: int) -> Any:
        rows = np.random.default_rng(seed).choice(len(target), n_drawn, replace=False)
        tree = ExtraTreeRegressor(
            min_samples_leaf=_FEWEST_ROWS_IN_A_LEAF, max_features=growth.share_of_features, random_state=seed
        )
        with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
            return tree.fit(features[rows], standard[rows], check_input=False)

    return Forest.from_sklearn(list(pool.map(grow_one, range(growth.n_trees)))).scaled(spread, mean)


class Design:
    """Makes the members from the signals of the training rows, shape (n_rows, n_signals).

    A projection here has shape (n_signals, n_features).
    """

    def __init__(self, bank: FilterBank, signals: FloatArray, with_clock: bool) -> None:
        self._signals = signals
        self._mean = signals.mean(axis=0)
        self._covariance = np.cov(signals.T, bias=True)
        each = np.eye(bank.n_signals)
        self._level, *changing = (each[:, group] for group in bank.groups)
        self._high_passes, self._extremes = changing[:-2], changing[-2:]
        self._drift_free = [self._whitened(group) for group in changing]
        self._clock = each[:, -2:] if with_clock else each[:, :0]
        # What the channels share drifts less than any one of them.
        self._common = np.linalg.eigh(self._level.T @ self._covariance @ self._level)[1][:, -1:]

    def board_ridges(self) -> dict[str, RidgeMember]:
        """Linear, without the extremes of the day or its time."""
        # Beside slow filters, the level of each single channel validates well and then fails as it drifts.
        return {
            "filters": RidgeMember(self._view(self._sized([*self._high_passes, self._level @ self._common])))
        }

    def kernels(self) -> dict[str, RidgeMember]:
        parts = {
            "changes": self._drift_free[:-2],
            "extremes": self._extremes,
            "level": [self._level @ self._common],
        }
        return {
            "present kernel": self._kernel([self._sized([self._level])], n_centres=150),
            "drift-free kernel": self._kernel([self._sized(self._drift_free)], n_centres=300),
            "level kernel": self._kernel(
                [self._sized(parts[name], length) for name, length in _LENGTHS_BESIDE_LEVEL.items()],
                n_centres=300,
            ),
        }

    def trees(self) -> TreesMember:
        common = [group @ self._common for group in (self._level, *self._high_passes, *self._extremes)]
        # Each split looks at some of the features; twice the clock makes it likelier to be among them.
        groups = [self._level, *self._drift_free, *common, *self._extremes, self._clock, self._clock]
        return TreesMember(self._view(np.hstack(groups)))

    def _kernel(self, parts: list[FloatArray], n_centres: int) -> RidgeMember:
        view = self._view(math.sqrt(_KERNEL_SHARPNESS) * np.hstack([*parts, _CLOCK_LENGTH * self._clock]))
        # Drawn at random, as an even stride could fall on one time of day.
        n_rows = len(self._signals)
        rows = np.random.default_rng(0).choice(n_rows, min(n_centres, n_rows), replace=False)
        return RidgeMember(view, Kernel(view, view.of(self._signals[rows])))

    def _view(self, projection: FloatArray) -> View:
        return View(projection, -self._mean @ projection)

    def _sized(self, groups: list[FloatArray], length: float = 1.0) -> FloatArray:
        """Features of equal variance, which together have this root mean square length."""
        projection = np.hstack(groups)
        variances = (projection * (self._covariance @ projection)).sum(axis=0)
        varies = variances > 1e-18
        return np.asarray(
            projection * varies * length / np.sqrt(np.where(varies, variances * varies.sum(), 1))
        )

    def _whitened(self, group: FloatArray) -> FloatArray:
        variances, directions = np.linalg.eigh(group.T @ self._covariance @ group)
        relative = np.maximum(variances, 0) / (variances[-1] or 1.0)
        return np.asarray(
            group @ (directions / (relative + _WHITENING_FLOOR) ** _WHITENING_POWER) @ directions.T
        )
