"""Ridge on the products of rows, with stretches of rows left out, and with the clock beside the state.

With K the products of the standardised rows, the dual coefficients are P @ targets, where P is the inverse
of (K + alpha) less its part along the intercepts. Leaving out the rows S gives them the residuals
solve(P[S, S], (P @ targets)[S]), so one eigendecomposition of K serves every fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray

# A penalty this many times smaller than every eigenvalue fits as any still smaller one does.
_NEGLIGIBLE_RATIO = 100
# With fewer columns than this share of the rows, only the space that they span is decomposed.
_THIN_SHARE = 0.6


@dataclass(frozen=True)
class Beside:
    """Further columns, (n_rows, n_columns). The first `n_free` have no penalty; the others have the state's.

    A model takes the state and as many of the first columns as its entry in `widths` says.
    """

    columns: FloatArray
    n_free: int
    widths: tuple[int, ...]

    @classmethod
    def intercept(cls, n_rows: int) -> "Beside":
        return cls(np.ones((n_rows, 1)), 1, (1,))

    @classmethod
    def clock_and_inputs(cls, bins: IntArray, inputs: FloatArray) -> "Beside":
        """The models: one intercept, one for each bin, and those with any standardised `inputs`."""
        later_bins = bins[:, None] == np.unique(bins)[1:]
        columns = np.hstack([np.ones((len(bins), 1)), later_bins, inputs])
        n_free = 1 + later_bins.shape[1]
        return cls(columns, n_free, (1, n_free, columns.shape[1]) if inputs.size else (1, n_free))


class KernelRidge:
    def __init__(self, standardised: FloatArray, beside: Beside) -> None:
        """`standardised` has shape (n_rows, n_features)."""
        n_rows, n_features = standardised.shape
        self._beside = beside
        self._is_thin = n_features + beside.columns.shape[1] < _THIN_SHARE * n_rows
        if self._is_thin:
            span, coordinates = np.linalg.qr(np.hstack([standardised, beside.columns]))
            standardised = coordinates[:, :n_features]
        variances, vectors = np.linalg.eigh(standardised @ standardised.T)
        self._variances = np.maximum(variances, 0)
        self._vectors = span @ vectors if self._is_thin else vectors

    def distinct(self, alphas: FloatArray) -> FloatArray:
        """The rising `alphas`, less those too small to differ from the next. Centring leaves one zero."""
        lowest = 0 if self._is_thin else self._variances[1]
        return alphas[min(int(np.searchsorted(alphas, lowest / _NEGLIGIBLE_RATIO)), len(alphas) - 1) :]

    def residuals(
        self, targets: FloatArray, edges: Sequence[int], alphas: FloatArray, n_models: int | None = None
    ) -> FloatArray:
        """Measured less predicted, with each stretch between `edges` left out in turn.

        The shape is (n_models, n_alphas, n_rows, n_targets), for all the models or the first few.
        Penalties must be above zero.
        """
        widths, vectors = self._beside.widths[:n_models], self._vectors
        centred, stretches = targets - targets.mean(axis=0), list(starmap(slice, pairwise(edges)))
        columns, rotated = vectors.T @ self._beside.columns[:, : widths[-1]], vectors.T @ centred
        penalty_rows = np.eye(widths[-1])[self._beside.n_free :]
        # Outside the span K is zero, and so P is one over the penalty.
        outside = centred - vectors @ rotated if self._is_thin else np.zeros_like(centred)
        beyond = [_complement(vectors[rows]) if self._is_thin else 0.0 for rows in stretches]
        residuals = np.empty((len(widths), len(alphas), *targets.shape))
        for place, alpha in enumerate(alphas):
            roots = 1 / np.sqrt(self._variances + alpha)
            whitened = roots[:, None] * rotated
            # The first columns of a QR decomposition are that of the first columns, so models share it.
            basis = np.linalg.qr(np.vstack([roots[:, None] * columns, penalty_rows]))[0][: len(roots)]
            along = basis.T @ whitened
            for rows, projection in zip(stretches, beyond, strict=True):
                whitening = vectors[rows] * roots
                inverse = whitening @ whitening.T + projection / alpha
                left = whitening @ whitened + outside[rows] / alpha
                for model, (first, width) in enumerate(pairwise((0, *widths))):
                    added = whitening @ basis[:, first:width]
                    inverse -= added @ added.T
                    left -= added @ along[first:width]
                    residuals[model, place, rows] = np.linalg.solve(inverse, left)
        return residuals


def _complement(vectors: FloatArray) -> FloatArray:
    """For some rows of orthonormal columns, their block of the projection onto all that is outside these."""
    return np.asarray(np.eye(len(vectors)) - vectors @ vectors.T)
