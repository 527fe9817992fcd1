"""What a schedule means for the plant and for the analysis."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from plantrc.durations import DAY_MS, MINUTE_MS, SECOND_MS, format_duration
from plantrc.rig.climate import climate_outputs, setpoint_par, setpoint_vpd_kpa
from plantrc.rig.model import Rig
from plantrc.rig.outputs import SwitchedOutput
from plantrc.schedule import correlation
from plantrc.schedule.arguments import RigSource, ScheduleSource, as_rig, as_schedule
from plantrc.schedule.checks import vpd_by_row_kpa
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.model import Schedule
from plantrc.schedule.timeline import Floats, Timeline, Times

TOTAL_LIGHT = "total light"
# Slower than this much of the time, and the chamber gets another signal than the one that was written.
_NOTABLE_SLEWING_SHARE = 0.25


@dataclass(frozen=True)
class Spread:
    unit: str
    min: float
    mean: float
    max: float


@dataclass(frozen=True)
class Correlation:
    """The strongest within 6 h, without the daily pattern: `first` with `second` as it is `lag_s` later."""

    first: str
    second: str
    r: float
    lag_s: float


@dataclass(frozen=True)
class ScheduleSummary:
    """`daily_light_mol_m2` has each day that the schedule covers wholly, if the rig gives its lamps' PAR."""

    duration_s: float
    rows: int
    table_bytes: int
    outputs: dict[str, Spread]
    daily_light_mol_m2: list[float]
    vpd: Spread | None
    max_vpd_kpa: float | None
    correlations: list[Correlation]
    notices: list[str]


class Profile:
    """A schedule that keeps to its rig, sampled on a grid."""

    def __init__(self, schedule: Schedule, rig: Rig) -> None:
        self.schedule, self.rig = schedule, rig
        self.table_bytes = len(compile_schedule(schedule, rig))
        self.timeline = Timeline(schedule)
        self.times_ms: Times = correlation.time_grid_ms(self.timeline.start_ms, self.timeline.end_ms)
        self.values = self.timeline.at(self.times_ms)
        self.vpd_kpa = setpoint_vpd_kpa(rig, self.values)
        self.lights = climate_outputs(rig).lights
        # Several lamps or groups count as one light.
        self.signals = dict(self.values)
        if len(self.lights) > 1:
            others = {name: values for name, values in self.values.items() if name not in self.lights}
            self.signals = {TOTAL_LIGHT: correlation.total_light(rig, self.values), **others}

    def unit(self, signal: str) -> str:
        if signal == TOTAL_LIGHT and setpoint_par(self.rig, self.values) is not None:
            return "µmol/m²/s"
        return self.rig.outputs[self.lights[0] if signal == TOTAL_LIGHT else signal].unit

    def correlograms(self) -> tuple[Floats, dict[tuple[str, str], Floats]]:
        """Lags in seconds, and the correlations for each pair that varies beyond its daily pattern."""
        if len(self.times_ms) < 2:
            return np.zeros(1), {}
        step_ms = int(self.times_ms[1] - self.times_ms[0])
        max_lag = correlation.max_lag(self.times_ms)
        is_day = self._is_day()
        residuals = {
            name: residual
            for name, values in self.signals.items()
            if correlation.varies(
                residual := correlation.without_daily_pattern(values, self.times_ms, is_day)
            )
        }
        return np.arange(-max_lag, max_lag + 1) * step_ms / SECOND_MS, {
            (first, second): correlation.lagged_correlation(residuals[first], residuals[second], max_lag)
            for first, second in combinations(residuals, 2)
        }

    def daily_light_mol_m2(self) -> dict[int, float]:
        """By the number of the day."""
        par = setpoint_par(self.rig, self.values)
        if par is None:
            return {}
        days = self.times_ms // DAY_MS
        means = np.bincount(days, par) / np.maximum(np.bincount(days), 1)
        whole_days = range(-(-self.timeline.start_ms // DAY_MS), self.timeline.end_ms // DAY_MS)
        return {day + 1: float(means[day]) * DAY_MS / SECOND_MS / 1e6 for day in whole_days}

    def summary(self) -> ScheduleSummary:
        lags_s, correlograms = self.correlograms()
        vpd = None
        if self.vpd_kpa is not None and (by_row := vpd_by_row_kpa(self.timeline, self.rig)) is not None:
            lasting = by_row[:, np.diff(self.timeline.times_ms) > 0]
            vpd = _spread("kPa", np.append(lasting, self.vpd_kpa), self.vpd_kpa)
        return ScheduleSummary(
            duration_s=(self.timeline.end_ms - self.timeline.start_ms) / SECOND_MS,
            rows=len(self.schedule.rows),
            table_bytes=self.table_bytes,
            outputs={
                # The rows have the extremes, which the grid could step over.
                name: _spread(output.unit, self.timeline.values[name], self.values[name])
                for name, output in self.rig.outputs.items()
            },
            daily_light_mol_m2=list(self.daily_light_mol_m2().values()),
            vpd=vpd,
            max_vpd_kpa=self.rig.plant.max_vpd_kpa if self.rig.plant else None,
            correlations=[
                Correlation(*pair, float(curve[peak := np.abs(curve).argmax()]), float(lags_s[peak]))
                for pair, curve in correlograms.items()
            ],
            notices=list(filter(None, [self._no_day_and_night(), *map(self._too_fast, self.rig.outputs)])),
        )

    def _is_day(self) -> NDArray[np.bool_]:
        holding = self.rig.holding
        light_ms = (holding.dusk_ms - holding.dawn_ms) % DAY_MS
        return np.asarray((self.times_ms - holding.dawn_ms) % DAY_MS < light_ms)

    def _no_day_and_night(self) -> str | None:
        """A forgotten row for dusk or dawn is within every limit."""
        if not self.lights:
            return None
        is_lit = correlation.total_light(self.rig, self.values) > 0
        firsts = np.append(0, np.flatnonzero(np.diff(is_lit)) + 1)
        spells_ms = np.diff(np.append(self.times_ms[firsts], self.timeline.end_ms))
        if spells_ms.max() <= DAY_MS:
            return None
        first = firsts[spells_ms.argmax()]
        length, day = format_duration(int(spells_ms.max()), max_terms=2), self.times_ms[first] // DAY_MS + 1
        return f"The plant has no {'night' if is_lit[first] else 'light'} for {length}, from day {day} on."

    def _too_fast(self, name: str) -> str | None:
        output, times_ms, values = self.rig.outputs[name], self.timeline.times_ms, self.timeline.values[name]
        changes = np.flatnonzero(np.diff(values)) + 1
        if isinstance(output, SwitchedOutput):
            rising = np.diff(values)[changes - 1] > 0
            needed_ms = np.where(rising, output.min_on_ms, output.min_off_ms)[:-1]
            early = (rising[1:] != rising[:-1]) & (np.diff(times_ms[changes]) < needed_ms)
            if early.any():
                on, off = format_duration(output.min_on_ms), format_duration(output.min_off_ms)
                return (
                    f"{name} switches back sooner than its relays may in {early.sum():,} rows; the board "
                    f"keeps them {on} on and {off} off."
                )
        elif output.slew_per_minute and len(changes):
            slewing_ms = np.abs(np.diff(values)).sum() / output.slew_per_minute * MINUTE_MS
            written_ms = np.diff(times_ms)[self.timeline.repeats_ms[:-1] == 0].sum()
            if slewing_ms > _NOTABLE_SLEWING_SHARE * written_ms:
                return (
                    f"{name} may move only {output.slew_per_minute:g} {output.unit} a minute, so it is "
                    f"on its way for {min(slewing_ms / written_ms, 1):.0%} of the time."
                )
        return None


def summarise_schedule(schedule: ScheduleSource, rig: RigSource) -> ScheduleSummary:
    """Ranges, daily light, VPD and lagged correlations. Refuses what an upload would."""
    return Profile(as_schedule(schedule), as_rig(rig)).summary()


def _spread(unit: str, extremes: Floats, samples: Floats) -> Spread:
    return Spread(unit, float(extremes.min()), float(samples.mean()), float(extremes.max()))
