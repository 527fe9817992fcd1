"""Columns of text as dates and times of day. The order of day and month is never guessed."""

import re
from contextlib import suppress
from datetime import date, datetime

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import cast, from_strings, is_valid, to_floats, to_integers
from plantrc.dataset.daytime import DAY_US, SECOND_US
from plantrc.dataset.table import IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.raw_table import DateOrder, RawTable
from plantrc.importers.spelling import DATE, MONTHS, WEEKDAY
from plantrc.importers.text_cells import all_end_with, distinct, lift_minutes, matches, replace, split, tidy
from plantrc.importers.times import Times, shifts_us
from plantrc.importers.zones import offset_in

_STAMP = (
    rf"(?:{WEEKDAY}(?P<date>{DATE}|\d{{8}})(?:$|[t_, ]+))?"
    r"(?:(?P<days>\d{1,5}) days?,? +)?"
    r"(?:(?P<hour>\d{1,6}:|\d\d??)(?:(?P<minute>[0-5]\d)(?::?(?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r" *(?:(?P<half>[ap])\.? ?m\.?)? *(?P<zone>z|(?:utc|gmt)? ?[-+](?:[01]\d|\d)(?::?[0-5]\d)?|utc|gmt)?)?"
)
_ZONE = re.compile(r"([-+])(\d\d?):?(\d\d)?$")
_EXAMPLE = "write it like 2024-05-31 14:30:00, with an offset such as +02:00 in place of a zone's name"
_SHORT_FIELDS = re.compile(r"\d\d[-/.] ?\d\d?[-/.] ?\d\d")
# Loggers' programs write times in the manner of the computer's language.
_RESPELLINGS = {
    "[\u00a0\u202f]": " ",
    r"(\d{4}\.?,? +\d\d?)\.(\d\d)\.(\d\d)$": r"\1:\2:\3",
    r" (?:dop|vorm)\.$": " am",
    r" (?:odp|nachm)\.$": " pm",
}
_MANY_ROWS = 2_000
_EPOCH_DAY = date(1970, 1, 1).toordinal()


def parse_times(
    table: RawTable, position: int, date_order: DateOrder | None, is_clock: bool = False
) -> Times:
    """Dates, dates with times, or times of day alone. In a column that `is_clock`, 10.30.00 is no date."""
    text = table.column(position)
    if is_clock and "." in "".join(cell[:3] for cell in table.text_samples[position]):
        text = replace(text, r"^ *(\d\d?)\.(\d\d)\.(\d\d)", r"\1:\2:\3")
    try:
        return _parse_iso(text)
    except (pa.ArrowInvalid, ValueError):
        pass
    if len(text) > _MANY_ROWS:
        with suppress(PlantrcError):  # Reading every row then names the right one.
            return _parse_by_hour(table, position, text, date_order)
    return _parse_any(table, position, text, date_order)


def _parse_by_hour(table: RawTable, position: int, text: pa.ChunkedArray, order: DateOrder | None) -> Times:
    """The pattern is slow, and a long record has far fewer hours than rows."""
    on_the_hour, lost_s = lift_minutes(text)
    cells, index = distinct(on_the_hour)
    hours = _parse_any(table, position, pa.chunked_array([from_strings(cells or [None])]), order, len(text))
    valid = hours.valid[index] & is_valid(text)
    shift_us = None if hours.shift_us is None else hours.shift_us[index]
    return Times(
        hours.us[index] + lost_s * SECOND_US, valid, hours.utc_offset_s, hours.dated, shift_us=shift_us
    )


def _parse_iso(text: pa.ChunkedArray) -> Times:
    valid = is_valid(text)
    first = text[int(valid.argmax())].as_py() or ""
    offset = datetime.fromisoformat(first).utcoffset()
    if (zone := _ZONE.search(first)) and offset is not None and not all_end_with(text, zone[0]):
        raise ValueError("the offset changes, which only the slower reader follows")
    stamps = cast(text, pa.timestamp("us", None if offset is None else "UTC"))
    return Times(to_integers(stamps), valid, None if offset is None else int(offset.total_seconds()))


def _parse_any(
    table: RawTable, position: int, text: pa.ChunkedArray, date_order: DateOrder | None, n_rows: int = 0
) -> Times:
    """`n_rows` are the rows that the cells stand for, if those are more."""
    text = tidy(text)
    for spelling, plain in _RESPELLINGS.items():
        text = replace(text, spelling, plain)
    valid = is_valid(text)
    understood, (date_text, days_text, hour_text, minute_text, second_text, half_text, zone_text) = split(
        text, _STAMP
    )
    dated, zoned, twelve_hour = is_valid(date_text), is_valid(zone_text), is_valid(half_text)
    days, hour, minute, second = (
        np.nan_to_num(to_floats(part.cast(pa.float64())))
        for part in (days_text, replace(hour_text, ":", ""), minute_text, replace(second_text, ",", "."))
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
    time_us = np.rint(((days * 24 + hour) * 3600 + minute * 60 + second) * SECOND_US).astype(np.int64)
    if dated[first]:
        time_us += _parse_dates(table, position, date_text, date_order, n_rows or len(text)) * DAY_US
    if not zoned[first]:
        return Times(time_us, valid, dated=bool(dated[first]))
    zones, zone_index = distinct(zone_text)
    offset_s = np.array([offset_in(zone) for zone in zones])[zone_index]
    utc_us, shift_us = time_us - offset_s * SECOND_US, shifts_us(offset_s, valid)
    return Times(utc_us, valid, int(offset_s[first]), bool(dated[first]), shift_us=shift_us)


def _parse_dates(
    table: RawTable, position: int, text: pa.ChunkedArray, order: DateOrder | None, n_rows: int
) -> IntArray:
    """Days since 1970. Each distinct date is read in every order, and only one order may fit them all."""
    cells, index = distinct(text)
    first_rows = np.unique(np.where(is_valid(text), index, len(cells)), return_index=True)[1]
    orders = [order] if order else ["dmy", "mdy"]
    if not order and all(_SHORT_FIELDS.fullmatch(cell) for cell in cells):
        orders.append("ymd")
    readings = {each: [_day(cell, each) for cell in cells] for each in orders}
    fitting = {each: np.array(days, np.int64) for each, days in readings.items() if None not in days}
    if not fitting:
        problem = (
            f"is not a date in the order {order}" if order else "is not a date, or not in the order above it"
        )
        raise table.cell_error(
            position, first_rows[max(days.index(None) for days in readings.values())], problem
        )
    if "ymd" in fitting and len(fitting) > 1 and len(cells) > 1:
        fitting = _place_the_year(fitting, several_a_day=n_rows >= 2 * len(cells))
    days, *others = fitting.values()
    if (differs := np.any([days != other for other in others], axis=0)).any():
        firsts = " or the ".join({"d": "day", "m": "month", "y": "year"}[each[0]] for each in fitting)
        choices = " or ".join(f"--date-order {each}" for each in fitting)
        raise table.cell_error(
            position, first_rows[differs.argmax()], f"may have the {firsts} first; give {choices}"
        )
    return days[index]


def _place_the_year(fitting: dict[str, IntArray], several_a_day: bool) -> dict[str, IntArray]:
    """21.04.08, 21.04.09 are valid with the year last, but then a year passes at every midnight."""
    steps = {order: np.median(np.abs(np.diff(days))) for order, days in fitting.items()}
    year_last = {order: days for order, days in fitting.items() if order != "ymd"}
    if several_a_day and steps["ymd"] == 1 and all(steps[order] >= 365 for order in year_last):
        return {"ymd": fitting["ymd"]}
    return year_last if np.ptp(fitting["ymd"]) > max(map(np.ptp, year_last.values())) else fitting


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
