"""Readouts of the filters' signals: linear terms, Gaussian bumps and trees, added up."""

from dataclasses import dataclass, replace

import numpy as np

from plantrc.dataset.table import FloatArray
from plantrc.readout.documents import StoredFloat64
from plantrc.readout.filters import FilterBank, decay
from plantrc.readout.trees import Forest

MOST_CENTRES = 4096
# The name of the plain readout among the members of a blend.
LINEAR = "linear"


def gaussian_bumps(rows: FloatArray, centres: FloatArray) -> FloatArray:
    """exp(-|row - centre|²), shape (n_rows, n_centres)."""
    # -|a - b|² = 2ab - |a|² - |b|², as one product.
    left = np.column_stack([rows, np.einsum("ij,ij->i", rows, rows), np.ones(len(rows))])
    right = np.column_stack([2 * centres, -np.ones(len(centres)), -np.einsum("ij,ij->i", centres, centres)])
    return decay(left @ right.T)


@dataclass(frozen=True, eq=False)
class View:
    """features = signals @ projection + offset. `projection` has shape (n_signals, n_features)."""

    projection: StoredFloat64
    offset: StoredFloat64

    def __post_init__(self) -> None:
        if self.projection.ndim != 2 or self.offset.shape != self.projection.shape[1:]:
            raise ValueError("its projection and offset do not fit each other")

    def of(self, signals: FloatArray) -> FloatArray:
        return signals @ self.projection + self.offset


@dataclass(frozen=True, eq=False)
class Kernel:
    """A Gaussian bump of unit width around each of `centres`, shape (n_centres, n_features)."""

    view: View
    centres: StoredFloat64

    def __post_init__(self) -> None:
        if self.centres.shape[1:] != self.view.offset.shape or len(self.centres) > MOST_CENTRES:
            raise ValueError("its centres do not fit its view")

    def bumps(self, features: FloatArray) -> FloatArray:
        """Shape (n_rows, n_features) gives (n_rows, n_centres)."""
        return gaussian_bumps(features, self.centres)


@dataclass(frozen=True, eq=False)
class Blend:
    """One target's estimate, less the share of the plain readout, which is `shares[LINEAR]`.

    `shares` has each member's part, which the weights and the forest already include. The whole estimate
    is kept between `floor` and `ceiling`, where the target has such bounds.
    """

    shares: dict[str, float]
    intercept: float
    signal_weights: StoredFloat64
    bump_weights: dict[str, StoredFloat64]
    forest: Forest | None = None
    floor: float | None = None
    ceiling: float | None = None

    @property
    def linear_share(self) -> float:
        return self.shares.get(LINEAR, 0.0)

    def scaled(self, factor: float) -> "Blend":
        return replace(
            self,
            intercept=factor * self.intercept,
            signal_weights=factor * self.signal_weights,
            bump_weights={name: factor * weights for name, weights in self.bump_weights.items()},
            forest=self.forest and self.forest.scaled(factor),
        )

    def bounded(self, estimates: FloatArray) -> FloatArray:
        floor = -np.inf if self.floor is None else self.floor
        return np.clip(estimates, floor, np.inf if self.ceiling is None else self.ceiling)


@dataclass(frozen=True, eq=False)
class Features:
    """What the blends of a model's targets share.

    Filters take every row, but the blends are computed for the first row of each `refresh_us` and held
    for the rest; with 0, for every row.
    """

    filters: FilterBank
    kernels: dict[str, Kernel]
    tree_view: View | None
    refresh_us: int = 0

    def __post_init__(self) -> None:
        views = [kernel.view for kernel in self.kernels.values()] + [self.tree_view]
        if any(view and len(view.projection) != self.filters.n_signals for view in views):
            raise ValueError("a view does not fit the filters")
        if not 0 <= self.refresh_us < 2**63:
            raise ValueError("its refresh_us is out of range")

    def fits(self, blend: Blend) -> bool:
        return (
            blend.signal_weights.shape == (self.filters.n_signals,)
            and all(
                name in self.kernels and weights.shape == self.kernels[name].centres.shape[:1]
                for name, weights in blend.bump_weights.items()
            )
            and (
                blend.forest is None
                or (self.tree_view is not None and blend.forest.n_features == len(self.tree_view.offset))
            )
        )

    def apply(self, blends: list[Blend], signals: FloatArray) -> FloatArray:
        """Signals of shape (n_rows, n_signals) give (n_blends, n_rows)."""
        bumps = {name: kernel.bumps(kernel.view.of(signals)) for name, kernel in self.kernels.items()}
        tree_features = self.tree_view.of(signals) if self.tree_view else signals
        estimates = np.empty((len(blends), len(signals)))
        for estimate, blend in zip(estimates, blends, strict=True):
            estimate[:] = blend.intercept + signals @ blend.signal_weights
            for name, weights in blend.bump_weights.items():
                estimate += bumps[name] @ weights
            if blend.forest is not None:
                estimate += blend.forest.predict(tree_features)
        return estimates
