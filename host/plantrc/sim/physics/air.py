"""Moist air."""

from math import exp
from typing import NamedTuple

PRESSURE_KPA = 100.0
CO2_UMOL_MOL = 400.0
HEAT_CAPACITY_J_MOL_K = 29.3
LATENT_HEAT_J_MOL = 44_100.0
ZERO_CELSIUS_K = 273.15

# Tetens' formula, as in FAO-56 equation 11.
_TETENS_KPA = 0.6108
_TETENS_FACTOR = 17.27
_TETENS_OFFSET_C = 237.3


def saturation_kpa(temperature_c: float) -> float:
    return _TETENS_KPA * exp(_TETENS_FACTOR * temperature_c / (temperature_c + _TETENS_OFFSET_C))


def saturation_slope_kpa_k(temperature_c: float) -> float:
    log_slope = _TETENS_FACTOR * _TETENS_OFFSET_C / (temperature_c + _TETENS_OFFSET_C) ** 2
    return saturation_kpa(temperature_c) * log_slope


class Air(NamedTuple):
    temperature_c: float
    vapour_kpa: float

    @classmethod
    def at(cls, temperature_c: float, humidity_pct: float) -> "Air":
        return cls(temperature_c, humidity_pct / 100 * saturation_kpa(temperature_c))

    @property
    def humidity_pct(self) -> float:
        return 100 * self.vapour_kpa / saturation_kpa(self.temperature_c)

    @property
    def deficit_kpa(self) -> float:
        return saturation_kpa(self.temperature_c) - self.vapour_kpa
