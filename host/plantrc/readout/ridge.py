"""Ridge regression on moments, for batches of training sets, penalties and targets at once.

The first `n_features` columns of the moments are the features and the rest are the targets. Each bin of the
moments has an intercept of its own: one bin gives ordinary ridge, and many put the clock into the model.
The objective is that of scikit-learn's StandardScaler and Ridge:

    sum((target - intercept - standardised_features @ w) ** 2) + alpha * sum(w ** 2)
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.readout.model import Readout
from plantrc.readout.moments import Moments, scale_of

# Half decades, up to where even millions of rows give weights near zero.
ALPHAS = np.array([float(f"{10 ** (half / 2):.3g}") for half in range(-8, 19)])
ALPHA_WITHOUT_FOLDS = 1.0
_MOST_FOLDS = 10
# A direction with less variance than this, among features of variance 1, is rounding error.
_NULL_VARIANCE = 1e-13


@dataclass(frozen=True)
class Fit:
    """`weights`, in the columns' own units, has shape (..., n_features, n_alphas, n_targets)."""

    train: Moments
    weights: FloatArray

    def squared_errors(self, test: Moments) -> FloatArray:
        """The sum over the test rows, shape (..., n_alphas, n_targets)."""
        n_features = self.weights.shape[-3]
        products = test.products_about(self._centres(test))
        gram, cross = products[..., :n_features, :n_features], products[..., :n_features, None, n_features:]
        squares = np.diagonal(products, axis1=-2, axis2=-1)[..., None, n_features:]
        explained = np.einsum("...fat,...fat->...at", self.weights, 2 * cross - _times(gram, self.weights))
        return np.asarray(np.maximum(squares - explained, 0))

    def mean_errors(self, test: Moments) -> FloatArray:
        """Measured less predicted, for each bin of the test rows, (..., n_alphas, n_bins, n_targets)."""
        n_features = self.weights.shape[-3]
        deviations = test.bin_offsets - self._centres(test)
        errors = deviations[..., None, n_features:] - _times(deviations[..., :n_features], self.weights)
        return np.asarray(errors.swapaxes(-3, -2))

    def readout(self, target: int, alpha: float) -> Readout:
        """One target's readout, from a fit of one training set, without the clock, at one penalty."""
        n_features = self.weights.shape[-3]
        train, weights = self.train, self.weights[:, 0, target]
        at_origin = train.offset[n_features + target] - weights @ train.offset[:n_features]
        return Readout(
            alpha=alpha,
            intercept=float(train.origin[n_features + target] + at_origin),
            weights=tuple(weights.tolist()),
            state_mean=tuple(train.origin[:n_features].tolist()),
            state_min=tuple(train.minimum[:n_features].tolist()),
            state_max=tuple(train.maximum[:n_features].tolist()),
        )

    def _centres(self, test: Moments) -> FloatArray:
        """The training mean of each bin, or of the nearest with rows, relative to the origin of `test`."""
        offsets, is_filled = self.train.bin_offsets, self.train.bin_counts > 0
        if ((test.bin_counts > 0) & ~is_filled).any():
            offsets = np.take_along_axis(offsets, nearest_filled(is_filled)[..., None], axis=-2)
        return (self.train.origin - test.origin)[..., None, :] + offsets


def _times(matrix: FloatArray, weights: FloatArray) -> FloatArray:
    """`matrix` times weights of shape (..., n_features, n_alphas, n_targets), in one product for all."""
    *batch, n_alphas, n_targets = weights.shape
    product = matrix @ weights.reshape(*batch, n_alphas * n_targets)
    return product.reshape(*product.shape[:-1], n_alphas, n_targets)


def nearest_filled(is_filled: NDArray[np.bool_]) -> IntArray:
    """For each bin along the last axis, which goes round the clock, the nearest that is filled."""
    n_bins = is_filled.shape[-1]
    places, filled = np.arange(-n_bins, 2 * n_bins), np.tile(is_filled, 3)
    before = np.maximum.accumulate(np.where(filled, places, -n_bins), axis=-1)
    after = np.minimum.accumulate(np.where(filled, places, 2 * n_bins)[..., ::-1], axis=-1)[..., ::-1]
    nearest: IntArray = np.where(places - before <= after - places, before, after)
    return np.asarray(nearest[..., n_bins : 2 * n_bins] % n_bins)


def fit(train: Moments, n_features: int, alphas: FloatArray) -> Fit:
    """`alphas` broadcasts to (..., n_alphas, n_targets). A singular system gets its smallest solution."""
    scale = scale_of(train.variance, train.origin, train.count[..., None])[..., :n_features, None]
    products = train.products_about(train.bin_offsets)[..., :n_features, :] / scale
    eigenvalues, vectors = np.linalg.eigh(products[..., :n_features] / scale.mT)
    is_null = eigenvalues <= _NULL_VARIANCE * n_features * train.count[..., None]
    eigenvalues = np.where(is_null, np.inf, eigenvalues)
    projected = (vectors.mT @ products[..., n_features:])[..., None, :]
    shrunk = projected / (eigenvalues[..., None, None] + alphas[..., None, :, :])
    return Fit(train, _times(vectors / scale, shrunk))


def group_into_folds(n_blocks: int) -> IntArray:
    """A fold for each block. Many blocks share folds with their neighbours, which bounds the work."""
    return np.arange(n_blocks) * min(n_blocks, _MOST_FOLDS) // n_blocks


def best_alphas(trains: Moments, tests: Moments, n_features: int) -> FloatArray:
    """The penalties, shape (..., n_targets), with the least error over the pairs on the first axis."""
    errors = fit(trains, n_features, ALPHAS[:, None]).squared_errors(tests).sum(axis=0)
    return np.asarray(ALPHAS[errors.argmin(axis=-2)])


def fit_without_each(blocks: Moments, n_features: int, alpha: float | None = None) -> Fit:
    """For each of at least 3 blocks, a fit to the others, whose penalty is also chosen without it."""
    alphas = np.full((len(blocks), 1), alpha or 0.0)
    if alpha is None and n_features:
        fold_of_block = group_into_folds(len(blocks))
        alphas = _alphas_without_each(blocks.pooled(fold_of_block), n_features)[fold_of_block]
    return fit(blocks.all_but_each(), n_features, alphas[:, None, :])


def _alphas_without_each(folds: Moments, n_features: int) -> FloatArray:
    """For each fold, the best penalties when each other fold is left out too; shape (n_folds, n_targets).

    The fit without two folds is tested on each of them, to choose for the other.
    """
    pairs = np.array(np.triu_indices(len(folds), 1))
    trains = folds.unions((pairs[..., None] != np.arange(len(folds))).all(axis=0))
    without_pairs = fit(trains, n_features, ALPHAS[:, None])
    errors = np.zeros((len(folds), *without_pairs.weights.shape[-2:]))
    for chosen_for, tested in (pairs, pairs[::-1]):
        np.add.at(errors, chosen_for, without_pairs.squared_errors(folds[tested]))
    return np.asarray(ALPHAS[errors.argmin(axis=1)])
