"""Usual weather, which stands in for what was not measured."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from plantrc.dataset.table import FloatArray
from plantrc.flowering.weather import DRIVERS, TMEAN
from plantrc.readout.documents import StoredFloat64

_LEAST_SHARE_OF_PLANTINGS = 1 / 3
# A departure from normal is partly a spell of weather, and partly that of the site and season.
_SPELL_DAYS, _SEASON_DAYS = 2.0, 45.0
_WEIGHT_OF_A_SPELL = 12.0
# In days of readings. A wet week says little of the next, and a site's day length never returns to normal.
_WEIGHT_OF_NORMAL = np.array([{"rain_mm": 100.0, "daylength_h": 1e-100}.get(name, 4.0) for name in DRIVERS])
_FIRST_REVISION_DAY, _REVISION_RATIO = 15, 1.25


@dataclass(frozen=True, eq=False)
class Normals:
    """The mean of each driver over the training plantings on each day after sowing, (n_days, n_drivers)."""

    means: StoredFloat64
    known: tuple[bool, ...]  # whether training had each driver at all

    def __post_init__(self) -> None:
        if self.means.shape[1:] != (len(DRIVERS),) or len(self.means) < 2 or len(self.known) != len(DRIVERS):
            raise ValueError("its normal weather has the wrong shape")

    @classmethod
    def of(cls, drivers: FloatArray) -> "Normals":
        counts, sums = np.isfinite(drivers).sum(axis=0), np.nansum(drivers, axis=0)
        means = np.zeros(counts.shape)
        for driver in np.flatnonzero(counts.any(axis=0)):
            count = counts[:, driver]
            days = np.flatnonzero(count >= _LEAST_SHARE_OF_PLANTINGS * count.max())
            means[:, driver] = np.interp(np.arange(len(means)), days, sums[days, driver] / count[days])
        return cls(means, tuple(counts.any(axis=0).tolist()))

    def fill(self, drivers: FloatArray, today: FloatArray | int = 0) -> FloatArray:
        """A hole gets the day's normal, moved by the departures from normal around it.

        Of the days after a hole, only those before `today` are read; it may differ between plantings.
        """
        known, n_days = np.isfinite(drivers), drivers.shape[1]
        means = self.means[:n_days]
        earlier, later = (each[:n_days, :n_days] for each in _nearness(len(self.means)))
        readings = np.dstack([np.where(known, drivers - means, 0), known])
        is_past = np.arange(n_days)[:, None] < np.reshape(today, (-1, 1, 1))
        departures, weights = np.dsplit(earlier @ readings + later @ (readings * is_past), 2)
        guesses = means + departures / (weights + _WEIGHT_OF_NORMAL)
        guesses[..., TMEAN + 1 :] = np.maximum(guesses[..., TMEAN + 1 :], 0)
        # A driver that training lacked is held at zero, as it was there.
        return np.where(self.known, np.where(known, drivers, guesses), 0.0)

    def day_by_day(self, drivers: FloatArray, running: Callable[[FloatArray], FloatArray]) -> FloatArray:
        """`running` of the filled weather, (n_plantings, n_days + 1, ...), each from earlier days alone.

        Holes are filled anew now and then, as the weather since says more of them: a station that was put
        up weeks after sowing leaves nothing else to go by.
        """
        filled, known = self.fill(drivers), np.isfinite(drivers)
        series = running(filled)
        follows_a_hole = np.logical_or.reduce(known & np.logical_or.accumulate(~known, axis=1), axis=2)
        last, today = 0, _FIRST_REVISION_DAY
        while today < drivers.shape[1] / 2:  # the latest flowering of training
            if (revised := follows_a_hole[:, last:today].any(axis=1)).any():
                filled[revised, :today] = self.fill(drivers[revised, :today], today)
                series[revised, today:] = running(filled[revised])[:, today:]
            last, today = today, round(today * _REVISION_RATIO)
        return series


@lru_cache(maxsize=1)
def _nearness(n_days: int) -> tuple[FloatArray, FloatArray]:
    """What each earlier day, and each later one, says of each day: two arrays of (n_days, n_days)."""
    apart = np.abs(np.arange(n_days)[:, None] - np.arange(n_days))
    nearness = _WEIGHT_OF_A_SPELL * np.exp(-apart / _SPELL_DAYS) + np.exp(-apart / _SEASON_DAYS)
    return np.tril(nearness), np.triu(nearness, 1)
