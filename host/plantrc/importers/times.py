"""Typed and numeric columns as microseconds."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import is_valid, to_integers
from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.table import BoolArray, FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.raw_table import RawTable
from plantrc.importers.spelling import SECONDS_PER_UNIT, words
from plantrc.importers.zones import offsets_at, offsets_on_wall, parse_zone

_IN_UTC = ", so the time of day is UTC"

# The years 2 to 9998, which `datetime` can show in any zone.
_EARLIEST_S, _LATEST_S = -62.1e9, 253.37e9
# From 1973 on. No experiment counts its own seconds that far.
_FIRST_UNIX_S = 1e8
# 1970 to 2099 as spreadsheets count days.
_SPREADSHEET_DAYS = (25_569, 73_051)


@dataclass(frozen=True)
class Times:
    """`us` counts from 1970 if `dated`, and else from some start. It is 0 where not `valid`.

    `shift_us` is how far each row's offset from UTC is ahead of `utc_offset_s`, if it ever differs.
    """

    us: IntArray
    valid: BoolArray
    utc_offset_s: int | None = None
    dated: bool = True
    notices: tuple[str, ...] = ()
    shift_us: IntArray | None = None
    zone: str | None = None

    @property
    def wall_us(self) -> IntArray:
        """As the local clock showed them."""
        shift_us = 0 if self.shift_us is None else self.shift_us
        return self.us + (self.utc_offset_s or 0) * SECOND_US + shift_us


def typed_times(table: RawTable, position: int) -> Times:
    """From Arrow's timestamps, dates, durations or times of day."""
    values = table.column(position)
    kind = values.type
    unit = "d" if kind == pa.date32() else "ms" if kind == pa.date64() else kind.unit
    counts, valid = to_integers(values), is_valid(values)
    _check_counts(table, position, counts, SECONDS_PER_UNIT[unit])
    time_us = counts // 1000 if unit == "ns" else counts * round(SECONDS_PER_UNIT[unit] * SECOND_US)
    times = Times(time_us, valid, dated=pa.types.is_timestamp(kind) or pa.types.is_date(kind))
    if not (zone := getattr(kind, "tz", None)):
        return times
    times = replace(times, utc_offset_s=0)
    try:
        return times if zone == "UTC" else in_zone(times, zone, table)
    except PlantrcError as error:
        raise PlantrcError(f"{table.source}: {error}") from error


def shifts_us(offsets_s: IntArray, valid: BoolArray) -> IntArray | None:
    shift_s = (offsets_s - offsets_s[valid.argmax()]) * valid
    return shift_s * SECOND_US if shift_s.any() else None


def numeric_times(table: RawTable, position: int, values: FloatArray) -> Times:
    """From Unix time, digits such as 202405311430, or elapsed time in the column's unit."""
    valid = ~np.isnan(values)
    if not valid.any():
        return Times(np.zeros(len(values), np.int64), valid)
    known = values[valid]
    values = np.where(valid, values, 0)
    unit = _stated_unit(table, position)
    if not unit and (packed_us := unpack_digits(known)) is not None:
        time_us = np.zeros(len(values), np.int64)
        time_us[valid] = packed_us
        return Times(time_us, valid)
    if not unit and _SPREADSHEET_DAYS[0] <= known.min() <= known.max() < _SPREADSHEET_DAYS[1]:
        raise table.cell_error(
            position,
            int(valid.argmax()),
            "may be a spreadsheet's day number or a count of seconds; format the cells as dates and "
            "save again, or put the unit in the column's name, as in time_s",
        )
    unit = unit or next((each for each in ("ns", "us", "ms") if _is_unix(known.min(), each)), "s")
    _check_counts(table, position, values, SECONDS_PER_UNIT[unit])
    time_us = np.rint(values * (SECONDS_PER_UNIT[unit] * SECOND_US)).astype(np.int64)
    reading = f"{table.describe(position)} is read as"
    if _is_unix(known.min(), unit):
        return Times(time_us, valid, 0, notices=(f"{reading} Unix time in {unit}{_IN_UTC}",))
    return Times(time_us, valid, dated=False, notices=(f"{reading} elapsed time in {unit}",))


def _is_unix(count: float, unit: str) -> bool:
    return count * SECONDS_PER_UNIT[unit] >= _FIRST_UNIX_S


def _stated_unit(table: RawTable, position: int) -> str | None:
    stated = words(table.names[position]) + words(table.units.get(position, ""))
    return next((word for word in reversed(stated) if word in SECONDS_PER_UNIT), None)


def unpack_digits(values: FloatArray) -> IntArray | None:
    """YYYYMMDD, with or without hh, mm and ss, if every value is such a time from 1900 to 2099."""
    for n_digits in (8, 10, 12, 14):
        scale = 10 ** (n_digits - 4)
        if values.min() >= 1900 * scale and values.max() < 2100 * scale and not (values % 1).any():
            digits = values.astype(np.int64) * 10 ** (14 - n_digits)
            month, day, hour, minute, second = (digits // 10**power % 100 for power in (8, 6, 4, 2, 0))
            days, real_date = calendar_days(digits // 10**10, month, day)
            if (real_date & (hour <= 24) & (minute < 60) & (second < 60)).all():
                seconds: IntArray = days * 86_400 + hour * 3600 + minute * 60 + second
                return seconds * SECOND_US
    return None


def check_range(table: RawTable, times: Times) -> None:
    wrong = (times.us < _EARLIEST_S * SECOND_US) | (times.us > _LATEST_S * SECOND_US)
    if (wrong := wrong & times.valid).any():
        raise PlantrcError(
            f"{table.source}, {table.row_label(int(wrong.argmax()))}: the time is out of range"
        )


def _check_counts(table: RawTable, position: int, counts: IntArray | FloatArray, unit_s: float) -> None:
    for row in (int(counts.argmin()), int(counts.argmax())):
        if not _EARLIEST_S < float(counts[row]) * unit_s < _LATEST_S:
            raise PlantrcError(f"{table.locate(position, row)}: {counts[row]} is out of range for a time")


def in_zone(times: Times, name: str, table: RawTable) -> Times:
    """Times without a zone are on its clock. Others keep their instants, and take its time of day."""
    zone = parse_zone(name)
    if not (times.dated and times.valid.any()):
        return times
    rows = np.flatnonzero(times.valid)
    offsets_s, notices = np.zeros(len(times.us), np.int64), list(times.notices)
    if times.utc_offset_s is None:
        offsets_s[rows], doubts = offsets_on_wall(
            times.us[rows], zone, lambda row: f"{table.source}, {table.row_label(int(rows[row]))}"
        )
        utc_us, notices = times.us - offsets_s * SECOND_US, notices + doubts
    else:
        offsets_s[rows], utc_us = offsets_at(times.us[rows], zone), times.us
        notices = [notice.removesuffix(_IN_UTC) for notice in notices]
    shift_us = shifts_us(offsets_s, times.valid)
    key = getattr(zone, "key", None)
    return Times(utc_us, times.valid, int(offsets_s[rows[0]]), True, tuple(notices), shift_us, key)


def at_offset(times: Times, offset_s: int | None) -> Times:
    """Where a file states its offset apart from its times."""
    if offset_s is None or times.utc_offset_s is not None or not times.dated:
        return times
    return replace(times, us=times.us - offset_s * SECOND_US, utc_offset_s=offset_s)


def calendar_days(year: IntArray, month: IntArray, day: IntArray) -> tuple[IntArray, BoolArray]:
    """Days since 1970, and where there is such a date."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
    return days.astype(np.int64), (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
