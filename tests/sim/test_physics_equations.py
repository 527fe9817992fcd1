"""Each equation against an answer reached another way."""

from dataclasses import replace
from math import e, sqrt
from random import Random
from statistics import fmean, pstdev

import pytest
from pytest import approx
from scipy.optimize import brentq

from plantrc.sim.physics.air import Air, saturation_kpa, saturation_slope_kpa_k
from plantrc.sim.physics.dynamics import Wander
from plantrc.sim.physics.leaf import Leaf, LeafState, Surroundings, steady_stomata
from plantrc.sim.physics.photosynthesis import net_assimilation
from plantrc.sim.physics.plant import (
    CROWN_CAPACITANCE_MMOL_M2_MPA,
    ROOT_CONDUCTANCE_MMOL_M2_S_MPA,
    SOIL_MPA,
    Plant,
)

LEAF = Leaf(
    exposure=1.0,
    capacity=1.0,
    heat_conductance_mol_m2_s=1.0,
    stomatal_slope_sqrt_kpa=4.0,
    opening_s=600.0,
    closing_s=300.0,
    turgid_thickness_um=200.0,
    shrinkage_per_mpa=0.1,
    hydraulic_conductance_mmol_m2_s_mpa=5.0,
)
AIR = Air.at(25, 50)
WIDE_OPEN = 1e4  # mol m-2 s-1: the inside of the leaf has the air's CO2


def leaf_after(seconds, *, par, stomata, potential_mpa=0.0, leaf=LEAF, air=AIR):
    state = LeafState(stomata, potential_mpa, air.temperature_c, 0, 0, 0)
    around = Surroundings.of(air, par, crown_mpa=0.0)
    for _ in range(seconds):
        state = leaf.step(state, around, 1.0)
    return state


@pytest.mark.parametrize(
    ("temperature_c", "steam_table_kpa"),
    [
        (0, 0.6113),
        (10, 1.228),
        (15, 1.705),
        (20, 2.339),
        (24.5, 3.075),
        (30, 4.246),
        (40, 7.384),
        (50, 12.35),
    ],
)
def test_saturation_vapour_pressure_and_its_slope(temperature_c, steam_table_kpa):
    assert saturation_kpa(temperature_c) == approx(steam_table_kpa, rel=2e-3)
    difference = saturation_kpa(temperature_c + 0.005) - saturation_kpa(temperature_c - 0.005)
    assert saturation_slope_kpa_k(temperature_c) == approx(difference / 0.01)


def test_wander_has_the_spread_asked_for_and_no_bias():
    wander = Wander(Random(1), sd=2.0, shortest_s=10, longest_s=100)
    values = [wander.at(time_s) for time_s in range(5000)]
    assert (fmean(values), pstdev(values)) == approx((0, 2), abs=0.05)


@pytest.mark.parametrize(
    ("par", "leaf_c", "by_hand"),
    [
        (0, 25, -0.92),
        (1e-6, 25, -0.92),
        (0, 35, -0.92 * 1.92),
        (100, 25, 22.972 / 4 * (400 - 42.75) / (400 + 85.5) - 0.92),  # light limits; J = 22.972
        (2000, 25, 50 * (400 - 42.75) / (400 + 710.32) - 0.92),  # Rubisco limits; Km = 710.32
    ],
)
def test_assimilation_with_unlimited_co2_supply(par, leaf_c, by_hand):
    assert net_assimilation(par, leaf_c, WIDE_OPEN, 1.0) == approx(by_hand, abs=1e-3)


def test_narrow_stomata_hold_assimilation_where_supply_meets_demand():
    def supply(inside):
        return 0.05 / 1.57 * (400 - inside)

    inside = brentq(lambda ci: 50 * (ci - 42.75) / (ci + 710.32) - 0.92 - supply(ci), 0, 400)
    assert net_assimilation(2000, 25, 0.05, 1.0) == approx(supply(inside), rel=1e-4)


def test_assimilation_peaks_at_a_mild_temperature():
    rates = {leaf_c: net_assimilation(2000, leaf_c, 0.3, 1.0) for leaf_c in range(51)}
    best_c = max(rates, key=rates.get)
    assert 20 <= best_c <= 30
    assert max(rates[0], rates[45]) < rates[best_c] / 2


@pytest.mark.parametrize(("par", "stomata"), [(0, 0.02), (0, 0.3), (480, 0.02), (480, 0.3)])
def test_leaf_temperature_and_transpiration_solve_the_full_energy_balance(par, stomata):
    def transpiration_mol(leaf_c):
        return (saturation_kpa(leaf_c) - AIR.vapour_kpa) / 100 / (1 / stomata + 1 / 0.5375)

    def surplus_w(leaf_c):
        radiated = 2 * 0.95 * 5.67e-8 * ((leaf_c + 273.15) ** 4 - 298.15**4)
        return 0.86 * par / 4.57 - radiated - 29.3 * (leaf_c - 25) - 44_100 * transpiration_mol(leaf_c)

    leaf_c = brentq(surplus_w, 10, 40)
    state = leaf_after(1, par=par, stomata=stomata)
    assert state.temperature_c == approx(leaf_c, abs=0.05)
    assert state.transpiration_mmol_m2_s == approx(1000 * transpiration_mol(leaf_c), rel=0.02)


def test_stomata_follow_medlyn_and_half_close_in_a_dry_leaf():
    opening = 1.57 * (1 + 4 / sqrt(2.25)) * 10 / 400
    assert steady_stomata(10, 2.25, 0.0, 4) == approx(0.02 + opening)
    assert steady_stomata(10, 2.25, -1.9, 4) == approx(0.02 + opening / 2, rel=3e-3)
    assert steady_stomata(10, 0.0, 0.0, 4) == steady_stomata(10, 0.5, 0.0, 4)


def test_stomata_close_with_their_time_constant_and_open_more_slowly():
    opened = leaf_after(7200, par=480, stomata=0.02).stomata_mol_m2_s

    def progress(state):
        return (state.stomata_mol_m2_s - 0.02) / (opened - 0.02)

    assert 0.15 < opened < 0.3
    assert progress(leaf_after(300, par=0, stomata=opened)) == approx(1 / e)
    assert 0.3 < progress(leaf_after(600, par=480, stomata=0.02)) < 1 - 1 / e


def test_a_leaf_refills_in_capacitance_over_conductance():
    # 120 µm of water is 6660 mmol m-2, of which a tenth goes per MPa: 666 / 6.66 = 100 s.
    leaf = replace(LEAF, hydraulic_conductance_mmol_m2_s_mpa=6.66)
    state = leaf_after(100, par=0, stomata=0.02, potential_mpa=-1.0, leaf=leaf, air=Air.at(25, 100))
    assert leaf.thickness_um(state) == approx(200 - 20 / e)


def test_steady_water_potentials_follow_ohms_law():
    plant = Plant(Random(1))
    state = plant.at_rest(AIR)
    for _ in range(300):
        state = plant.step(state, AIR, 480, 60)
    flow = fmean(leaf.transpiration_mmol_m2_s for leaf in state.leaves)
    assert state.crown_mpa == approx(-0.03 - flow / 8)
    for leaf, now in zip(plant.leaves, state.leaves, strict=True):
        drop_mpa = now.transpiration_mmol_m2_s / leaf.hydraulic_conductance_mmol_m2_s_mpa
        assert now.potential_mpa == approx(state.crown_mpa - drop_mpa)


def test_water_transpired_is_water_taken_up_plus_water_lost_from_store():
    plant = Plant(Random(1))

    def stored(state):
        in_leaves = fmean(
            0.6 * 55.5 * leaf.thickness_um(now) for leaf, now in zip(plant.leaves, state.leaves, strict=True)
        )
        return in_leaves + CROWN_CAPACITANCE_MMOL_M2_MPA * state.crown_mpa

    state = start = plant.at_rest(AIR)
    transpired = from_soil = 0.0
    for _ in range(90):
        before, state = state, plant.step(state, AIR, 480, 20)
        transpired += 20 * fmean(leaf.transpiration_mmol_m2_s for leaf in state.leaves)
        suction_mpa = SOIL_MPA - (before.crown_mpa + state.crown_mpa) / 2
        from_soil += 20 * ROOT_CONDUCTANCE_MMOL_M2_S_MPA * suction_mpa
    assert from_soil < 0.7 * transpired
    assert from_soil + stored(start) - stored(state) == approx(transpired, rel=1e-3)
