"""Typed and numeric columns as microseconds."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.arrays import BoolArray, is_valid, to_integers
from plantrc.importers.raw_table import RawTable
from plantrc.importers.spelling import SECONDS_PER_UNIT, words

_QUARTER_HOUR_US = 900 * SECOND_US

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


def typed_times(table: RawTable, position: int) -> Times:
    """From Arrow's timestamps, dates, durations or times of day."""
    values = table.column(position)
    kind = values.type
    unit = "d" if kind == pa.date32() else "ms" if kind == pa.date64() else kind.unit
    counts, valid = to_integers(values), is_valid(values)
    _check_range(table, position, counts, SECONDS_PER_UNIT[unit])
    time_us = counts // 1000 if unit == "ns" else counts * round(SECONDS_PER_UNIT[unit] * SECOND_US)
    offset_s = _utc_offset_s(table, kind, int(time_us[valid.argmax()]))
    shift_us = None
    if getattr(kind, "tz", None) not in (None, "UTC"):
        # Offsets change on the quarter hour, and a record has far fewer of those than rows.
        quarters, of_row = np.unique(time_us // _QUARTER_HOUR_US, return_inverse=True)
        offsets_s = [_utc_offset_s(table, kind, quarter * _QUARTER_HOUR_US) for quarter in quarters.tolist()]
        shift_us = shifts_us(np.array(offsets_s)[of_row], valid)
    dated = pa.types.is_timestamp(kind) or pa.types.is_date(kind)
    return Times(time_us, valid, offset_s, dated, shift_us=shift_us)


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
    if not unit and (packed_us := _unpack_digits(known)) is not None:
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
    _check_range(table, position, values, SECONDS_PER_UNIT[unit])
    time_us = np.rint(values * (SECONDS_PER_UNIT[unit] * SECOND_US)).astype(np.int64)
    reading = f"{table.describe(position)} is read as"
    if _is_unix(known.min(), unit):
        return Times(
            time_us, valid, 0, notices=(f"{reading} Unix time in {unit}, so the time of day is UTC",)
        )
    return Times(time_us, valid, dated=False, notices=(f"{reading} elapsed time in {unit}",))


def _is_unix(count: float, unit: str) -> bool:
    return count * SECONDS_PER_UNIT[unit] >= _FIRST_UNIX_S


def _stated_unit(table: RawTable, position: int) -> str | None:
    stated = words(table.names[position]) + words(table.units.get(position, ""))
    return next((word for word in reversed(stated) if word in SECONDS_PER_UNIT), None)


def _unpack_digits(values: FloatArray) -> IntArray | None:
    """YYYYMMDD, with or without hh, mm and ss, if every value is such a time from 1900 to 2099."""
    for n_digits in (8, 10, 12, 14):
        scale = 10 ** (n_digits - 4)
        if values.min() >= 1900 * scale and values.max() < 2100 * scale and not (values % 1).any():
            digits = values.astype(np.int64) * 10 ** (14 - n_digits)
            month, day, hour, minute, second = (digits // 10**power % 100 for power in (8, 6, 4, 2, 0))
            months = ((digits // 10**10 - 1970) * 12 + month - 1).astype("datetime64[M]")
            days = months.astype("datetime64[D]") + (day - 1).astype("timedelta64[D]")
            real_date = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
            if (real_date & (hour <= 24) & (minute < 60) & (second < 60)).all():
                seconds: IntArray = days.astype(np.int64) * 86_400 + hour * 3600 + minute * 60 + second
                return seconds * SECOND_US
    return None


def _check_range(table: RawTable, position: int, counts: IntArray | FloatArray, unit_s: float) -> None:
    for row in (int(counts.argmin()), int(counts.argmax())):
        if not _EARLIEST_S < float(counts[row]) * unit_s < _LATEST_S:
            raise PlantrcError(f"{table.locate(position, row)}: {counts[row]} is out of range for a time")


def _utc_offset_s(table: RawTable, kind: pa.DataType, time_us: int) -> int | None:
    try:
        if not (zone := getattr(kind, "tz", None)):
            return None
        if zone == "UTC":
            return 0
        tzinfo = datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
    except (KeyError, ValueError, OSError) as error:
        raise PlantrcError(f"{table.source}: its time zone is not known: {error}") from error
    offset = datetime.fromtimestamp(time_us // SECOND_US, UTC).astimezone(tzinfo).utcoffset()
    return int(offset.total_seconds()) if offset else 0
