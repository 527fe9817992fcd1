"""Whether a schedule makes sense, and keeps to a rig's limits."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from plantrc.errors import refuse_if_any
from plantrc.rig.climate import climate_outputs, vpd_kpa, vpd_problem
from plantrc.rig.model import Rig
from plantrc.rig.outputs import setpoint_problem
from plantrc.schedule.model import Row, Schedule
from plantrc.schedule.timeline import Floats, Timeline
from plantrc_protocol.schedule_table import MAX_REPEAT_DEPTH

_Problems = Iterator[tuple[Row, str]]

# Between two corners that keep to the cap, a ramp can still go over it.
_SHARES_OF_A_RAMP = np.linspace(0, 1, 9)[:, None]


def check_schedule(schedule: Schedule, rig: Rig) -> Timeline:
    refuse_if_any([f"{schedule.source}: {problem}" for problem in _outline(schedule, rig)])
    found = [*_order(schedule.rows), *_values(schedule.rows, rig), *_repeats(schedule.rows)]
    _refuse(schedule, found)
    timeline = Timeline(schedule)
    _refuse(schedule, list(_too_dry(schedule.rows, timeline, rig)))
    return timeline


def unknown_output(name: str, rig: Rig) -> str:
    return f"the rig has no output {name!r}; it has {', '.join(rig.outputs)}"


def vpd_by_row_kpa(timeline: Timeline, rig: Rig) -> Floats | None:
    """At points from each row to the next, with shape (points, rows - 1). None if the rig does not set it."""
    _, temperature, humidity = climate_outputs(rig)
    if not (temperature and humidity):
        return None
    rows = np.arange(len(timeline.times_ms) - 1)
    return vpd_kpa(*(timeline.between(name, rows, _SHARES_OF_A_RAMP) for name in (temperature, humidity)))


def _refuse(schedule: Schedule, found: list[tuple[Row, str]]) -> None:
    found.sort(key=lambda item: item[0].line or 0)
    refuse_if_any([f"{schedule.place(row)}: {problem}" for row, problem in found])


def _too_dry(rows: list[Row], timeline: Timeline, rig: Rig) -> _Problems:
    vpd = vpd_by_row_kpa(timeline, rig)
    if vpd is None or rig.plant is None:
        return
    names = [name for name in climate_outputs(rig)[1:] if name]
    peaks = np.where(np.diff(timeline.times_ms) > 0, vpd.max(axis=0), 0)
    # A row that only switches lamps is not to blame.
    over = (peaks > rig.plant.max_vpd_kpa) & (np.diff(peaks, prepend=0) != 0)
    for index in np.flatnonzero(over):
        share = float(_SHARES_OF_A_RAMP[vpd[:, index].argmax(), 0])
        values = {name: round(float(timeline.between(name, index, share)), 9) for name in names}
        if problem := vpd_problem(rig, values):
            yield rows[index + (share > 0)], "on the ramp to here, " * (share > 0) + problem


def _outline(schedule: Schedule, rig: Rig) -> Iterator[str]:
    for name in schedule.outputs:
        if name not in rig.outputs:
            yield unknown_output(name, rig)
        elif name in schedule.units and not _same_unit(schedule.units[name], unit := rig.outputs[name].unit):
            yield f"{name} is given in {schedule.units[name]!r}, and the rig sets it in {unit!r}"
    yield from (
        f"no column for the rig's output {name}" for name in rig.outputs if name not in schedule.outputs
    )
    if not schedule.rows or schedule.rows[-1].action != "end":
        yield "the last row must say when the schedule is over, with `end` in a column named action"
    elif schedule.rows[-1].time_ms == schedule.rows[0].time_ms:
        yield "the schedule ends as soon as it begins"


def _same_unit(stated: str, unit: str) -> bool:
    """But for the usual spellings: `C` and `deg C` for °C, `% RH` for %."""
    return len({re.sub(r"degrees?|deg|rh|[°º\s]", "", text.lower()) for text in (stated, unit)}) == 1


def _order(rows: list[Row]) -> _Problems:
    for row, following in pairwise(rows):
        if following.time_ms < row.time_ms:
            yield following, "this time is before that of the row above; after midnight, give the next day"
        if row.action == "end":
            yield row, "only the last row can be the end"


def _values(rows: list[Row], rig: Rig) -> _Problems:
    last_set: dict[str, Row] = {}
    for row in rows:
        if not row.sets_values:
            last_set = {}
            if row.values:
                yield row, f"`{row.action}` takes no values; give them in a row of their own above it"
            continue
        if not last_set and (row.action == "ramp" or len(row.values) < len(rig.outputs)):
            yield row, "the first row, and the first after a repeat, must be a step that gives every output"
        for name, value in row.values.items():
            if problem := setpoint_problem(rig.outputs[name], value):
                yield row, f"{name}: {problem}"
            previous = last_set.get(name)
            if (
                previous
                and previous.time_ms == row.time_ms
                and (previous.action, row.action) != ("ramp", "step")
            ):
                yield row, f"{name} is already set for this time"
            last_set[name] = row


def _repeats(rows: list[Row]) -> _Problems:
    # Repeats that a later one can still reach, deepest first: when each ends, and its depth.
    earlier: list[tuple[int, int]] = []
    for row, following in pairwise(rows):
        if row.action == "repeat":
            from_ms = row.time_ms - row.repeat_ms
            depth = 1 + next((depth for until_ms, depth in earlier if until_ms > from_ms), 0)
            if from_ms < rows[0].time_ms:
                yield row, "the stretch to repeat reaches back before the first row"
            if depth > MAX_REPEAT_DEPTH:
                yield row, f"repeats of repeats can go only {MAX_REPEAT_DEPTH} deep"
                return
            earlier = [*(entry for entry in earlier if entry[1] > depth), (following.time_ms, depth)]
