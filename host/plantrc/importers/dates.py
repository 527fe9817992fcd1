"""Columns of text as dates and times of day. The order of day and month is never guessed."""

import re
from datetime import date, datetime

import numpy as np
import pyarrow as pa

from plantrc.dataset.daytime import DAY_US, SECOND_US
from plantrc.dataset.table import IntArray
from plantrc.importers.arrays import is_valid, to_floats, to_integers
from plantrc.importers.raw_table import DateOrder, RawTable
from plantrc.importers.spelling import DATE, MONTHS, WEEKDAY
from plantrc.importers.text_cells import all_end_with, distinct, matches, replace, split, tidy
from plantrc.importers.times import Times, shifts_us

_STAMP = (
    rf"(?:{WEEKDAY}(?P<date>{DATE}|\d{{8}})(?:$|[t_, ]+))?"
    r"(?:(?P<hour>\d{1,6}:|\d\d??)(?:(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r" *(?:(?P<half>[ap])\.? ?m\.?)? *(?P<zone>z|(?:utc|gmt)? ?[-+](?:[01]\d|\d)(?::?[0-5]\d)?|utc|gmt)?)?"
)
_ZONE = re.compile(r"([-+])(\d\d?):?(\d\d)?$")
_EXAMPLE = "write it like 2024-05-31 14:30:00, with an offset such as +02:00 in place of a zone's name"
_EPOCH_DAY = date(1970, 1, 1).toordinal()


def parse_times(table: RawTable, position: int, date_order: DateOrder | None) -> Times:
    """Dates, dates with times, or times of day alone."""
    text = table.column(position)
    try:
        return _parse_iso(text)
    except (pa.ArrowInvalid, ValueError):
        return _parse_any(table, position, replace(tidy(text), "[\u00a0\u202f]", " "), date_order)


def _parse_iso(text: pa.ChunkedArray) -> Times:
    valid = is_valid(text)
    first = text[int(valid.argmax())].as_py() or ""
    offset = datetime.fromisoformat(first).utcoffset()
    if (zone := _ZONE.search(first)) and offset is not None and not all_end_with(text, zone[0]):
        raise ValueError("the offset changes, which only the slower reader follows")
    stamps = text.cast(pa.timestamp("us", None if offset is None else "UTC"))
    return Times(to_integers(stamps), valid, None if offset is None else int(offset.total_seconds()))


def _parse_any(table: RawTable, position: int, text: pa.ChunkedArray, date_order: DateOrder | None) -> Times:
    valid = is_valid(text)
    understood, (date_text, hour_text, minute_text, second_text, half_text, zone_text) = split(text, _STAMP)
    dated, zoned, twelve_hour = is_valid(date_text), is_valid(zone_text), is_valid(half_text)
    hour, minute, second = (
        np.nan_to_num(to_floats(part.cast(pa.float64())))
        for part in (replace(hour_text, ":", ""), minute_text, replace(second_text, ",", "."))
    )
    # Without a date the hours may count on past 24, as on a stopwatch. 24:00 ends a logger's day.
    last_hour = np.where(dated, np.where(minute + second > 0, 23, 24), np.inf)
    bare_number = ~twelve_hour & (
        (is_valid(hour_text) & ~is_valid(minute_text)) | ~(dated | matches(hour_text, ".*:"))
    )
    first = int(valid.argmax())
    for wrong, problem in (
        (~understood | bare_number, f"is not a date or time; {_EXAMPLE}"),
        (hour > np.where(twelve_hour, 12, last_hour), "has an hour that does not exist"),
        (dated != dated[first], "differs from the first row: either all times have a date or none has"),
        (zoned != zoned[first], "differs from the first row: either all times have an offset or none has"),
    ):
        if (wrong := wrong & valid).any():
            raise table.cell_error(position, int(wrong.argmax()), problem)

    hour = np.where(twelve_hour, hour % 12 + 12 * matches(half_text, "p"), hour)
    time_us = np.rint((hour * 3600 + minute * 60 + second) * SECOND_US).astype(np.int64)
    if dated[first]:
        time_us += _parse_dates(table, position, date_text, date_order) * DAY_US
    if not zoned[first]:
        return Times(time_us, valid, dated=bool(dated[first]))
    zones, zone_index = distinct(zone_text)
    offset_s = np.array([_offset_s(zone) for zone in zones])[zone_index]
    utc_us, shift_us = time_us - offset_s * SECOND_US, shifts_us(offset_s, valid)
    return Times(utc_us, valid, int(offset_s[first]), bool(dated[first]), shift_us=shift_us)


def _offset_s(zone: str) -> int:
    if not (match := _ZONE.search(zone)):
        return 0
    return (-1 if match[1] == "-" else 1) * (int(match[2]) * 3600 + int(match[3] or 0) * 60)


def _parse_dates(table: RawTable, position: int, text: pa.ChunkedArray, order: DateOrder | None) -> IntArray:
    """Days since 1970. Each distinct date is read in every order, and only one order may fit them all."""
    cells, index = distinct(text)
    first_rows = np.unique(np.where(is_valid(text), index, len(cells)), return_index=True)[1]
    orders = [order] if order else ["dmy", "mdy"]
    readings = [[_day(cell, each) for cell in cells] for each in orders]
    complete = [days for days in readings if None not in days]
    if not complete:
        problem = (
            f"is not a date in the order {order}" if order else "is not a date, or not in the order above it"
        )
        raise table.cell_error(position, first_rows[max(days.index(None) for days in readings)], problem)
    days = np.array(complete[0], np.int64)
    if (differs := days != np.array(complete[-1])).any():
        problem = "may have the day or the month first; give --date-order dmy or --date-order mdy"
        raise table.cell_error(position, first_rows[differs.argmax()], problem)
    # 24-05-13, 24-05-14 would be valid with the day first, but a year apart.
    year_first = [_day(cell, "ymd") for cell in cells]
    if not order and None not in year_first and np.ptp(np.array(year_first)) < np.ptp(days):
        problem = "may have the year first; write years in four digits, or give --date-order if it is last"
        raise table.cell_error(position, first_rows[0], problem)
    return days[index]


def _day(cell: str, order: str) -> int | None:
    """The date in days since 1970, if there is one. `order` applies only where the cell leaves it open."""
    fields = (
        [cell[:4], cell[4:6], cell[6:]] if cell.isdigit() else re.findall(rf"\d+|{'|'.join(MONTHS)}", cell)
    )
    if len(fields) != 3:
        return None
    if len(fields[0]) == 4:
        order = "ymd"
    elif fields[0] in MONTHS:
        order = "mdy"
    elif fields[1] in MONTHS and order == "mdy":
        order = "dmy"
    numbers = [MONTHS.index(field) + 1 if field in MONTHS else int(field) for field in fields]
    year, month, day = (numbers[order.index(letter)] for letter in "ymd")
    if len(fields[order.index("y")]) <= 2:
        year += 2000 if year < 69 else 1900  # as strptime does
    try:
        return date(year, month, day).toordinal() - _EPOCH_DAY
    except ValueError:
        return None
