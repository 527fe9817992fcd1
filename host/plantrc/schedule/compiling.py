"""Between a schedule and the table that the board plays."""

import math

import numpy as np

from plantrc.durations import SECOND_MS, format_duration
from plantrc.errors import PlantrcError
from plantrc.rig.calibration import to_units
from plantrc.rig.compiling import outputs_crc
from plantrc.rig.model import Rig
from plantrc.rig.outputs import Output, to_codes
from plantrc.schedule.checks import check_schedule
from plantrc.schedule.model import Row, Schedule
from plantrc_protocol.schedule_table import MAX_TICKS, Record, ScheduleTable, encode_table

_MAX_DECIMALS = 9


def compile_schedule(schedule: Schedule, rig: Rig) -> bytes:
    """One record for each row. Refuses a schedule that breaks the rig's limits."""
    timeline = check_schedule(schedule, rig)
    rows = schedule.rows
    tick_ms = math.gcd(SECOND_MS, *(row.time_ms for row in rows), *(row.repeat_ms for row in rows))
    if rows[-1].time_ms // tick_ms > MAX_TICKS:
        longest = format_duration(MAX_TICKS * tick_ms, max_terms=1)
        raise PlantrcError(
            f"{schedule.source}: with times as fine as {tick_ms}ms, a schedule can last {longest}"
        )

    codes = [to_codes(output, timeline.values[name]) for name, output in rig.outputs.items()]
    ramp_masks = sum(timeline.ramping[name].astype(np.int64) << bit for bit, name in enumerate(rig.outputs))
    columns = zip(rows, np.array(codes, np.int64).T.tolist(), np.asarray(ramp_masks).tolist(), strict=True)
    records = [Record(row.time_ms, tuple(row_codes), mask, row.repeat_ms) for row, row_codes, mask in columns]
    return encode_table(records, tick_ms, outputs_crc(rig))


def open_table(table: bytes) -> ScheduleTable:
    return ScheduleTable(lambda offset, count: table[offset : offset + count], len(table))


def decompile_schedule(encoded: bytes, rig: Rig) -> Schedule:
    """What a board plays, as a schedule that would play the same."""
    table = open_table(encoded)
    records = [table.record(index) for index in range(table.record_count)]
    names = tuple(rig.outputs)
    values = [
        _plainest_values(rig.outputs[name], [r.codes[i] for r in records]) for i, name in enumerate(names)
    ]
    rows = []
    previous = None
    for index, record in enumerate(records[:-1]):
        if record.repeat_ms:
            rows.append(Row(record.start_ms, action="repeat", repeat_ms=record.repeat_ms))
            previous = None
            continue
        reached: dict[str, float] = {}
        stepped: dict[str, float] = {}
        for bit, name in enumerate(names):
            if previous and previous.ramp_mask >> bit & 1:
                if previous.start_ms < record.start_ms:
                    reached[name] = values[bit][index]
            elif not previous or previous.codes[bit] != record.codes[bit] or record.ramp_mask >> bit & 1:
                stepped[name] = values[bit][index]
        rows += [
            row
            for row in (Row(record.start_ms, reached, "ramp"), Row(record.start_ms, stepped))
            if row.values
        ]
        previous = record
    return Schedule(names, [*rows, Row(table.end_ms, action="end")])


def _plainest_values(output: Output, codes: list[int]) -> list[float]:
    """For each code, the value with the fewest decimals that gives it: 21, not 21.001."""
    exact = to_units(output.calibration, codes)
    plainest = exact
    for decimals in range(_MAX_DECIMALS, -1, -1):
        rounded = np.clip(np.round(exact, decimals), output.limits[0], output.limits[1])
        plainest = np.where(to_codes(output, rounded) == codes, rounded, plainest)
    return [float(value) for value in plainest]
