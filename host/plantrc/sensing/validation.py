"""Holding out stretches of the training rows, and ridge regression under those hold-outs."""

from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import BoolArray, FloatArray, IntArray

# Per row, for features whose variances add up to about 1.
PENALTIES = 10 ** np.arange(-8, 2.1, 0.5)
_MOST_FOLDS = 8
_FEWEST_FOLDS = 4
_EQUAL_FOLDS = 6
_SHARE_BEFORE_FIRST_CHECK = 0.3
_FEWEST_ROWS_TO_CALIBRATE_LATE = 200


@dataclass(frozen=True)
class Folds:
    """Consecutive stretches of rows: fold `n` runs from `edges[n]` to `edges[n + 1]`."""

    edges: tuple[int, ...]

    @classmethod
    def of(cls, block: IntArray) -> "Folds":
        """Folds of whole days, from each row's day; of equal length where the days are too few."""
        n_rows = len(block)
        edges = np.flatnonzero(np.diff(block, prepend=block[0] - 1, append=block[-1] + 1))
        even = np.linspace(0, n_rows, min(_MOST_FOLDS, round(n_rows / np.diff(edges).max())) + 1)
        edges = np.unique(edges[np.abs(edges - even[:, None]).argmin(axis=1)])
        return cls(tuple(edges.tolist())) if len(edges) > _FEWEST_FOLDS else cls.equal(n_rows)

    @classmethod
    def equal(cls, n_rows: int) -> "Folds":
        return cls(tuple(fold * n_rows // _EQUAL_FOLDS for fold in range(_EQUAL_FOLDS + 1)))

    def __len__(self) -> int:
        return len(self.edges) - 1

    def rows(self, fold: int) -> slice:
        return slice(self.edges[fold], self.edges[fold + 1])

    @property
    def checked(self) -> range:
        """The folds that have enough before them to be predicted forward in time."""
        return range(max(1, round(_SHARE_BEFORE_FIRST_CHECK * len(self))), len(self))

    @property
    def checked_rows(self) -> slice:
        return slice(self.edges[self.checked.start], None)

    @property
    def calibrating(self) -> slice:
        """Of the checked rows, those of the later folds, whose fits are most like the final one."""
        start = self.edges[self.checked[len(self.checked) // 2]]
        is_enough = self.edges[-1] - start >= _FEWEST_ROWS_TO_CALIBRATE_LATE
        return slice(start - self.checked_rows.start if is_enough else 0, None)


@dataclass(frozen=True)
class Validated:
    """A target's estimates of the checked `rows` of a record, each from a fit to earlier rows only."""

    rows: IntArray
    estimates: FloatArray
    truth: FloatArray
    block: IntArray


class FoldedRidge:
    """Ridge with an intercept, fitted to any set of folds from their sums.

    Unlike in `readout.ridge`, features keep their scales, which carry a kernel's prior. Standardising them
    would give its weakest directions as much weight as its strongest.
    """

    def __init__(self, features: FloatArray, targets: FloatArray, folds: Folds) -> None:
        """Shapes (n_rows, n_features) and (n_rows, n_targets)."""
        self._features, self._targets, self._folds = features, targets, folds
        columns = np.hstack([features, targets])
        self._origin = columns.mean(axis=0)
        parts = [columns[folds.rows(fold)] - self._origin for fold in range(len(folds))]
        self._sums = np.array([part.sum(axis=0) for part in parts])
        self._products = np.array([part.T @ part for part in parts])

    def fit(self, penalties: FloatArray, folds: BoolArray | None = None) -> tuple[FloatArray, FloatArray]:
        """Weights (..., n_features, n_targets) and intercepts (..., 1, n_targets), for each penalty."""
        folds = np.ones(len(self._folds), bool) if folds is None else folds
        n_features, n_rows = self._features.shape[1], np.diff(self._folds.edges)[folds].sum()
        offset = self._sums[folds].sum(axis=0) / n_rows
        covariance = (self._products[folds].sum(axis=0) / n_rows - np.outer(offset, offset))[:n_features]
        weights = _solve_penalised(covariance[:, :n_features], covariance[:, n_features:], penalties)
        mean = self._origin + offset
        return weights, mean[n_features:] - mean[None, :n_features] @ weights

    def _predict(self, penalties: FloatArray, trained: BoolArray, fold: int) -> FloatArray:
        weights, intercepts = self.fit(penalties, trained)
        return self._features[self._folds.rows(fold)] @ weights + intercepts

    def leaving_out_each(self, penalties: FloatArray) -> FloatArray:
        """Each fold as predicted from all others, shape (..., n_rows, n_targets)."""
        order = np.arange(len(self._folds))
        return np.concatenate([self._predict(penalties, order != fold, fold) for fold in order.tolist()], -2)

    def forward(self, penalties: FloatArray) -> FloatArray:
        """Each checked fold as predicted from those before it, shape (n_checked_rows, n_targets)."""
        order = np.arange(len(self._folds))
        return np.concatenate([self._predict(penalties, order < fold, fold) for fold in self._folds.checked])

    def best_penalties(self, least: float) -> FloatArray:
        """For each target, by leaving out folds: forward fits have fewer rows, and would ask for more."""
        penalties = np.unique(np.maximum(PENALTIES, least))
        errors = ((self.leaving_out_each(penalties[:, None]) - self._targets) ** 2).sum(axis=1)
        return np.asarray(penalties[errors.argmin(axis=0)])


def forward_by_rows(
    features: FloatArray, targets: FloatArray, folds: Folds, penalties: FloatArray
) -> FloatArray:
    """`FoldedRidge.forward`, by the dual problem, for centred features that outnumber the rows."""
    products, estimates = features @ features.T, []
    for fold in folds.checked:
        known = slice(n_known := folds.edges[fold])
        # The products with the known rows, about the mean of those.
        about = products[: folds.edges[fold + 1], known] - products[known, known].mean(axis=0)
        about -= about.mean(axis=1, keepdims=True)
        mean = targets[known].mean(axis=0)
        coefficients = _solve_penalised(about[known], targets[known] - mean, n_known * penalties)
        estimates.append(about[n_known:] @ coefficients + mean)
    return np.concatenate(estimates)


def _solve_penalised(products: FloatArray, right: FloatArray, penalties: FloatArray) -> FloatArray:
    """x in (products + penalty) @ x = right, (..., n, n_targets), for penalties (..., n_targets)."""
    variances, directions = np.linalg.eigh(products)
    # Without a penalty, a direction that holds only rounding errors would get a huge weight.
    variances[variances <= 1e-13 * variances[-1]] = np.inf
    return np.asarray(directions @ (directions.T @ right / (variances[:, None] + penalties[..., None, :])))
