"""Information processing capacity (Dambre et al. 2012): which functions of past inputs a state holds.

The functions are products of polynomials of delayed inputs. They are uncorrelated only if the inputs are
independent; otherwise one remembered input would be counted at many delays.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from plantrc.dataset.table import FloatArray, IntArray, is_present
from plantrc.errors import PlantrcError

MOST_SAMPLES = 20_000
FEWEST_SAMPLES = 200
_SAMPLES_PER_CHANNEL = 10
_LONGEST_LINEAR_DELAY = 100
# The longest delay at degrees 2 to 5: the functions multiply with each, and their capacity fades.
_LONGEST_DELAYS = (19, 9, 4, 3)
_SHARE_SPENT_ON_HISTORY = 0.25
_N_SURROGATES = 3
_SURROGATE_MARGIN = 1.5
_ROWS_IN_A_SLAB = 2048
_LAGS_TESTED = 20
_HARMLESS_CORRELATION = 0.05

# The delay of each factor: (0, 0, 3) is the second polynomial of the present input times that 3 steps ago.
Term = tuple[int, ...]


@dataclass(frozen=True)
class Capacity:
    """`terms` has each function whose capacity is above `threshold`. They sum to at most `rank`."""

    terms: dict[Term, float]
    threshold: float
    rank: int

    @property
    def memory(self) -> float:
        """The linear memory capacity, counting the present input as delay 0."""
        return math.fsum(share for term, share in self.terms.items() if len(term) == 1)

    @property
    def total(self) -> float:
        return math.fsum(self.terms.values())

    def by_degree_and_delay(self) -> dict[tuple[int, int], float]:
        """A function counts at the longest of its delays."""
        sums: dict[tuple[int, int], float] = {}
        for term, share in self.terms.items():
            sums[len(term), term[-1]] = sums.get((len(term), term[-1]), 0) + share
        return dict(sorted(sums.items()))


def serial_correlation(inputs: FloatArray) -> float:
    """The strongest correlation of an input with its own recent past; 0 if it is chance or harmless."""
    seen = is_present(inputs)
    if seen.sum() < 2 or not np.ptp(inputs[seen]):
        return 1.0
    centred = np.where(seen, inputs - inputs[seen].mean(), 0)
    lags = range(1, min(_LAGS_TESTED, len(inputs) - 1) + 1)
    strongest = float(max(abs(centred[lag:] @ centred[:-lag]) for lag in lags) / (centred @ centred))
    return strongest if strongest > max(_HARMLESS_CORRELATION, 4 / math.sqrt(seen.sum())) else 0.0


def information_capacity(state: ArrayLike, inputs: ArrayLike) -> Capacity:
    """`state` has shape (n_steps, n_channels) and `inputs` (n_steps,). No delay crosses a NaN input."""
    x, u = np.asarray(state, np.float64), np.asarray(inputs, np.float64)
    if x.ndim != 2 or u.shape != x.shape[:1]:
        raise PlantrcError(
            "capacity needs a state of shape (n_steps, n_channels), and an input for each step"
        )
    x, u = x[:MOST_SAMPLES], u[:MOST_SAMPLES]
    if correlation := serial_correlation(u):
        raise PlantrcError(f"the input is correlated with its own past (r = {correlation:.2f})")
    steps, seen = np.arange(len(u)), is_present(u)
    age = steps - np.maximum.accumulate(np.where(seen, -1, steps)) - 1
    longest = min(
        max(_LONGEST_LINEAR_DELAY, 3 * x.shape[1]),
        len(u) // 10,
        int(np.quantile(age[seen], _SHARE_SPENT_ON_HISTORY)),
    )
    rows = np.flatnonzero((age >= longest) & is_present(x).all(axis=1))
    if len(rows) < (fewest := max(FEWEST_SAMPLES, _SAMPLES_PER_CHANNEL * x.shape[1])):
        raise PlantrcError(f"it takes {fewest:,} steps of independent input, and there are {len(rows):,}")

    basis, polynomials = _orthonormal(x[rows]), _polynomials(u)
    terms = [
        term
        for degree, reach in enumerate((longest, *_LONGEST_DELAYS), 1)
        for term in combinations_with_replacement(range(min(reach, longest) + 1), degree)
        if max(Counter(term).values()) <= len(polynomials)
    ]
    shares, threshold = _shares_and_threshold(basis, polynomials, rows, terms)
    kept = [term for term, share in zip(terms, shares, strict=True) if share > threshold]
    found = dict(zip(kept, _separate_shares(basis, polynomials, rows, kept), strict=True))
    above = {term: share for term, share in found.items() if share > 0}
    return Capacity(above, threshold, basis.shape[1])


def _orthonormal(state: FloatArray) -> FloatArray:
    """A basis of all that a linear readout can make of the centred state, shape (n_rows, rank)."""
    centred = (state - state.mean(axis=0))[:, np.ptp(state, axis=0) > 0]
    vectors, sizes, _ = np.linalg.svd(centred / np.abs(centred).max(axis=0), full_matrices=False)
    return np.asarray(vectors[:, sizes > 1e-10 * sizes.max(initial=0)])


def _polynomials(inputs: FloatArray) -> FloatArray:
    """Degrees 1 and up, uncorrelated under the inputs' own distribution; shape (n_degrees, n_steps)."""
    seen = is_present(inputs)
    standard = (inputs[seen] - inputs[seen].mean()) / inputs[seen].std()
    n_degrees = min(1 + len(_LONGEST_DELAYS), len(np.unique(standard)) - 1)
    vectors = np.linalg.qr(np.vander(standard, n_degrees + 1, increasing=True)).Q
    polynomials = np.full((n_degrees, len(inputs)), np.nan)
    polynomials[:, seen] = vectors[:, 1:].T * math.sqrt(len(standard))
    return polynomials


def _slabs(
    polynomials: FloatArray, rows: IntArray, terms: Sequence[Term]
) -> Iterator[tuple[slice, FloatArray]]:
    """The functions' values, shape (n_terms, n_rows), a slab of the rows at a time."""
    factors = [list(Counter(term).items()) for term in terms]
    for start in range(0, len(rows), _ROWS_IN_A_SLAB):
        slab = slice(start, start + _ROWS_IN_A_SLAB)
        needed = {factor for term in factors for factor in term}
        delayed = {(delay, degree): polynomials[degree - 1, rows[slab] - delay] for delay, degree in needed}
        values = np.ones((len(terms), len(rows[slab])))
        for product, term in zip(values, factors, strict=True):
            for factor in term:
                product *= delayed[factor]
        yield slab, values


def _shares_and_threshold(
    basis: FloatArray, polynomials: FloatArray, rows: IntArray, terms: Sequence[Term]
) -> tuple[FloatArray, float]:
    """A surrogate is the state shifted far in time: it has the same statistics, and knows nothing."""
    shifts = np.arange(_N_SURROGATES + 1) * len(rows) // (_N_SURROGATES + 1)
    cross = np.zeros((len(shifts), len(terms), basis.shape[1]))
    sums, squares = np.zeros((2, len(terms)))
    for slab, values in _slabs(polynomials, rows, terms):
        cross += values @ basis[np.arange(len(rows))[slab] - shifts[:, None]]
        sums += values.sum(axis=1)
        squares += np.einsum("ij,ij->i", values, values)
    shares = (cross**2).sum(axis=-1) / np.maximum(squares - sums**2 / len(rows), 1e-9)
    return shares[0], _SURROGATE_MARGIN * float(shares[1:].max())


def _separate_shares(
    basis: FloatArray, polynomials: FloatArray, rows: IntArray, terms: Sequence[Term]
) -> list[float]:
    """Each function's capacity beyond those before it, less what a fit finds by chance.

    In a finite record the functions overlap a little. Taking that out keeps the total within the rank.
    """
    gram, cross = np.zeros((len(terms), len(terms))), np.zeros((len(terms), basis.shape[1]))
    sums = np.zeros(len(terms))
    for slab, values in _slabs(polynomials, rows, terms):
        gram += values @ values.T
        cross += values @ basis[slab]
        sums += values.sum(axis=1)
    gram += 1e-10 * len(rows) * np.eye(len(terms)) - np.outer(sums, sums) / len(rows)
    shares = (np.linalg.solve(np.linalg.cholesky(gram), cross) ** 2).sum(axis=1)
    chance = basis.shape[1] / (len(rows) - 1)
    return list(((shares - chance) / (1 - chance)).tolist())
