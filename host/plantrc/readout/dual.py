"""Ridge regression from the rows themselves, for tables that may have more features than rows.

Moments grow with the square of the features. Here one eigendecomposition, of the rows' products where they
are the fewer and else of the features', serves every penalty, target and held-out group of rows.
The objective is that of `ridge`, and of scikit-learn's StandardScaler and Ridge:

    sum((target - intercept - standardised_features @ w) ** 2) + alpha * sum(w ** 2)
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.readout.moments import scale_of

_EPSILON = np.finfo(np.float64).eps
# Bounds the scratch arrays of held-out groups, in numbers.
_MOST_AT_ONCE = 2**22


@dataclass(frozen=True)
class Linear:
    """A fitted model in the features' own units."""

    weights: FloatArray  # (n_features, n_targets)
    intercepts: FloatArray  # (n_targets,)

    def predict(self, features: FloatArray) -> FloatArray:
        return np.asarray(features @ self.weights + self.intercepts)


def standard_scale(features: FloatArray) -> FloatArray:
    """What StandardScaler divides each column by."""
    mean = features.mean(axis=0, dtype=np.float64)
    return _scale_of(features - mean, mean)


def _scale_of(centred: FloatArray, mean: FloatArray) -> FloatArray:
    return scale_of(np.einsum("ij,ij->j", centred, centred) / len(centred), mean, len(centred))


class RowRidge:
    """Training rows of shape (n_rows, n_features), decomposed once. Penalties must be above zero.

    Each feature is centred and divided by `scale`, which by default is its standard deviation.
    With `overwrite`, that happens in place.
    """

    def __init__(
        self, features: FloatArray, scale: FloatArray | None = None, *, overwrite: bool = False
    ) -> None:
        self.mean = features.mean(axis=0, dtype=np.float64)
        self._rows = rows = np.subtract(features, self.mean, out=features if overwrite else None)
        self.scale = _scale_of(rows, self.mean) if scale is None else scale
        rows /= self.scale
        self._is_wide = rows.shape[1] >= len(rows)
        self._products = rows @ rows.T if self._is_wide else rows.T @ rows

    @cached_property
    def _spectrum(self) -> tuple[FloatArray, FloatArray]:
        """The eigenvalues above rounding, and their left singular vectors, shape (n_rows, rank)."""
        rows = self._rows
        variances, vectors = np.linalg.eigh(self._products)
        is_kept = variances > variances[-1] * max(rows.shape) * _EPSILON
        variances, vectors = variances[is_kept], vectors[:, is_kept]
        return variances, vectors if self._is_wide else rows @ (vectors / np.sqrt(variances))

    @property
    def _variances(self) -> FloatArray:
        return self._spectrum[0]

    @property
    def _basis(self) -> FloatArray:
        return self._spectrum[1]

    def _duals(self, centred: FloatArray, alphas: FloatArray) -> FloatArray:
        return np.asarray(self._basis @ (self._basis.T @ centred / (self._variances[:, None] + alphas)))

    def fit(self, targets: FloatArray, alphas: FloatArray) -> Linear:
        """`targets` has shape (n_rows, n_targets), and `alphas` one penalty for each target."""
        means = targets.mean(axis=0)
        weights = (self._duals(targets - means, alphas).T @ self._rows / self.scale).T
        return Linear(weights, means - self.mean @ weights)

    def held_out(self, targets: FloatArray, groups: IntArray, alphas: FloatArray) -> FloatArray:
        """Each row as predicted without its group, of which there are at least 2.

        The result has shape (n_alphas, n_rows, n_targets). It is exactly that of fitting weights and
        intercept again, but the scale stays that of all rows: use it to choose within training rows.
        """
        means = targets.mean(axis=0)
        centred = targets - means
        projected = self._basis.T @ centred
        shares = self._variances / (self._variances + alphas[:, None])
        predicted = np.tensordot(shares[..., None] * projected, self._basis, (1, 1)).swapaxes(1, 2)
        order = np.argsort(groups, kind="stable")
        _, firsts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        rank = max(len(self._variances), 1)
        for size in np.unique(sizes):
            members = order[firsts[sizes == size, None] + np.arange(size)]
            if 3 * size > rank:
                for rows in members:
                    predicted[:, rows] = self._refitted(rows, centred, projected, alphas)
                continue
            step = max(_MOST_AT_ONCE // (size * rank), 1)
            for start in range(0, len(members), step):
                rows = members[start : start + step]
                basis, observed = self._basis[rows], centred[rows]
                for at_alpha, share in zip(predicted, shares, strict=True):
                    # Leaving a group out inflates its residuals by the inverse of (I - its leverage).
                    weighted = basis * np.sqrt(share)
                    leverage = weighted @ weighted.mT + 1 / len(targets)
                    residuals = np.linalg.solve(np.eye(size) - leverage, observed - at_alpha[rows])
                    at_alpha[rows] = observed - residuals
        return np.asarray(predicted + means)

    def _refitted(
        self, rows: IntArray, centred: FloatArray, projected: FloatArray, alphas: FloatArray
    ) -> FloatArray:
        """For a large group, one more decomposition costs less than a solve for each penalty."""
        roots, n_others = np.sqrt(self._variances), len(centred) - len(rows)
        left_out, observed = self._basis[rows] * roots, centred[rows]
        mean, target_mean = -left_out.sum(axis=0) / n_others, -observed.sum(axis=0) / n_others
        gram = np.diag(self._variances) - left_out.T @ left_out - n_others * np.outer(mean, mean)
        cross = roots[:, None] * projected - left_out.T @ observed - n_others * np.outer(mean, target_mean)
        variances, vectors = np.linalg.eigh(gram)
        shrunk = vectors.T @ cross / (np.maximum(variances, 0) + alphas[:, None])[..., None]
        return np.asarray(((left_out - mean) @ vectors) @ shrunk + target_mean)
