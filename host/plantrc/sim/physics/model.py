"""The chamber, plant and instruments joined into one noiseless, pure function from state to state."""

from random import Random
from typing import Any, NamedTuple

from plantrc.sim.physics.air import Air
from plantrc.sim.physics.chamber import Chamber, Command
from plantrc.sim.physics.instruments import Clip, Cuvette
from plantrc.sim.physics.leaf import LeafState
from plantrc.sim.physics.plant import CUVETTE_LEAF, FREE_LEAVES, Plant, PlantState

_SETTLING_STEP_S = 60.0
_SETTLING_STEPS = 120  # about eight times the slowest time constant


class State(NamedTuple):
    time_s: float
    air: Air
    plant: PlantState
    clips_c: list[float]
    cuvette: Cuvette

    @classmethod
    def from_json(cls, nested: Any) -> "State":
        """Rebuild a state from the nested lists that JSON makes of it."""
        time_s, air, (crown_mpa, leaves), clips_c, cuvette = nested
        plant = PlantState(crown_mpa, [LeafState(*leaf) for leaf in leaves])
        return cls(time_s, Air(*air), plant, list(clips_c), Cuvette(*cuvette))


class Model:
    """The seed fixes the plant and the clips. A control shares those, but no drift or wander."""

    def __init__(self, *, seed: int, control: bool) -> None:
        build, run = Random(f"build {seed}"), Random(f"run {seed} {control}")
        self._control = control
        self.chamber = Chamber(run)
        self.plant = Plant(build)
        self.clips = [Clip(build, run, exposure=leaf.exposure) for leaf in self.plant.leaves[:FREE_LEAVES]]

    def settled(self, command: Command) -> State:
        """The state at time zero, after hours under `command`."""
        air = Air.at(command.temperature_c, command.humidity_pct)
        clips_c = [air.temperature_c] * len(self.clips)
        state = State(
            -_SETTLING_STEPS * _SETTLING_STEP_S, air, self.plant.at_rest(air), clips_c, Cuvette(0, 0)
        )
        for _ in range(_SETTLING_STEPS):
            state = self.step(state, command, _SETTLING_STEP_S)
        return state

    def step(self, state: State, command: Command, duration_s: float) -> State:
        par = command.par_umol_m2_s
        air = self.chamber.step(state.air, command, state.time_s, duration_s)
        plant = self.plant.step(state.plant, air, par, duration_s)
        mean_air_c = (state.air.temperature_c + air.temperature_c) / 2
        clips_c = [
            clip.step(clip_c, mean_air_c, par, duration_s)
            for clip, clip_c in zip(self.clips, state.clips_c, strict=True)
        ]
        cuvette = state.cuvette.step(plant.leaves[CUVETTE_LEAF], duration_s)
        return State(state.time_s + duration_s, air, plant, clips_c, cuvette)

    def noise_by_signal(self) -> dict[str, float]:
        """Each signal's name and the standard deviation of one reading, in the order of `signals`."""
        return {
            **{f"leaf_thickness_{number}": clip.noise_um for number, clip in enumerate(self.clips, 1)},
            **{f"clip_temperature_{number}": 0.02 for number in range(1, len(self.clips) + 1)},
            "air_temperature": 0.02,
            "humidity": 0.1,
            "photosynthesis": 0.1,
            "transpiration": 0.01,
        }

    def signals(self, state: State) -> list[float]:
        time_s, air, plant, clips_c, cuvette = state
        # The cuvette's leaf is last and has no clip, so the zip leaves it out.
        thicknesses_um = [
            clip.indicated_um(0.0 if self._control else leaf.thickness_um(leaf_state), clip_c, time_s)
            for clip, clip_c, leaf, leaf_state in zip(
                self.clips, clips_c, self.plant.leaves, plant.leaves, strict=False
            )
        ]
        return [*thicknesses_um, *clips_c, air.temperature_c, air.humidity_pct, *cuvette]
