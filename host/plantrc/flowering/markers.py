"""Genetic markers: the table, and a ridge regression on it that predicts a line from its relatives."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.selection import list_names
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.flowering.tables import GENOTYPE, key_of, names_in, places_of
from plantrc.importers.records import Records
from plantrc.readout.documents import StoredFloat32

FEWEST_MARKED_LINES = 10

_MOST_COMPONENTS = 400
_PENALTIES = np.logspace(-3, 2, 16)  # as shares of the markers' total variance
_LEAST_SHARE_OF_MARKERS = 0.5
_CODE_SLACK = 0.4  # imputed dosages need not reach the ends


@dataclass(frozen=True, eq=False)
class Markers:
    """`codes` is (n_lines, n_markers), in any additive coding, NaN where missing."""

    source: str
    lines: tuple[str, ...]
    names: tuple[str, ...]
    codes: NDArray[np.float32]
    notices: tuple[str, ...] = ()

    def rows_of(self, lines: tuple[str, ...]) -> IntArray:
        """-1 for a line that is not here."""
        return places_of(lines, self.lines)

    @cached_property
    def means(self) -> NDArray[np.float32]:
        counts = np.maximum(np.isfinite(self.codes).sum(axis=0), 1)
        return np.asarray(np.nansum(self.codes, axis=0) / counts, np.float32)

    @cached_property
    def components(self) -> tuple[FloatArray, NDArray[np.float32]]:
        """Principal scores, (n_lines, n), and axes, (n, n_markers). They use no flowering time."""
        from sklearn.utils.extmath import randomized_svd

        centred = np.nan_to_num(self.codes - self.means)
        n_components = min(_MOST_COMPONENTS, *centred.shape)
        n_passes = 0 if n_components == min(centred.shape) else 2
        left, sizes, axes = randomized_svd(centred, n_components, n_iter=n_passes, random_state=0)
        return np.asarray(left * sizes, np.float64), axes


@dataclass(frozen=True, eq=False)
class MarkerEffects:
    """For lines that come after training: effects = (codes - means) @ weights + offsets."""

    names: tuple[str, ...]
    means: StoredFloat32  # (n_markers,)
    weights: StoredFloat32  # (n_markers, n_effects)
    offsets: StoredFloat32  # (n_effects,)
    lowest_code: float
    highest_code: float

    def __post_init__(self) -> None:
        n_markers, n_effects = len(self.names), self.offsets.size
        shapes = (self.means.shape, self.weights.shape, self.offsets.shape)
        if shapes != ((n_markers,), (n_markers, n_effects), (n_effects,)):
            raise ValueError("the arrays of its markers differ in shape")

    def predict(self, markers: Markers) -> FloatArray:
        found = places_of(self.names, markers.names)
        known = found >= 0
        if known.mean() < _LEAST_SHARE_OF_MARKERS:
            raise PlantrcError(
                f"{markers.source} has only {known.sum():,} of the model's {len(found):,} markers"
            )
        codes = markers.codes[:, found[known]]
        # -1/0/1 read as 0/1/2 would move every line by the sum of all the weights.
        if ((codes < self.lowest_code - _CODE_SLACK) | (codes > self.highest_code + _CODE_SLACK)).any():
            raise PlantrcError(
                f"{markers.source} codes markers from {np.nanmin(codes):g} to {np.nanmax(codes):g}, and the "
                f"model's went from {self.lowest_code:g} to {self.highest_code:g}; code them alike"
            )
        centred = np.nan_to_num(codes - self.means[known])
        return np.asarray(centred @ self.weights[known] + self.offsets, np.float64)


@dataclass(frozen=True)
class MarkerFit:
    """effects = scores @ weights + offsets. `left_out` is each training line's, from the others alone."""

    weights: FloatArray
    offsets: FloatArray
    left_out: FloatArray

    def predict(self, markers: Markers) -> FloatArray:
        return markers.components[0] @ self.weights + self.offsets

    def stored(self, markers: Markers) -> MarkerEffects:
        weights = markers.components[1].T @ self.weights.astype(np.float32)
        limits = float(np.nanmin(markers.codes)), float(np.nanmax(markers.codes))
        return MarkerEffects(markers.names, markers.means, weights, self.offsets.astype(np.float32), *limits)


def read_markers(records: Records) -> Markers:
    column = records.find(*GENOTYPE) or records.names[0]
    lines = names_in(records, column)
    rows: dict[str, int] = {}
    for row, line in enumerate(lines):
        if rows.setdefault(key_of(line), row) != row:
            raise records.error(row, column, "is listed twice; keep one row for each line")
    others = [name for name in records.names if name and name != column]
    names = [name for name in others if records.holds_numbers(name)]
    notices = list(records.notices)
    if len(names) < len(others):
        words = sorted(set(others) - set(names))
        notices.append(f"Not used from {records.source}, as they hold no numbers: {list_names(words)}.")
    if 2 * len(names) <= len(others):
        raise PlantrcError(
            f"{records.source} needs a row for each genotype, and markers coded -1/0/1 or 0/1/2"
        )
    codes = np.empty((len(names), len(lines)), np.float32)
    for values, name in zip(codes, names, strict=True):
        numbers = records.numbers(name)
        if (wrong := np.abs(numbers) > 8).any():
            problem = "is no allele count; code markers as -1/0/1 or 0/1/2, and leave missing ones empty"
            raise records.error(int(wrong.argmax()), name, problem)
        values[:] = numbers
    return Markers(records.source, tuple(lines), tuple(names), codes.T, tuple(notices))


def regress_on_markers(scores: FloatArray, effects: FloatArray, weights: FloatArray) -> MarkerFit:
    """Weighted ridge for `effects`, (n_lines, n_effects), with the penalty of least leave-one-out error."""
    shares = weights / weights.sum()
    centre, level, roots = shares @ scores, shares @ effects, np.sqrt(weights)[:, None]
    rows, targets = roots * (scores - centre), roots * (effects - level)
    spreads, axes = np.linalg.eigh(rows.T @ rows)
    rows = rows @ axes
    squares, products = rows**2, rows.T @ targets

    def attempt(penalty: float) -> tuple[FloatArray, FloatArray]:
        inverse = 1 / (spreads + penalty)
        slopes = inverse[:, None] * products
        return slopes, (targets - rows @ slopes) / (1 - shares - squares @ inverse)[:, None]

    total = max(spreads.sum() / weights.sum(), 1e-9)
    slopes, errors = min(map(attempt, total * _PENALTIES), key=lambda each: float((each[1] ** 2).sum()))
    return MarkerFit(axes @ slopes, level - centre @ axes @ slopes, effects - errors / roots)
