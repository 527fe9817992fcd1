"""The two ways in which things change with time here: they lag, or they wander."""

from math import exp, log, sin, sqrt, tau
from random import Random


def relax(value: float, target: float, duration_s: float, time_constant_s: float) -> float:
    """Solve a first-order lag exactly, so that no step is too long to be stable."""
    return target + (value - target) * exp(-duration_s / time_constant_s)


class Wander:
    """A smooth, bounded, irregular signal: three sines with random periods and phases.

    Unlike a random walk it is a function of time alone, so it has no state to save and does not depend on
    how time is cut up.
    """

    _WAVES = 3

    def __init__(self, rng: Random, *, sd: float, shortest_s: float, longest_s: float) -> None:
        self._amplitude = sd * sqrt(2 / self._WAVES)
        # One period from each band, so that there is always a fast wave and a slow one.
        band = log(longest_s / shortest_s) / self._WAVES
        periods_s = [shortest_s * exp(band * (wave + rng.random())) for wave in range(self._WAVES)]
        self._waves = [(tau / period_s, rng.uniform(0, tau)) for period_s in periods_s]

    def at(self, time_s: float) -> float:
        total = 0.0
        for rad_per_s, phase in self._waves:
            total += sin(rad_per_s * time_s + phase)
        return self._amplitude * total
