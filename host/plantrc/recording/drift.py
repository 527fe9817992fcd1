"""One clock against another: straight lines, as few as noisy comparisons of the two allow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plantrc.dataset.table import BoolArray, FloatArray

PPM = 1e-6

# A line is split in two where it misses by more than this, beyond what noise explains.
_TOLERANCE_MS = 10
_POINTS_AVERAGED = 6
# How far a crystal's rate strays from its usual one as the room warms and cools.
_WANDER = 5 * PPM


class Comparisons(NamedTuple):
    """When one clock showed `at_ms`, the other was `ahead_ms` ahead, give or take `error_ms`. In order."""

    at_ms: FloatArray
    ahead_ms: FloatArray
    error_ms: FloatArray

    def take(self, chosen: slice | BoolArray) -> "Comparisons":
        return Comparisons(self.at_ms[chosen], self.ahead_ms[chosen], self.error_ms[chosen])


class Rate(NamedTuple):
    """What is believed of the ms that the other clock gains in each ms."""

    mean: float
    spread: float


@dataclass(frozen=True)
class Drift:
    at_ms: FloatArray
    ahead_ms: FloatArray
    first_rate: float
    last_rate: float

    def __call__(self, at_ms: ArrayLike) -> FloatArray:
        """What the other clock shows."""
        at_ms = np.asarray(at_ms, np.float64)
        before, after = np.minimum(at_ms - self.at_ms[0], 0), np.maximum(at_ms - self.at_ms[-1], 0)
        ahead_ms = np.interp(at_ms, self.at_ms, self.ahead_ms)
        return np.asarray(at_ms + ahead_ms + before * self.first_rate + after * self.last_rate)


def fit_drift(points: Comparisons, expected: Rate) -> Drift:
    at_ms, ahead_ms, rates = zip(*_lines(points, expected), strict=True)
    return Drift(np.concatenate(at_ms), np.concatenate(ahead_ms), rates[0], rates[-1])


def common_rate(series: Sequence[Comparisons], expected: Rate) -> Rate:
    """Of one crystal, from series that each have an offset of their own."""
    weight, weighted = expected.spread**-2, expected.mean * expected.spread**-2
    for points in series:
        at_ms, ahead_ms = _centred(points)
        weight += float(np.sum((at_ms / points.error_ms) ** 2))
        weighted += float(np.sum(at_ms * ahead_ms / points.error_ms**2))
    return Rate(weighted / weight, float(np.hypot(weight**-0.5, _WANDER)))


def _centred(points: Comparisons) -> tuple[FloatArray, FloatArray]:
    weights = points.error_ms**-2
    weights /= weights.sum()
    at_ms, ahead_ms = points.at_ms - points.at_ms[0], points.ahead_ms - points.ahead_ms[0]
    return at_ms - at_ms @ weights, ahead_ms - ahead_ms @ weights


def _lines(points: Comparisons, expected: Rate) -> Iterator[tuple[FloatArray, FloatArray, float]]:
    """The two ends of each line, and its slope."""
    rate = common_rate([points], expected)
    at_ms, ahead_ms = _centred(points)
    misses_ms = ahead_ms - rate.mean * at_ms
    count = len(misses_ms)
    lasting_ms = misses_ms[count % _POINTS_AVERAGED :].reshape(-1, _POINTS_AVERAGED).mean(axis=1)
    if (abs(misses_ms) <= points.error_ms + _TOLERANCE_MS).all() and (abs(lasting_ms) <= _TOLERANCE_MS).all():
        yield points.at_ms[[0, -1]], (points.ahead_ms - misses_ms)[[0, -1]], rate.mean
    else:
        yield from _lines(points.take(slice(count // 2)), rate)
        yield from _lines(points.take(slice(count // 2, None)), rate)
