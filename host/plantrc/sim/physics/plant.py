"""A well-watered plant whose leaves draw on one store in the crown and roots."""

from random import Random
from typing import NamedTuple

from plantrc.sim.physics.air import Air
from plantrc.sim.physics.dynamics import relax
from plantrc.sim.physics.leaf import CLOSED_STOMATA_MOL_M2_S, Leaf, LeafState, Surroundings

FREE_LEAVES = 8
CUVETTE_LEAF = FREE_LEAVES  # its index: it comes after the free ones
SOIL_MPA = -0.03
ROOT_CONDUCTANCE_MMOL_M2_S_MPA = 8.0
CROWN_CAPACITANCE_MMOL_M2_MPA = 6000.0
_CROWN_LAG_S = CROWN_CAPACITANCE_MMOL_M2_MPA / ROOT_CONDUCTANCE_MMOL_M2_S_MPA


class PlantState(NamedTuple):
    crown_mpa: float
    leaves: list[LeafState]


class Plant:
    def __init__(self, rng: Random) -> None:
        self.leaves = [
            Leaf.random(rng, exposure=rng.uniform(0.3, 1.0), heat_conductance_mol_m2_s=rng.uniform(0.6, 1.1))
            for _ in range(FREE_LEAVES)
        ]
        # A cuvette faces the lamps and has a fan.
        self.leaves.append(Leaf.random(rng, exposure=1.0, heat_conductance_mol_m2_s=2.6))

    def at_rest(self, air: Air) -> PlantState:
        """Full of water, with closed stomata."""
        leaf = LeafState(CLOSED_STOMATA_MOL_M2_S, SOIL_MPA, air.temperature_c, 0.0, 0.0, 0.0)
        return PlantState(SOIL_MPA, [leaf] * len(self.leaves))

    def step(self, state: PlantState, air: Air, par_umol_m2_s: float, duration_s: float) -> PlantState:
        around = Surroundings.of(air, par_umol_m2_s, state.crown_mpa)
        leaves = [
            leaf.step(was, around, duration_s) for leaf, was in zip(self.leaves, state.leaves, strict=True)
        ]
        uptake_mmol_m2_s = sum([leaf.uptake_mmol_m2_s for leaf in leaves]) / len(leaves)
        target_mpa = SOIL_MPA - uptake_mmol_m2_s / ROOT_CONDUCTANCE_MMOL_M2_S_MPA
        return PlantState(relax(state.crown_mpa, target_mpa, duration_s, _CROWN_LAG_S), leaves)
