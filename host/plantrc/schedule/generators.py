"""Seeded schedules of values that are drawn and held."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace

from plantrc.durations import MINUTE_MS, format_duration, parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.rig.climate import climate_outputs
from plantrc.schedule.arguments import RigSource
from plantrc.schedule.correlation import decorrelated, time_grid_ms, total_light
from plantrc.schedule.drafting import Draft, Names, Part, Ranges, draw_length_ms, parse_bounds_ms
from plantrc.schedule.model import Schedule

_Step = tuple[int, float, bool]


def random_schedule(
    rig: RigSource,
    *,
    duration: str = "8d",
    seed: int = 1,
    hold: tuple[str, str] = ("5m", "45m"),
    day: Ranges | None = None,
    night: Ranges | None = None,
    vary: Names = (),
) -> Schedule:
    """Random holds inside the rig's day and night, arranged so that no output foretells another.

    `duration` counts from midnight, and each value lasts between the two times of `hold`. The same `seed`
    gives the same schedule. `day` and `night` give ranges by output name or glob. Left out, an output
    varies around its holding value; one that is off at night, as lamps are, stays off then and uses all of
    its limits by day. Outputs that `vary` does not name, if it names any, follow the holding programme.
    """
    draft = Draft(rig, duration, day, night, vary)
    lengths_ms = _hold_lengths_ms(draft, hold)
    _draw_holds(draft, seed, lengths_ms)
    _decorrelate(draft)
    shortest, longest = map(format_duration, lengths_ms)
    return draft.finish(f"random holds of {shortest} to {longest} with seed {seed}")


def uniform_schedule(
    rig: RigSource,
    *,
    duration: str = "8d",
    seed: int = 1,
    step: str = "10m",
    day: Ranges | None = None,
    night: Ranges | None = None,
    vary: Names = (),
) -> Schedule:
    """An independent uniform value at every `step`, which is what measures of capacity assume.

    The other arguments are those of `random_schedule`.
    """
    draft = Draft(rig, duration, day, night, vary)
    step_ms = parse_duration_ms(step)
    draft.refuse_if_too_many(draft.end_ms / step_ms)
    _draw_holds(draft, seed, (step_ms, step_ms))
    return draft.finish(f"independent uniform steps of {format_duration(step_ms)} with seed {seed}")


def repeat_schedule(
    rig: RigSource,
    *,
    duration: str = "8d",
    seed: int = 1,
    length: str = "3h",
    gap: tuple[str, str] = ("1h", "3h"),
    hold: tuple[str, str] = ("5m", "45m"),
    day: Ranges | None = None,
    night: Ranges | None = None,
    vary: Names = (),
) -> Schedule:
    """One random sequence, played again and again by day, each time after another random history.

    A plant with fading memory responds more and more alike as the sequence goes on. The sequence lasts
    `length`, and a history between the two times of `gap`. The rest is as in `random_schedule`.
    """
    draft = Draft(rig, duration, day, night, vary)
    length_ms, lengths_ms = parse_duration_ms(length), _hold_lengths_ms(draft, hold)
    gaps_ms = parse_bounds_ms(gap)
    draft.refuse_if_too_many(2 * len(draft.varied) * draft.end_ms / (length_ms + gaps_ms[0]))
    draws = random.Random(f"{seed} gaps")
    stretches: list[tuple[Part, bool]] = []
    for time_ms, end_ms, is_day in draft.parts:
        while is_day and (start_ms := time_ms + draw_length_ms(draws, gaps_ms)) + length_ms <= end_ms:
            stretches += [
                (Part(time_ms, start_ms, True), False),
                (Part(start_ms, start_ms + length_ms, True), True),
            ]
            time_ms = start_ms + length_ms
        if time_ms < end_ms:
            stretches.append((Part(time_ms, end_ms, is_day), False))
    plays = [part for part, is_sequence in stretches if is_sequence]
    if len(plays) < 2:
        raise PlantrcError("the sequence fits less than twice into the days; shorten it or its gaps")
    for name in draft.varied:
        history = random.Random(f"{seed} {name}")
        steps: list[_Step] = []
        for part, is_sequence in stretches:
            source = random.Random(f"{seed} {name} sequence") if is_sequence else history
            steps += _steps(draft, source, name, part, lengths_ms)
        draft.set(name, steps)
    draft.notes = {part.start_ms: f"sequence {number}" for number, part in enumerate(plays, 1)}
    return draft.finish(
        f"a sequence of {format_duration(length_ms)} played {len(plays)} times with seed {seed}"
    )


def _hold_lengths_ms(draft: Draft, hold: tuple[str, str]) -> tuple[int, int]:
    lengths_ms = parse_bounds_ms(hold)
    changes = len(draft.varied) * 2 * draft.end_ms / sum(lengths_ms)
    moments = draft.end_ms / math.gcd(MINUTE_MS, *lengths_ms)
    draft.refuse_if_too_many(min(changes, moments))
    return lengths_ms


def _draw_holds(draft: Draft, seed: int, lengths_ms: tuple[int, int]) -> None:
    for name in draft.varied:
        draws = random.Random(f"{seed} {name}")
        draft.set(
            name, [step for part in draft.parts for step in _steps(draft, draws, name, part, lengths_ms)]
        )


def _steps(
    draft: Draft, draws: random.Random, name: str, part: Part, lengths_ms: tuple[int, int]
) -> Iterator[_Step]:
    """A remainder at the end that is too short for a hold goes to the hold before it."""
    time_ms = part.start_ms
    while time_ms == part.start_ms or time_ms + lengths_ms[0] <= part.end_ms:
        yield time_ms, draft.draw(draws, name, part.is_day), part.is_day
        time_ms += draw_length_ms(draws, lengths_ms)


def _decorrelate(draft: Draft) -> None:
    """Each output against the total light and the outputs before it. Humidity is last: it has a floor."""
    lights, _, humidity = climate_outputs(draft.rig)
    times_ms = time_grid_ms(0, draft.end_ms)
    settled = (
        [total_light(draft.rig, {name: draft.holds[name].at(times_ms) for name in lights})] if lights else []
    )
    for name in sorted(
        (name for name in draft.varied if name not in lights), key=lambda name: name == humidity
    ):
        if name == humidity:
            draft.keep_under_vpd_cap()
        draft.holds[name] = replace(
            draft.holds[name], values=decorrelated(draft.holds[name], settled, times_ms)
        )
        settled.append(draft.holds[name].at(times_ms))
