"""One leaf: its energy balance, stomata and water store. Fluxes are per square metre of leaf."""

from dataclasses import dataclass
from math import exp, sqrt
from random import Random
from typing import NamedTuple

from plantrc.sim.physics.air import (
    CO2_UMOL_MOL,
    HEAT_CAPACITY_J_MOL_K,
    LATENT_HEAT_J_MOL,
    PRESSURE_KPA,
    Air,
    saturation_slope_kpa_k,
)
from plantrc.sim.physics.dynamics import relax
from plantrc.sim.physics.photosynthesis import WATER_TO_CO2_DIFFUSIVITY, net_assimilation

ABSORBED_J_PER_UMOL = 0.86 / 4.57  # lamps that emit PAR only
RADIATIVE_CONDUCTANCE_MOL_M2_S = 0.39  # both sides, to walls at air temperature
VAPOUR_TO_HEAT_CONDUCTANCE = 1.075 / 2  # heat leaves by both sides, vapour by the lower one
CLOSED_STOMATA_MOL_M2_S = 0.02
_SMALLEST_DEFICIT_KPA = 0.5  # Medlyn's model diverges in saturated air
_HALF_CLOSURE_MPA = -1.9
_CLOSURE_SLOPE_PER_MPA = 3.2
_TURGID_CLOSURE = 1 + exp(_CLOSURE_SLOPE_PER_MPA * _HALF_CLOSURE_MPA)
_WATER_MMOL_M2_PER_UM = 0.6 * 55.5  # water fills 60 % of a leaf's volume


class Surroundings(NamedTuple):
    """What all the leaves of a plant share during a step."""

    par_umol_m2_s: float
    air_c: float
    deficit_kpa: float
    saturation_slope_kpa_k: float
    crown_mpa: float

    @classmethod
    def of(cls, air: Air, par_umol_m2_s: float, crown_mpa: float) -> "Surroundings":
        air_c = air.temperature_c
        return cls(par_umol_m2_s, air_c, air.deficit_kpa, saturation_slope_kpa_k(air_c), crown_mpa)


class LeafState(NamedTuple):
    stomata_mol_m2_s: float
    potential_mpa: float
    temperature_c: float
    transpiration_mmol_m2_s: float
    assimilation_umol_m2_s: float
    uptake_mmol_m2_s: float


@dataclass(frozen=True, slots=True)
class Leaf:
    exposure: float  # the share of the chamber's PAR that reaches it
    capacity: float  # for photosynthesis, relative to the standard leaf
    heat_conductance_mol_m2_s: float
    stomatal_slope_sqrt_kpa: float  # Medlyn's g1
    opening_s: float
    closing_s: float
    turgid_thickness_um: float
    shrinkage_per_mpa: float
    hydraulic_conductance_mmol_m2_s_mpa: float

    @classmethod
    def random(cls, rng: Random, *, exposure: float, heat_conductance_mol_m2_s: float) -> "Leaf":
        opening_s = rng.uniform(400, 1000)
        return cls(
            exposure=exposure,
            capacity=rng.uniform(0.8, 1.2),
            heat_conductance_mol_m2_s=heat_conductance_mol_m2_s,
            stomatal_slope_sqrt_kpa=rng.uniform(3.2, 4.8),
            opening_s=opening_s,
            closing_s=opening_s * rng.uniform(0.4, 0.7),
            turgid_thickness_um=rng.uniform(180, 280),
            shrinkage_per_mpa=rng.uniform(0.06, 0.12),
            hydraulic_conductance_mmol_m2_s_mpa=rng.uniform(4, 10),
        )

    @property
    def capacitance_mmol_m2_mpa(self) -> float:
        return _WATER_MMOL_M2_PER_UM * self.turgid_thickness_um * self.shrinkage_per_mpa

    def thickness_um(self, state: LeafState) -> float:
        return self.turgid_thickness_um * (1.0 + self.shrinkage_per_mpa * state.potential_mpa)

    def step(self, state: LeafState, around: Surroundings, duration_s: float) -> LeafState:
        stomata, potential_mpa, _, _, _, _ = state
        par, air_c, deficit_kpa, slope_kpa_k, crown_mpa = around
        par *= self.exposure

        # The energy balance is linearised about air temperature, as in Penman-Monteith. A leaf this thin
        # reaches it within a step.
        heat_conductance = self.heat_conductance_mol_m2_s
        boundary = VAPOUR_TO_HEAT_CONDUCTANCE * heat_conductance
        conductance = stomata * boundary / (stomata + boundary)
        sensible_w_k = HEAT_CAPACITY_J_MOL_K * (heat_conductance + RADIATIVE_CONDUCTANCE_MOL_M2_S)
        latent_w_kpa = LATENT_HEAT_J_MOL / PRESSURE_KPA * conductance
        warming_k = (ABSORBED_J_PER_UMOL * par - latent_w_kpa * deficit_kpa) / (
            sensible_w_k + latent_w_kpa * slope_kpa_k
        )
        leaf_c = air_c + warming_k
        leaf_deficit_kpa = deficit_kpa + slope_kpa_k * warming_k
        transpiration = 1000.0 * conductance * leaf_deficit_kpa / PRESSURE_KPA
        assimilation = net_assimilation(par, leaf_c, conductance, self.capacity)

        target = steady_stomata(assimilation, leaf_deficit_kpa, potential_mpa, self.stomatal_slope_sqrt_kpa)
        stomata = relax(stomata, target, duration_s, self.opening_s if target > stomata else self.closing_s)

        hydraulic, capacitance = self.hydraulic_conductance_mmol_m2_s_mpa, self.capacitance_mmol_m2_mpa
        next_mpa = relax(
            potential_mpa, crown_mpa - transpiration / hydraulic, duration_s, capacitance / hydraulic
        )
        uptake = transpiration + capacitance * (next_mpa - potential_mpa) / duration_s
        return LeafState(stomata, next_mpa, leaf_c, transpiration, assimilation, uptake)


def steady_stomata(assimilation: float, deficit_kpa: float, potential_mpa: float, slope: float) -> float:
    """The conductance that stomata move towards: Medlyn's model, with Tuzet's closure in a drying leaf."""
    if assimilation <= 0:
        return CLOSED_STOMATA_MOL_M2_S
    if deficit_kpa < _SMALLEST_DEFICIT_KPA:
        deficit_kpa = _SMALLEST_DEFICIT_KPA
    hydration = _TURGID_CLOSURE / (1.0 + exp(_CLOSURE_SLOPE_PER_MPA * (_HALF_CLOSURE_MPA - potential_mpa)))
    opening = WATER_TO_CO2_DIFFUSIVITY * (1.0 + slope / sqrt(deficit_kpa)) * assimilation / CO2_UMOL_MOL
    return CLOSED_STOMATA_MOL_M2_S + hydration * opening
