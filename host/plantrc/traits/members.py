"""The ridge heads that the set-ups and the ensemble are made of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.readout.documents import StoredFloat64
from plantrc.readout.dual import RowRidge, standard_scale
from plantrc.traits.features import Features

Side = Literal["colours", "cover", "climate"]

# The network's features are scaled to a total variance of 1, so these suit any backbone.
_ALPHAS = 10 ** np.arange(-4, 3.1, 0.5)
# The total variance that a side's columns may be given beside them.
_SIDE_VARIANCES: dict[Side | None, tuple[float, ...]] = {
    None: (0,),
    "colours": (1, 3),
    "cover": (3,),
    "climate": (0.03, 0.3, 3),
}
# With more rows than this, only the features' leading directions are kept, and time grows with the rows.
_MOST_EXACT_ROWS, _N_DIRECTIONS = 1200, 768


@dataclass(frozen=True)
class Design:
    """What a head sees: a backbone's class token and patch means, and perhaps more."""

    name: str
    backbone: int = 0
    spreads: bool = False
    side: Side | None = None


@dataclass(frozen=True)
class Inputs:
    features: Features
    climate: FloatArray | None = None  # (n_photos, 6), NaN where unknown

    def network(self, design: Design, rows: IntArray) -> NDArray[np.float32]:
        """Shape (n_rows, n_blocks, n_channels)."""
        statistics = self.features.statistics[design.backbone][rows, :, : 2 + design.spreads]
        return statistics.reshape(len(rows), -1, statistics.shape[-1])

    def side(self, design: Design, rows: IntArray, centre: tuple[float, ...]) -> FloatArray:
        if design.side == "climate":
            assert self.climate is not None
            # Traits often peak in a middling climate, so each variable comes with its square.
            return np.hstack([self.climate[rows] - centre, (self.climate[rows] - centre) ** 2])
        if design.side is None:
            return np.empty((len(rows), 0))
        shares = self.features.colours[rows].astype(np.float64)
        # Roots give rare colours a voice; plain shares add up to areas.
        return np.sqrt(shares) if design.side == "colours" else shares


@dataclass(frozen=True, eq=False)
class Member:
    design: Design
    weights: StoredFloat64  # for the network's columns, then the side's
    intercept: float
    alpha: float
    is_root: bool  # fitted to the target's square root
    centre: tuple[float, ...] = ()

    def predict(self, inputs: Inputs, rows: IntArray) -> FloatArray:
        network = inputs.network(self.design, rows).reshape(len(rows), -1)
        columns = np.hstack([network, inputs.side(self.design, rows, self.centre)])
        return _restored(columns @ self.weights + self.intercept, self.is_root)


def _restored(fitted: FloatArray, is_root: bool) -> FloatArray:
    return np.maximum(fitted, 0) ** 2 if is_root else fitted


class Fitter:
    """Fits heads to one set of training rows. Targets that share the rows share its decompositions."""

    def __init__(self, inputs: Inputs, rows: IntArray, groups: IntArray) -> None:
        self.rows, self._inputs, self._groups = rows, inputs, groups
        self._reduced: dict[tuple[int, bool], tuple[FloatArray, FloatArray, FloatArray | None]] = {}
        self._ridges: dict[tuple[int, bool, Side | None, float], RowRidge] = {}

    def fit(
        self, design: Design, targets: FloatArray, truths: FloatArray, may_root: bool
    ) -> tuple[Member, FloatArray]:
        """The head whose predictions for left-out groups come nearest to `truths`, and those predictions.

        Shares and masses are skewed and cannot be negative. With `may_root`, their root is tried as well.
        """
        climate = self._inputs.climate
        centre: tuple[float, ...] = ()
        if design.side == "climate" and climate is not None:
            centre = tuple(climate[self.rows].mean(axis=0).tolist())
        scales = np.column_stack([targets, np.sqrt(np.maximum(targets, 0))] if may_root else [targets])
        trials = []
        for variance in _SIDE_VARIANCES[design.side]:
            ridge = self._ridge(design, variance, centre)
            held_out = ridge.held_out(scales, self._groups, _ALPHAS)
            for scale in range(scales.shape[1]):
                predicted = _restored(held_out[..., scale], bool(scale))
                # A squared estimate of the root falls short on average, so it is scaled back to the mean.
                gains = np.ones(len(predicted))
                if scale:
                    np.divide(truths.sum(), predicted.sum(axis=1), out=gains, where=predicted.any(axis=1))
                predicted = predicted * gains[:, None]
                errors = ((predicted - truths) ** 2).sum(axis=1)
                best = int(errors.argmin())
                trials.append((errors[best], ridge, scale, best, gains[best], predicted[best]))
        _, ridge, scale, best, gain, validation = min(trials, key=lambda trial: trial[0])
        linear = ridge.fit(scales[:, [scale]] * np.sqrt(gain), _ALPHAS[[best]])
        columns, divisors, directions = self._network(design)
        own, side = np.split(linear.weights[:, 0], [columns.shape[1]])
        weights = np.concatenate([(own if directions is None else directions @ own) / divisors, side])
        member = Member(
            design, weights, float(linear.intercepts[0]), float(_ALPHAS[best]), bool(scale), centre
        )
        return member, validation

    def _ridge(self, design: Design, variance: float, centre: tuple[float, ...]) -> RowRidge:
        key = design.backbone, design.spreads, design.side, variance
        if key not in self._ridges:
            columns, side = self._network(design)[0], self._inputs.side(design, self.rows, centre)
            scale = standard_scale(side) if design.side == "climate" else np.ones(side.shape[1])
            scale *= np.sqrt(((side / scale).var(axis=0).sum() or 1) / (variance or 1))
            self._ridges[key] = RowRidge(
                np.hstack([columns, side]), np.append(np.ones(columns.shape[1]), scale)
            )
        return self._ridges[key]

    def _network(self, design: Design) -> tuple[FloatArray, FloatArray, FloatArray | None]:
        """Its columns, what the features were divided by, and the directions that they were reduced to.

        Each block gets the same variance. Scaling channels one by one would blow up the nearly dead ones.
        """
        key = design.backbone, design.spreads
        if key not in self._reduced:
            blocks = self._inputs.network(design, self.rows)
            variances = blocks.var(axis=0, dtype=np.float64).sum(axis=1) * blocks.shape[1]
            divisors = np.repeat(np.sqrt(np.where(variances > 0, variances, 1)), blocks.shape[2])
            columns = blocks.reshape(len(blocks), -1) / divisors
            is_large = len(columns) > _MOST_EXACT_ROWS and columns.shape[1] > _N_DIRECTIONS
            directions = _leading_directions(columns) if is_large else None
            self._reduced[key] = columns if directions is None else columns @ directions, divisors, directions
        return self._reduced[key]


def _leading_directions(columns: FloatArray) -> FloatArray:
    """Nearly the first principal axes."""
    from sklearn.utils.extmath import randomized_range_finder

    centred = (columns - columns.mean(axis=0)).astype(np.float32)
    directions = randomized_range_finder(
        centred.T, size=_N_DIRECTIONS, n_iter=1, power_iteration_normalizer="LU", random_state=0
    )
    return np.asarray(directions, np.float64)
