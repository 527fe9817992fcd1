"""The photothermal degree-day model: rate = thermal response * exp(sensitivity * day length).

A dozen environments cannot pin down cardinal temperatures, and the best-fitting set is a poor guess at the
next season. So every set on a grid is tried, and their rates are averaged by their posterior probability.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.flowering.features import so_far, value_at
from plantrc.flowering.weather import DAYLENGTH, HUMIDITY, RADIATION, RAIN, TMEAN, TRANGE
from plantrc.readout.documents import StoredFloat64

_BASES_C = range(-4, 15, 2)
_OPTIMA_C = (16, 18, 21, 24, 27, 30, 34)
_NARROWEST_C = 8
_CEILING_C = 44
SENSITIVITIES_PER_H = np.linspace(-0.2, 0.2, 21)
_USUAL_SENSITIVITY_PER_H = 0.1
_REFERENCE_DAY_H = 14.0
# The prior for temperature having no effect, so that thermal time can be found not to matter.
_CALENDAR_PRIOR = 0.05
# Environments share sites and years, so each is worth less than an independent test.
_WORTH_OF_A_PLANTING = 0.7
_DAY_CURVE = np.cos(np.pi * (np.arange(4) + 0.5) / 4)
_SLOPE_WINDOW = 0.1
_PENALTY_ON_OTHERS = 2.0
_SMALLEST_ERROR_DAYS = 0.25
TINY = 1e-6

_KNOTS_C = np.array([*_BASES_C, *_OPTIMA_C, _CEILING_C])
_CARDINALS_C = np.array(
    [
        (base, optimum, ceiling)
        for base, optimum, ceiling in product(_BASES_C, _OPTIMA_C, (np.inf, _CEILING_C))
        if optimum - base >= _NARROWEST_C
    ]
)


def _responses() -> FloatArray:
    """Each candidate as a sum of degrees above the knots and a constant: (n_cardinals + 1, n_knots + 1)."""
    base, optimum, ceiling = _CARDINALS_C.T[..., None]
    decline = (optimum - base) / (ceiling - optimum)
    responses = np.zeros((len(_CARDINALS_C) + 1, len(_KNOTS_C) + 1))
    responses[:-1, :-1] = (base == _KNOTS_C) - (1 + decline) * (optimum == _KNOTS_C)
    responses[:-1, :-1] += decline * (ceiling == _KNOTS_C)
    responses[-1, -1] = 1
    return responses


_RESPONSES = _responses()
_RESPONSE_PRIOR = [*[(1 - _CALENDAR_PRIOR) / len(_CARDINALS_C)] * len(_CARDINALS_C), _CALENDAR_PRIOR]
_LOG_PRIOR = np.log(_RESPONSE_PRIOR)[:, None] - (SENSITIVITIES_PER_H / _USUAL_SENSITIVITY_PER_H) ** 2 / 2
_NEUTRAL = len(SENSITIVITIES_PER_H) // 2


@dataclass(frozen=True)
class Terms:
    """Daily degrees above each knot, and the factor of each sensitivity: (n_plantings, n_days, n)."""

    degrees: FloatArray
    factors: FloatArray

    @classmethod
    def of(cls, drivers: FloatArray) -> "Terms":
        degrees = np.zeros((*drivers.shape[:2], len(_KNOTS_C) + 1))
        for height in _DAY_CURVE:
            temperature_c = drivers[..., TMEAN] + height * drivers[..., TRANGE] / 2
            degrees[..., :-1] += np.maximum(temperature_c[..., None] - _KNOTS_C, 0) / len(_DAY_CURVE)
        degrees[..., -1] = 1
        return cls(degrees, np.exp((drivers[..., DAYLENGTH, None] - _REFERENCE_DAY_H) * SENSITIVITIES_PER_H))

    def __getitem__(self, plantings: IntArray) -> "Terms":
        return Terms(self.degrees[plantings], self.factors[plantings])

    def log_sums(self, days: FloatArray) -> FloatArray:
        """Each candidate's development by `days`: (n_plantings, n_cardinals + 1, n_sensitivities)."""
        counted = np.clip(days[:, None] - np.arange(self.degrees.shape[1]), 0, 1)
        sums = (self.degrees * counted[..., None]).transpose(0, 2, 1) @ self.factors
        return np.asarray(np.log(np.maximum(_RESPONSES @ sums, TINY)))


@dataclass(frozen=True)
class Evidence:
    """For each planting and candidate: log development at flowering, and the days that a unit of it takes."""

    log_sums: FloatArray
    days_per_unit: FloatArray
    others: FloatArray  # (n_plantings, 3): the mean radiation, rain and humidity until flowering

    @classmethod
    def of(cls, drivers: FloatArray, terms: Terms, days: FloatArray) -> "Evidence":
        early, late = (terms.log_sums(days * (1 + side * _SLOPE_WINDOW)) for side in (-1, 1))
        growth = np.maximum(late - early, TINY)
        others = value_at(so_far(drivers[..., [RADIATION, RAIN, HUMIDITY]]), np.arange(len(days)), days)
        days_per_unit = 2 * _SLOPE_WINDOW * days[:, None, None] / growth
        return cls(terms.log_sums(days), days_per_unit, others / days[:, None])

    def __getitem__(self, plantings: IntArray) -> "Evidence":
        return Evidence(self.log_sums[plantings], self.days_per_unit[plantings], self.others[plantings])


@dataclass(frozen=True)
class Cardinals:
    """Posterior means and standard deviations. A positive sensitivity is that of a long-day plant."""

    base_c: float
    base_sd_c: float
    optimum_c: float
    optimum_sd_c: float
    chance_of_ceiling: float  # that the rate falls above the optimum, rather than levelling off
    sensitivity_per_h: float
    sensitivity_sd_per_h: float


@dataclass(frozen=True, eq=False)
class Photothermal:
    """Rates are in shares of what the average line needs. `thermal` is the part without day length."""

    photothermal: StoredFloat64  # (n_knots + 1, n_sensitivities)
    thermal: StoredFloat64  # (n_knots + 1,)
    cardinals: Cardinals

    def __post_init__(self) -> None:
        n_terms = _RESPONSES.shape[1]
        if (self.photothermal.shape, self.thermal.shape) != ((n_terms, len(SENSITIVITIES_PER_H)), (n_terms,)):
            raise ValueError("its photothermal response has the wrong shape")

    @classmethod
    def fit(cls, evidence: Evidence, weights: FloatArray) -> "Photothermal":
        shares = weights / weights.sum()
        log_needs = np.tensordot(shares, evidence.log_sums, 1)
        misses = (evidence.log_sums - log_needs) * evidence.days_per_unit
        errors = _unexplained(misses, evidence.others, weights)
        n_tests = _WORTH_OF_A_PLANTING * max(weights.sum() - 1, 0)
        log_chances = _LOG_PRIOR - n_tests / 2 * np.log(errors + _SMALLEST_ERROR_DAYS**2)
        # A candidate under which a planting never develops fits nothing.
        log_chances[(evidence.log_sums <= np.log(TINY)).any(axis=0)] = -np.inf
        chances = np.exp(log_chances - log_chances.max())
        chances /= chances.sum()
        return cls(
            _RESPONSES.T @ (chances / np.exp(log_needs)),
            _RESPONSES.T @ (chances.sum(axis=1) / np.exp(log_needs[:, _NEUTRAL])),
            _summarise(chances),
        )

    def rate(self, terms: Terms) -> FloatArray:
        return np.asarray(np.maximum((terms.degrees @ self.photothermal * terms.factors).sum(axis=-1), 0))

    def thermal_rate(self, terms: Terms) -> FloatArray:
        return np.maximum(terms.degrees @ self.thermal, 0)


def _unexplained(misses: FloatArray, others: FloatArray, weights: FloatArray) -> FloatArray:
    """The mean square of `misses` after a ridge on `others`, whose effects would bend the cardinals."""
    centred = others - np.average(others, axis=0, weights=weights)
    roots = np.sqrt(weights)[:, None]
    rows, targets = roots * centred / (centred.std(axis=0) + TINY), roots * misses.reshape(len(misses), -1)
    products = rows.T @ targets
    slopes = np.linalg.solve(rows.T @ rows + _PENALTY_ON_OTHERS * np.eye(rows.shape[1]), products)
    squares = (targets**2).sum(axis=0) - (slopes * products).sum(axis=0)
    return np.asarray(squares.reshape(misses.shape[1:]) / weights.sum())


def _summarise(chances: FloatArray) -> Cardinals:
    def moments(values: FloatArray, weights: FloatArray) -> tuple[float, float]:
        mean = np.average(values, weights=weights)
        return float(mean), float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))

    of_cardinals = chances[:-1].sum(axis=1) + 1e-300
    base, optimum, ceiling = _CARDINALS_C.T
    return Cardinals(
        *moments(base, of_cardinals),
        *moments(optimum, of_cardinals),
        moments(1.0 * np.isfinite(ceiling), of_cardinals)[0],
        *moments(SENSITIVITIES_PER_H, chances.sum(axis=0)),
    )
