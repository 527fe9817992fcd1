"""Counts, sums and cross-products: all that ridge regression needs to know about a set of rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import BoolArray, FloatArray, IntArray

_ROWS_IN_A_SLAB = 256
# Forming all the unions at once costs the square of the sets, which for a few is still the least.
_MOST_SETS_JOINED_AT_ONCE = 24


@dataclass(frozen=True)
class Moments:
    """The moments of one set of rows or, with leading axes, of a batch of sets.

    Sums and products are taken about `origin`, which is the set's mean as nearly as a float can hold it.
    So a clip that reads 200 ± 0.1 loses no digits, and what the origin lacks is still in the sums.
    Counts and sums are kept for each bin of the time of day.
    """

    origin: FloatArray  # (..., n_columns)
    bin_counts: FloatArray  # (..., n_bins)
    bin_sums: FloatArray  # (..., n_bins, n_columns)
    products: FloatArray  # (..., n_columns, n_columns)
    minimum: FloatArray  # (..., n_columns)
    maximum: FloatArray  # (..., n_columns)

    @classmethod
    def of_rows(
        cls, columns: Sequence[FloatArray], run_starts: IntArray, run_bins: IntArray, n_bins: int
    ) -> "Moments":
        """`columns` each have shape (n_rows,); the rows from `run_starts[i]` on fall in `run_bins[i]`."""
        values = np.array(columns)
        minimum, maximum, origin = values.min(axis=1), values.max(axis=1), values.mean(axis=1)
        values -= origin[:, None]
        bin_counts = np.bincount(run_bins, np.diff(run_starts, append=values.shape[1]), n_bins)
        bin_sums = np.zeros((n_bins, len(values)))
        np.add.at(bin_sums, run_bins, np.add.reduceat(values, run_starts, axis=1).T)
        return cls(origin, bin_counts.astype(np.float64), bin_sums, _products(values), minimum, maximum)

    @classmethod
    def of(cls, columns: Sequence[FloatArray]) -> "Moments":
        """Of rows that have no time of day."""
        first = np.zeros(1, np.int64)
        return cls.of_rows(columns, first, first, 1)

    @classmethod
    def stack(cls, sets: Sequence["Moments"]) -> "Moments":
        return cls(*map(np.array, zip(*(moments._arrays for moments in sets), strict=True)))

    @classmethod
    def concatenate(cls, batches: Sequence["Moments"]) -> "Moments":
        return cls(*map(np.concatenate, zip(*(moments._arrays for moments in batches), strict=True)))

    @property
    def _arrays(self) -> tuple[FloatArray, ...]:
        return self.origin, self.bin_counts, self.bin_sums, self.products, self.minimum, self.maximum

    def __len__(self) -> int:
        return len(self.origin)

    def __getitem__(self, sets: Any) -> "Moments":
        return Moments(*(array[sets] for array in self._arrays))

    @cached_property
    def count(self) -> FloatArray:
        """Shape (...)."""
        return np.asarray(self.bin_counts.sum(axis=-1))

    @cached_property
    def _sums(self) -> FloatArray:
        """Shape (..., n_columns). A product is several times as fast as a sum along this axis."""
        return np.asarray(np.ones(self.bin_sums.shape[-2]) @ self.bin_sums)

    @property
    def offset(self) -> FloatArray:
        """The mean less the origin, shape (..., n_columns)."""
        return np.asarray(self._sums / np.maximum(self.count, 1)[..., None])

    @property
    def bin_offsets(self) -> FloatArray:
        """Each bin's mean less the origin, (..., n_bins, n_columns); an empty bin has the overall mean."""
        counts = self.bin_counts[..., None]
        offsets = self.bin_sums / np.maximum(counts, 1)
        return offsets if counts.all() else np.where(counts > 0, offsets, self.offset[..., None, :])

    @property
    def variance(self) -> FloatArray:
        """The population variance, shape (..., n_columns)."""
        mean_squares = np.diagonal(self.products, axis1=-2, axis2=-1) / np.maximum(self.count, 1)[..., None]
        return np.where(self.maximum > self.minimum, np.maximum(mean_squares - self.offset**2, 0), 0)

    def columns(self, indices: Sequence[int]) -> "Moments":
        kept = np.array(indices, dtype=np.intp)
        return Moments(
            self.origin[..., kept],
            self.bin_counts,
            self.bin_sums[..., kept],
            self.products[..., kept[:, None], kept],
            self.minimum[..., kept],
            self.maximum[..., kept],
        )

    def column_sets(self, kept: IntArray) -> "Moments":
        """`columns` for each row of `kept`, (n_choices, n_kept), along a new last axis of the batch."""
        sums = np.moveaxis(self.bin_sums[..., kept], -2, -3)
        return Moments(
            self.origin[..., kept],
            np.broadcast_to(self.bin_counts[..., None, :], sums.shape[:-1]),
            sums,
            self.products[..., kept[:, :, None], kept[:, None, :]],
            self.minimum[..., kept],
            self.maximum[..., kept],
        )

    def without_clock(self) -> "Moments":
        """The same rows in a single bin."""
        sums = self._sums[..., None, :]
        return Moments(self.origin, self.count[..., None], sums, self.products, self.minimum, self.maximum)

    def products_about(self, centres: FloatArray) -> FloatArray:
        """Cross-products once each row has lost its bin's centre, which is given relative to the origin.

        `centres` has shape (..., n_bins, n_columns) and the result (..., n_columns, n_columns).
        """
        half = (self.bin_sums - 0.5 * self.bin_counts[..., None] * centres).mT @ centres
        return np.asarray(self.products - half - half.mT)

    def total(self) -> "Moments":
        """The union of the sets along the first axis."""
        return self.unions(np.ones(len(self), bool))

    def unions(self, members: BoolArray) -> "Moments":
        """Unions of the sets along the first axis: Chan's pairwise formula, for any number of sets.

        `members`, shape (..., n_sets), says which each one takes. The others leave no rounding error in it.
        """
        weights = members.astype(np.float64)

        def summed(array: FloatArray) -> FloatArray:
            flat = array.reshape(len(self), math.prod(array.shape[1:]))
            return np.asarray(weights @ flat).reshape(*members.shape[:-1], *array.shape[1:])

        def by_set(array: NDArray[Any]) -> NDArray[Any]:
            """From (n_sets, ..., n) to (..., n_sets, n)."""
            return array.transpose(*range(1, array.ndim - 1), 0, -1)

        counts = self.count[..., None]
        origin = summed(counts * self.origin) / np.maximum(summed(counts), 1)
        is_member = members.reshape(*members.shape[:-1], *[1] * (counts.ndim - 2), len(self), 1)
        shifts = np.where(is_member, origin[..., None, :] - by_set(self.origin), 0)
        half = (by_set(self._sums) - 0.5 * by_set(counts) * shifts).mT @ shifts
        return Moments(
            origin,
            summed(self.bin_counts),
            summed(self.bin_sums) - by_set(self.bin_counts).mT @ shifts,
            summed(self.products) - half - half.mT,
            np.where(is_member, by_set(self.minimum), np.inf).min(axis=-2, initial=np.inf),
            np.where(is_member, by_set(self.maximum), -np.inf).max(axis=-2, initial=-np.inf),
        )

    def merged(self, other: "Moments") -> "Moments":
        return Moments.stack([self, other]).total()

    def pooled(self, keys: NDArray[np.integer[Any]]) -> "Moments":
        """One set for each distinct key, in rising order; `keys` has shape (n_sets,) and is not empty."""
        if len(self) <= _MOST_SETS_JOINED_AT_ONCE:
            return self.unions(keys == np.array(sorted(set(keys.tolist())))[:, None])
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=keys.min() - 1))
        sizes = np.diff(firsts, append=len(keys))
        if sizes.max() == 1:
            return self[order]
        places = np.arange(sizes.max())[:, None]
        members = order[np.minimum(firsts + places, len(keys) - 1)]
        return self._then_empty()[np.where(places < sizes, members, -1)].total()

    def all_but_each(self) -> "Moments":
        """For each set along the first axis, the union of the others.

        Subtracting it from the total would leave its rounding errors behind, and after one gross glitch
        those can be larger than the signal.
        """
        if len(self) <= _MOST_SETS_JOINED_AT_ONCE:
            return self.unions(~np.eye(len(self), dtype=bool))
        # The others are its partner and the other pairs.
        padded, sets = self._then_empty(), np.arange(len(self))
        pairs = padded[sets[::2]].merged(padded[sets[::2] + 1])
        return pairs.all_but_each()[sets // 2].merged(padded[sets ^ 1])

    def _then_empty(self) -> "Moments":
        """These sets and, last, one with no rows, to pad with."""
        return Moments.concatenate([self, self[:0].total()[None]])


def scale_of(variance: FloatArray, mean: FloatArray, count: FloatArray | int) -> FloatArray:
    """The standard deviation; 1 for a column that is constant by StandardScaler's criterion."""
    rounding = count * np.finfo(np.float64).eps * mean
    return np.sqrt(np.where(variance > rounding**2, variance, 1))


def _products(values: FloatArray) -> FloatArray:
    """`values @ values.T`, in slabs too small for BLAS to share among threads.

    On so thin a matrix its threads mostly wait for each other, and on a busy machine for far longer.
    """
    n_whole = values.shape[1] - values.shape[1] % _ROWS_IN_A_SLAB
    slabs = values[:, :n_whole].reshape(len(values), -1, _ROWS_IN_A_SLAB).swapaxes(0, 1)
    rest = values[:, n_whole:]
    return np.asarray((slabs @ slabs.mT).sum(axis=0) + rest @ rest.T)
