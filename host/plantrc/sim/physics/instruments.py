"""The leaf clips and the gas-exchange cuvette: what they make of the truth, before noise."""

from random import Random
from typing import NamedTuple

from plantrc.sim.physics.dynamics import Wander, relax
from plantrc.sim.physics.leaf import LeafState

CUVETTE_LAG_S = 10.0
_CALIBRATION_C = 20.0
_DAY_S = 86_400.0


class Clip:
    """A thickness sensor that also responds to its own temperature.

    `build` draws what belongs to the clip, and `run` what differs each time it is used.
    """

    def __init__(self, build: Random, run: Random, *, exposure: float) -> None:
        self.zero_um = build.uniform(40, 80)  # keeps an empty clip inside the converter's range
        self.gain = build.uniform(0.85, 1.15)
        self.artefact_um_k = build.choice((-1, 1)) * build.uniform(0.1, 0.6)
        self.thermal_lag_s = build.uniform(60, 240)
        self.warming_k_per_par = exposure * build.uniform(0.002, 0.004)
        self.noise_um = build.uniform(0.05, 0.15)
        self._drift_um = Wander(run, sd=1.0, shortest_s=2 * _DAY_S, longest_s=50 * _DAY_S)

    def step(self, clip_c: float, air_c: float, par_umol_m2_s: float, duration_s: float) -> float:
        """The clip's temperature after `duration_s`."""
        return relax(clip_c, air_c + self.warming_k_per_par * par_umol_m2_s, duration_s, self.thermal_lag_s)

    def indicated_um(self, held_um: float, clip_c: float, time_s: float) -> float:
        artefact_um = self.artefact_um_k * (clip_c - _CALIBRATION_C)
        return self.zero_um + self.gain * held_um + artefact_um + self._drift_um.at(time_s)


class Cuvette(NamedTuple):
    """The fluxes that a gas analyser sees, which trail the leaf's while the cuvette's air is replaced."""

    photosynthesis_umol_m2_s: float
    transpiration_mmol_m2_s: float

    def step(self, leaf: LeafState, duration_s: float) -> "Cuvette":
        return Cuvette(
            relax(self.photosynthesis_umol_m2_s, leaf.assimilation_umol_m2_s, duration_s, CUVETTE_LAG_S),
            relax(self.transpiration_mmol_m2_s, leaf.transpiration_mmol_m2_s, duration_s, CUVETTE_LAG_S),
        )
