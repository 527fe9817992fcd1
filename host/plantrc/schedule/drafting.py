"""What all generators share: the plant's days and nights, each output's range in them, and the rows."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from plantrc.dataset.selection import as_list
from plantrc.durations import DAY_MS, MINUTE_MS, parse_duration_ms
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.rig.climate import climate_outputs, driest_humidity_pct
from plantrc.rig.model import Rig
from plantrc.rig.outputs import setpoint_problem
from plantrc.schedule.arguments import RigSource, as_rig
from plantrc.schedule.checks import check_schedule, unknown_output
from plantrc.schedule.correlation import Holds
from plantrc.schedule.model import MAX_DAYS, MAX_ROWS, Row, Schedule
from plantrc.schedule.timeline import Floats, Times
from plantrc_protocol.daylight import day_or_night

Range = tuple[float, float]
Ranges = Mapping[str, Range]
Names = str | Sequence[str]

# How far a default range reaches either side of the holding value, as a share of the span of the limits.
_DEFAULT_SPREAD = 0.3
_SIGNIFICANT_DIGITS = 3


class Part(NamedTuple):
    """A day or a night."""

    start_ms: int
    end_ms: int
    is_day: bool


def matching_outputs(rig: Rig, patterns: Iterable[str]) -> list[str]:
    """By exact name or glob, in the rig's order."""
    found = {p: [name for name in rig.outputs if fnmatchcase(name, p)] for p in patterns}
    refuse_if_any([unknown_output(pattern, rig) for pattern, names in found.items() if not names])
    return [name for name in rig.outputs if any(name in names for names in found.values())]


def draw_length_ms(draws: random.Random, lengths_ms: tuple[int, int]) -> int:
    """In whole minutes, where the bounds are."""
    grid_ms = math.gcd(MINUTE_MS, *lengths_ms)
    return lengths_ms[0] + grid_ms * math.floor(
        draws.random() * ((lengths_ms[1] - lengths_ms[0]) // grid_ms + 1)
    )


def parse_bounds_ms(bounds: tuple[str, str]) -> tuple[int, int]:
    shortest_ms, longest_ms = sorted(map(parse_duration_ms, bounds))
    return shortest_ms, longest_ms


class Draft:
    """A schedule being made. Outputs that are not in `varied` follow the rig's holding day and night."""

    def __init__(
        self, rig: RigSource, duration: str, day: Ranges | None, night: Ranges | None, vary: Names = ()
    ) -> None:
        self.rig = rig = as_rig(rig)
        self.end_ms = parse_duration_ms(duration)
        if self.end_ms > MAX_DAYS * DAY_MS:
            raise PlantrcError(f"a schedule can last at most {MAX_DAYS} days")
        self.varied = matching_outputs(rig, as_list(vary) or ["*"])
        self.parts = list(self._parts())
        self.ranges = {True: self._ranges(True, day or {}), False: self._ranges(False, night or {})}
        self.holds: dict[str, Holds] = {}
        self.notes: dict[int, str] = {}
        for name in rig.outputs:
            self.set(name, [(p.start_ms, self.holding(name, p.is_day), p.is_day) for p in self.parts])

    def holding(self, name: str, is_day: bool) -> float:
        return (self.rig.holding.day if is_day else self.rig.holding.night)[name]

    def refuse_if_too_many(self, rows: float) -> None:
        if rows + len(self.parts) > 0.95 * MAX_ROWS:
            raise PlantrcError(
                f"that takes more than {MAX_ROWS:,} rows; choose slower changes or a shorter duration"
            )

    def draw(self, draws: random.Random, name: str, is_day: bool) -> float:
        low, high = self.ranges[is_day][name]
        if self.rig.outputs[name].whole_numbers:
            return float(low + math.floor(draws.random() * (high - low + 1)))
        return self.within(name, is_day, draws.random())

    def within(self, name: str, is_day: bool, share: float) -> float:
        """That far up the output's range, with no more digits than mean something."""
        low, high = self.ranges[is_day][name]
        return float(min(max(round(low + share * (high - low), self._decimals(name)), low), high))

    def set(self, name: str, steps: Iterable[tuple[int, float, bool]]) -> None:
        """From (start, value, whether it is day) in order of time."""
        starts_ms, values, is_day = zip(*steps, strict=True)
        floors = np.full(len(values), -np.inf)
        self.holds[name] = Holds(np.array(starts_ms), np.array(values, np.float64), np.array(is_day), floors)

    def keep_under_vpd_cap(self) -> None:
        """Each hold of the humidity is raised to what the warmest moment in it needs."""
        _, temperature, humidity = climate_outputs(self.rig)
        if not (temperature and humidity and self.rig.plant):
            return
        warmth, damp = self.holds[temperature], self.holds[humidity]
        moments_ms: Times = np.union1d(warmth.starts_ms, damp.starts_ms)
        warmest_c = np.maximum.reduceat(warmth.at(moments_ms), np.searchsorted(moments_ms, damp.starts_ms))
        scale = 10.0 ** self._decimals(humidity)
        floors: Floats = np.ceil(driest_humidity_pct(warmest_c, self.rig.plant.max_vpd_kpa) * scale) / scale
        if floors.max() > self.rig.outputs[humidity].limits[1]:
            raise PlantrcError(
                f"at {warmest_c.max():g} °C no humidity that the rig allows keeps the VPD under its cap of "
                f"{self.rig.plant.max_vpd_kpa:g} kPa; choose a lower range for {temperature}"
            )
        self.holds[humidity] = Holds(damp.starts_ms, np.maximum(damp.values, floors), damp.is_day, floors)

    def finish(self, comment: str) -> Schedule:
        self.keep_under_vpd_cap()
        changes: dict[int, dict[str, float]] = defaultdict(dict, {time_ms: {} for time_ms in self.notes})
        for name, holds in self.holds.items():
            changing = np.flatnonzero(np.diff(holds.values, prepend=np.inf))
            for time_ms, value in zip(
                holds.starts_ms[changing].tolist(), holds.values[changing].tolist(), strict=True
            ):
                changes[time_ms][name] = value
        rows = [Row(ms, changes[ms], note=self.notes.get(ms, "")) for ms in sorted(changes)]
        schedule = Schedule(tuple(self.rig.outputs), [*rows, Row(self.end_ms, action="end")], comment=comment)
        check_schedule(schedule, self.rig)
        return schedule

    def _decimals(self, name: str) -> int:
        output = self.rig.outputs[name]
        span = output.limits[1] - output.limits[0]
        return (
            0 if output.whole_numbers or not span else _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(span))
        )

    def _parts(self) -> Iterator[Part]:
        time_ms = 0
        while time_ms < self.end_ms:
            is_day, steady_ms = day_or_night(self.rig.holding.dawn_ms, self.rig.holding.dusk_ms, time_ms)
            yield Part(time_ms, min(time_ms + steady_ms, self.end_ms), is_day)
            time_ms += steady_ms

    def _ranges(self, is_day: bool, given: Ranges) -> dict[str, Range]:
        chosen = {name: ends for glob, ends in given.items() for name in matching_outputs(self.rig, [glob])}
        problems, ranges = [], {}
        for name, output in self.rig.outputs.items():
            lowest, highest = output.limits
            centre, spread = self.holding(name, is_day), _DEFAULT_SPREAD * (highest - lowest)
            if name in chosen:
                ranges[name] = (min(chosen[name]), max(chosen[name]))
                found = [setpoint_problem(output, value) for value in dict.fromkeys(chosen[name])]
                found += ["it has a range, but is not among the outputs to vary"] * (name not in self.varied)
                problems += [f"{name} by {'day' if is_day else 'night'}: {text}" for text in found if text]
            elif self.rig.holding.night[name] == 0 == lowest:
                ranges[name] = (lowest, highest if is_day else lowest)
            else:
                spread = math.ceil(spread) if output.whole_numbers else spread
                low, high = round(centre - spread, 9), round(centre + spread, 9)
                ranges[name] = (max(low, lowest), min(high, highest))
        refuse_if_any(problems)
        return ranges
