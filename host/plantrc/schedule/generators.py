"""Seeded schedules."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping

from plantrc.durations import DAY_MS, MINUTE_MS, format_duration, parse_duration_ms
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.rig.model import Holding, Rig, setpoint_problem
from plantrc.schedule.model import MAX_DAYS, MAX_ROWS, Row, Schedule
from plantrc_protocol.daylight import day_or_night

Range = tuple[float, float]

# How far a default range reaches either side of the holding value, as a share of the span of the limits.
_DEFAULT_SPREAD = 0.3
_SIGNIFICANT_DIGITS = 3


def random_schedule(
    rig: Rig,
    *,
    duration: str = "8d",
    seed: int = 1,
    hold: tuple[str, str] = ("5m", "45m"),
    day: Mapping[str, Range] | None = None,
    night: Mapping[str, Range] | None = None,
) -> Schedule:
    """Random holds inside the rig's day and night, drawn separately for each output.

    `day` and `night` give ranges by output. Left out, an output varies around its holding value; one that
    is off at night, as lamps are, stays off then and uses all of its limits by day.
    """
    end_ms = parse_duration_ms(duration)
    shortest_ms, longest_ms = sorted(parse_duration_ms(length) for length in hold)
    if end_ms > MAX_DAYS * DAY_MS:
        raise PlantrcError(f"a schedule can last at most {MAX_DAYS} days")
    if len(rig.outputs) * (2 * end_ms / (shortest_ms + longest_ms) + 2 * end_ms / DAY_MS) > 0.95 * MAX_ROWS:
        raise PlantrcError(
            f"that takes more than {MAX_ROWS:,} rows; choose longer holds or a shorter duration"
        )
    ranges = {is_day: _ranges(rig, is_day, given or {}) for is_day, given in ((True, day), (False, night))}
    grid_ms = math.gcd(MINUTE_MS, shortest_ms, longest_ms)

    changes: dict[int, dict[str, float]] = defaultdict(dict)
    for name, output in rig.outputs.items():
        # A stream for each output, so that changing one's range leaves the others as they were.
        draws = random.Random(f"{seed} {name}")
        span = output.limits[1] - output.limits[0]
        decimals = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(span))
        previous = None
        for time_ms, until_ms, is_day in _days_and_nights(rig.holding, end_ms):
            low, high = ranges[is_day][name]
            while time_ms < until_ms:
                if output.whole_numbers:
                    value = float(draws.randint(math.ceil(low), math.floor(high)))
                else:
                    value = min(max(round(draws.uniform(low, high), decimals), low), high)
                if value != previous:
                    changes[time_ms][name] = previous = value
                time_ms += draws.randrange(shortest_ms, longest_ms + 1, grid_ms)

    rows = [Row(time_ms, changes[time_ms]) for time_ms in sorted(changes)]
    comment = (
        f"random holds of {format_duration(shortest_ms)} to {format_duration(longest_ms)} with seed {seed}"
    )
    return Schedule(tuple(rig.outputs), [*rows, Row(end_ms, action="end")], comment=comment)


def _ranges(rig: Rig, is_day: bool, given: Mapping[str, Range]) -> dict[str, Range]:
    part = "day" if is_day else "night"
    problems = [
        f"the rig has no output {name!r}; it has {', '.join(rig.outputs)}"
        for name in given
        if name not in rig.outputs
    ]
    ranges = {}
    for name, output in rig.outputs.items():
        lowest, highest = output.limits
        if name in given:
            ranges[name] = (min(given[name]), max(given[name]))
            found = [setpoint_problem(output, value) for value in given[name]]
            problems += [f"{name} by {part}: {problem}" for problem in found if problem]
        elif rig.holding.night[name] == 0 == lowest:
            ranges[name] = (lowest, highest if is_day else lowest)
        else:
            centre = (rig.holding.day if is_day else rig.holding.night)[name]
            spread = _DEFAULT_SPREAD * (highest - lowest)
            ranges[name] = (max(centre - spread, lowest), min(centre + spread, highest))
    refuse_if_any(problems)
    return ranges


def _days_and_nights(holding: Holding, end_ms: int) -> Iterator[tuple[int, int, bool]]:
    time_ms = 0
    while time_ms < end_ms:
        is_day, steady_ms = day_or_night(holding.dawn_ms, holding.dusk_ms, time_ms)
        yield time_ms, min(time_ms + steady_ms, end_ms), is_day
        time_ms += steady_ms
