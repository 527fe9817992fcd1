"""C3 photosynthesis after Farquhar, von Caemmerer and Berry, with CO2 supplied through the stomata.

Rates are in µmol m-2 s-1 and concentrations in µmol mol-1. The constants are the defaults of the R package
plantecophys.
"""

from functools import cache
from math import exp, sqrt
from typing import NamedTuple

from plantrc.sim.physics.air import CO2_UMOL_MOL, ZERO_CELSIUS_K

WATER_TO_CO2_DIFFUSIVITY = 1.57
_ELECTRONS_PER_PHOTON = 0.24
_LIGHT_CURVATURE = 0.85
_OXYGEN_MMOL_MOL = 210.0
_GAS_CONSTANT_J_MOL_K = 8.314
_REFERENCE_K = ZERO_CELSIUS_K + 25
_DEACTIVATION_J_MOL = 200_000.0
# Kinetics would take most of a step's time, so they are cached on a grid too fine to show through the noise.
_GRID_POINTS_PER_K = 100


class _Kinetics(NamedTuple):
    max_carboxylation: float
    max_electron_transport: float
    respiration: float
    compensation_co2: float
    half_saturation_co2: float


def net_assimilation(par: float, leaf_c: float, conductance_mol_m2_s: float, capacity: float) -> float:
    """Net CO2 uptake, given the conductance to water vapour and a capacity relative to the standard leaf."""
    carboxylation, max_transport, respiration, compensation, half_saturation = _kinetics(
        round(leaf_c * _GRID_POINTS_PER_K)
    )
    respiration *= capacity
    if par == 0:
        return -respiration

    max_transport *= capacity
    excitation = _ELECTRONS_PER_PHOTON * par
    transport = _lower_root(_LIGHT_CURVATURE, excitation + max_transport, excitation * max_transport)

    resistance = WATER_TO_CO2_DIFFUSIVITY / conductance_mol_m2_s
    by_rubisco = _meet_supply(
        carboxylation * capacity, half_saturation, compensation, respiration, resistance
    )
    by_light = _meet_supply(transport / 4, 2 * compensation, compensation, respiration, resistance)
    return by_light if by_light < by_rubisco else by_rubisco


def _meet_supply(
    max_rate: float, half_saturation: float, compensation: float, respiration: float, resistance: float
) -> float:
    """Solve A = max_rate (Ci - compensation) / (Ci + half_saturation) - respiration, with Ci = Ca - A r."""
    saturation = CO2_UMOL_MOL + half_saturation
    return _lower_root(
        resistance,
        saturation + (max_rate - respiration) * resistance,
        max_rate * (CO2_UMOL_MOL - compensation) - respiration * saturation,
    )


def _lower_root(a: float, b: float, c: float) -> float:
    """The lower root of a x² - b x + c."""
    return (b - sqrt(b * b - 4.0 * a * c)) / (a + a)


@cache
def _kinetics(grid_point: int) -> _Kinetics:
    leaf_c = grid_point / _GRID_POINTS_PER_K
    leaf_k = leaf_c + ZERO_CELSIUS_K
    oxygen_half_saturation = 278.4 * _arrhenius(leaf_k, 36_380)
    return _Kinetics(
        max_carboxylation=50.0 * _peaked_arrhenius(leaf_k, 58_550, entropy_j_mol_k=629.26),
        max_electron_transport=100.0 * _peaked_arrhenius(leaf_k, 29_680, entropy_j_mol_k=631.88),
        respiration=0.92 * 1.92 ** ((leaf_k - _REFERENCE_K) / 10),
        compensation_co2=42.75 * _arrhenius(leaf_k, 37_830),
        half_saturation_co2=404.9
        * _arrhenius(leaf_k, 79_430)
        * (1 + _OXYGEN_MMOL_MOL / oxygen_half_saturation),
    )


def _arrhenius(leaf_k: float, activation_j_mol: float) -> float:
    return exp(activation_j_mol / _GAS_CONSTANT_J_MOL_K * (1 / _REFERENCE_K - 1 / leaf_k))


def _peaked_arrhenius(leaf_k: float, activation_j_mol: float, *, entropy_j_mol_k: float) -> float:
    def active_fraction(at_k: float) -> float:
        return 1 / (1 + exp((entropy_j_mol_k - _DEACTIVATION_J_MOL / at_k) / _GAS_CONSTANT_J_MOL_K))

    return _arrhenius(leaf_k, activation_j_mol) * active_fraction(leaf_k) / active_fraction(_REFERENCE_K)
