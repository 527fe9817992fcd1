"""Schedules with a set shape: plain days, sums of sines, and pulses."""

import random
from collections.abc import Mapping
from itertools import cycle

import numpy as np

from plantrc.dataset.selection import as_list
from plantrc.durations import (
    DAY_MS,
    MINUTE_MS,
    SECOND_MS,
    format_duration,
    format_time_of_day,
    parse_duration_ms,
    parse_time_of_day_ms,
)
from plantrc.errors import PlantrcError
from plantrc.rig.climate import climate_outputs
from plantrc.schedule.arguments import RigSource, as_rig
from plantrc.schedule.checks import check_schedule
from plantrc.schedule.drafting import Draft, Names, Ranges, draw_length_ms, matching_outputs, parse_bounds_ms
from plantrc.schedule.model import Row, Schedule
from plantrc.schedule.timeline import Times

Values = Mapping[str, float]

_STEPS_PER_PERIOD = 10
_ROUND_STEPS_MS = (MINUTE_MS, SECOND_MS, 10, 1)


def diurnal_schedule(
    rig: RigSource,
    *,
    duration: str = "8d",
    dawn: str | None = None,
    dusk: str | None = None,
    twilight: str | None = "1h",
    day: Values | None = None,
    night: Values | None = None,
) -> Schedule:
    """The same day over and over; what is left out is as in the rig's holding programme.

    Outputs ramp up over `twilight` after dawn and down over `twilight` before dusk; with None they step.
    `dawn` and `dusk` are times of day, and `day` and `night` give values by output name or glob.
    """
    rig = as_rig(rig)
    draft = Draft(rig, duration, _as_ranges(day), _as_ranges(night))
    by_day, by_night = (
        _chosen_values(draft, given, is_day) for given, is_day in ((day, True), (night, False))
    )
    dawn_ms = (parse_time_of_day_ms(dawn) if dawn else rig.holding.dawn_ms) % DAY_MS
    dusk_ms = parse_time_of_day_ms(dusk) if dusk else rig.holding.dusk_ms
    light_ms, twilight_ms = (dusk_ms - dawn_ms) % DAY_MS, parse_duration_ms(twilight) if twilight else 0
    if light_ms <= 2 * twilight_ms:
        raise PlantrcError("the day must be under 24 h, and longer than its two twilights")

    # Corners of yesterday, today and tomorrow, so that a day that spans midnight needs nothing special.
    day_corners_ms = (0, twilight_ms, light_ms - twilight_ms, light_ms)
    corners_ms = [days * DAY_MS + dawn_ms + ms for days in (-1, 0, 1) for ms in day_corners_ms]
    shares = [0, 1, 1, 0] * 3

    def row(time_ms: int, ramp: bool) -> Row:
        share = float(np.interp(time_ms + 0.5 * (not twilight_ms), corners_ms, shares))
        values = {name: by_night[name] + share * (by_day[name] - by_night[name]) for name in rig.outputs}
        digits = {name: 0 if output.whole_numbers else 6 for name, output in rig.outputs.items()}
        return Row(
            time_ms, {name: round(values[name], digits[name]) for name in values}, "ramp" if ramp else "step"
        )

    first_end_ms = min(DAY_MS, draft.end_ms)
    rows = [row(0, False)]
    for time_ms in sorted({ms for ms in corners_ms if 0 < ms < first_end_ms} | {first_end_ms}):
        following = row(time_ms, bool(twilight_ms))
        if time_ms < first_end_ms or (twilight_ms and following.values != rows[-1].values):
            rows.append(following if following.values != rows[-1].values else row(time_ms, False))
    rows += [Row(DAY_MS, action="repeat", repeat_ms=DAY_MS)] * (draft.end_ms > DAY_MS)
    comment = f"days from {format_time_of_day(dawn_ms)} to {format_time_of_day(dusk_ms)}"
    schedule = Schedule(tuple(rig.outputs), [*rows, Row(draft.end_ms, action="end")], comment=comment)
    check_schedule(schedule, rig)
    return schedule


def multisine_schedule(
    rig: RigSource,
    *,
    duration: str = "8d",
    seed: int = 1,
    periods: tuple[str, str] = ("20m", "8h"),
    tones: int = 6,
    day: Ranges | None = None,
    night: Ranges | None = None,
    vary: Names = (),
) -> Schedule:
    """For each output a sum of `tones` sines with random phases, which fills its range by day and night.

    Each sine fits a whole number of times into the schedule, belongs to one output only, and is no
    harmonic of the day, so a spectrum of the response tells the outputs and the plant's own rhythm apart.
    Their periods lie between the two `periods`. The other arguments are those of `random_schedule`.
    """
    draft = Draft(rig, duration, day, night, vary)
    shortest_ms, longest_ms = parse_bounds_ms(periods)
    finest_ms = max(shortest_ms // _STEPS_PER_PERIOD, 1)
    step_ms = next(finest_ms // unit * unit for unit in _ROUND_STEPS_MS if finest_ms >= unit)
    draft.refuse_if_too_many(draft.end_ms / step_ms)
    cycles = _cycle_counts(draft.end_ms, shortest_ms, longest_ms, tones, len(draft.varied))
    dawns_and_dusks_ms = [part.start_ms for part in draft.parts]
    times_ms = np.union1d(np.arange(0, draft.end_ms, step_ms), dawns_and_dusks_ms)
    parts = np.searchsorted(dawns_and_dusks_ms, times_ms, side="right") - 1
    is_day = np.array([part.is_day for part in draft.parts])[parts].tolist()
    comment = [f"multisine with seed {seed}; cycles in {format_duration(draft.end_ms)}:"]
    for name, own in zip(draft.varied, cycles, strict=True):
        draws = random.Random(f"{seed} {name}")
        wave = np.zeros(len(times_ms))
        for count in own:
            wave += np.sin(2 * np.pi * (count * times_ms / draft.end_ms + draws.random()))
        shares = (0.5 + 0.5 * wave / np.abs(wave).max()).tolist()
        steps = zip(times_ms.tolist(), shares, is_day, strict=True)
        draft.set(name, [(ms, draft.within(name, by_day, share), by_day) for ms, share, by_day in steps])
        comment.append(f"{name} {' '.join(map(str, own))}")
    return draft.finish("\n".join(comment))


def impulse_schedule(
    rig: RigSource,
    *,
    duration: str = "8d",
    seed: int = 1,
    width: str = "10m",
    gap: tuple[str, str] = ("2h", "4h"),
    level: Values | None = None,
    vary: Names = (),
) -> Schedule:
    """The holding programme with short pulses by day, at random gaps so that the clock can't foretell them.

    The outputs in `vary` and `level` take turns; left out, the lights do. An output with no `level` goes to
    the end of its default range that is further from its holding value. A pulse lasts `width`, after a rest
    between the two times of `gap`. The other arguments are those of `random_schedule`.
    """
    rig = as_rig(rig)
    pulsed = [*as_list(vary), *(level or {})] or climate_outputs(rig).lights or list(rig.outputs)[:1]
    draft = Draft(rig, duration, _as_ranges(level), None, pulsed)
    width_ms = parse_duration_ms(width)
    gaps_ms = parse_bounds_ms(gap)
    draft.refuse_if_too_many(2 * draft.end_ms / (width_ms + gaps_ms[0]))
    # The humidity gets a step at each pulse too, so that the VPD cap raises it only for that long.
    steps: dict[str, list[tuple[int, float, bool]]] = {name: [] for name in rig.outputs}
    draws, turns = random.Random(f"{seed} gaps"), cycle(draft.varied)
    for time_ms, end_ms, is_day in draft.parts:
        for name in rig.outputs:
            steps[name].append((time_ms, draft.holding(name, is_day), is_day))
        while is_day and (time_ms := time_ms + draw_length_ms(draws, gaps_ms)) + width_ms < end_ms:
            turn = next(turns)
            draft.notes[time_ms] = f"pulse of {turn}"
            for name in {turn, climate_outputs(rig).humidity or turn}:
                usual = draft.holding(name, True)
                peak = max(draft.ranges[True][name], key=lambda value: (round(abs(value - usual), 6), value))
                steps[name] += [
                    (time_ms, peak if name == turn else usual, True),
                    (time_ms + width_ms, usual, True),
                ]
            time_ms += width_ms
    if not draft.notes:
        raise PlantrcError("no pulse fits into the days; choose shorter gaps or a longer duration")
    for name in rig.outputs:
        draft.set(name, steps[name])
    return draft.finish(f"{len(draft.notes)} pulses of {format_duration(width_ms)} with seed {seed}")


def _as_ranges(values: Values | None) -> Ranges:
    return {name: (value, value) for name, value in (values or {}).items()}


def _chosen_values(draft: Draft, given: Values | None, is_day: bool) -> dict[str, float]:
    named = matching_outputs(draft.rig, given or ())
    return {
        name: draft.ranges[is_day][name][0] if name in named else draft.holding(name, is_day)
        for name in draft.rig.outputs
    }


def _cycle_counts(
    end_ms: int, shortest_ms: int, longest_ms: int, tones: int, outputs: int
) -> list[list[int]]:
    free = np.arange(-(-end_ms // longest_ms), end_ms // shortest_ms + 1)
    free = free[free * DAY_MS % end_ms != 0] if end_ms > DAY_MS else free
    days, rest_ms = divmod(end_ms, DAY_MS)
    if not rest_ms and days // 2 >= outputs:
        # Day and night give each line sidebands, whole cycles a day away. Here they keep to their output too.
        owners = (np.minimum(free % days, -free % days) - 1) % outputs
        return [_spread_on_log_scale(free[owners == output], tones) for output in range(outputs)]
    shared = _spread_on_log_scale(free, tones * outputs)
    return [shared[output::outputs] for output in range(outputs)]


def _spread_on_log_scale(free: Times, count: int) -> list[int]:
    if not 0 < count <= len(free):
        raise PlantrcError(
            f"{count} sines are needed and {len(free)} fit; widen the periods, lengthen the schedule, "
            "or take fewer tones or outputs"
        )
    wanted = np.searchsorted(free, np.geomspace(free[0], free[-1], count).round(6))
    order = np.arange(count)
    distinct = np.minimum(np.maximum.accumulate(wanted - order), len(free) - count) + order
    return [int(cycles) for cycles in free[distinct]]
