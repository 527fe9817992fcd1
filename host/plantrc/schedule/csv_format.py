"""The schedule CSV, version 1."""

import csv
import io
import math
import re
from functools import cache, partial
from pathlib import Path

from plantrc.durations import (
    DAY_MS,
    format_duration,
    format_time_of_day,
    parse_duration_ms,
    parse_time_of_day_ms,
)
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.importers.delimited import read_rows
from plantrc.report.table_file import spreadsheet_cell
from plantrc.rig.model import SCHEDULE_COLUMNS
from plantrc.schedule.model import MAX_DAYS, MAX_ROWS, Action, Row, Schedule

SCHEDULE_VERSION = 1
MAX_SCHEDULE_BYTES = 16 * 1024 * 1024

_WITH_UNIT = re.compile(r"([^(\[]+)[(\[](.*)[)\]]")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def format_schedule(schedule: Schedule) -> str:
    """As the text of a CSV file, which `read_schedule` reads back."""
    lines = [
        f"# plantrc schedule {SCHEDULE_VERSION}",
        *(f"# {line}" for line in schedule.comment.splitlines()),
    ]
    noted = any(row.note for row in schedule.rows)
    table = [["day", "time", *schedule.outputs, "action", *["note"] * noted]]
    for row in schedule.rows:
        cells = [f"{row.values[name]:.12g}" if name in row.values else "" for name in schedule.outputs]
        action = {"step": "", "repeat": f"repeat {format_duration(row.repeat_ms)}"}.get(
            row.action, row.action
        )
        day = str(row.time_ms // DAY_MS + 1)
        table.append(
            [day, format_time_of_day(row.time_ms), *cells, action, *[str(spreadsheet_cell(row.note))] * noted]
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(table)
    return "\n".join([*lines, text.getvalue()])


def read_schedule(path: Path | str, *, encoding: str = "utf-8-sig") -> Schedule:
    """From a CSV file or a workbook. It is checked against a rig when it is summarised or uploaded."""
    table = read_rows(Path(path), encoding=encoding, max_bytes=MAX_SCHEDULE_BYTES, header_has="time")
    stated = re.search(r"plantrc schedule ([0-9]{1,9})", "\n".join(table.preamble), re.IGNORECASE)
    if stated and int(stated[1]) > SCHEDULE_VERSION:
        raise PlantrcError(f"{path} has schedule format {stated[1]}, which needs a newer plantrc")
    if len(table.rows) > MAX_ROWS:
        raise PlantrcError(f"{path} has more than the {MAX_ROWS:,} rows that a schedule may have")
    headings = [_name_and_unit(cell) for cell in table.header]
    names = [name for name, _ in headings]
    problems = [
        f"{path}: two columns are named {name}" for name in set(names) if name and names.count(name) > 1
    ]
    if "time" not in names:
        problems.append(f"{path}: no column is named time")
    refuse_if_any(problems)

    outputs = tuple(name for name in names if name and name not in SCHEDULE_COLUMNS)
    units = {name: unit for name, unit in headings if unit and name in outputs}
    parser, rows = _RowParser(names, outputs, units), []
    for line, cells in table.rows:
        try:
            if line == table.rows[0][0] and not any(map(_NUMBER.search, cells)):
                raise PlantrcError("remove this row of units; values are in the rig's units")
            rows.append(parser.parse(cells, line))
        except PlantrcError as error:
            problems.append(f"{path}, line {line}: {error}")
    refuse_if_any(problems)
    return Schedule(outputs, rows, str(path), units=units)


def _name_and_unit(heading: str) -> tuple[str, str]:
    name, unit = match.groups() if (match := _WITH_UNIT.fullmatch(heading)) else (heading, "")
    return name.strip().lower().replace(" ", "_"), unit.strip()


class _RowParser:
    """Takes the rows in order. A long schedule has few different cells, so each is read only once.

    A column whose cells end in % gains that unit in `units`.
    """

    def __init__(self, names: list[str], outputs: tuple[str, ...], units: dict[str, str]) -> None:
        self._units, self._day = units, "1"
        self._places = {name: place for place, name in enumerate(names)}
        self._unnamed = [place for place, name in enumerate(names) if not name]
        self._outputs = [(name, self._places[name], cache(partial(self._value, name))) for name in outputs]
        self._day_ms, self._time_ms = cache(_parse_day_ms), cache(parse_time_of_day_ms)
        self._action = cache(_parse_action)

    def parse(self, cells: list[str], line: int) -> Row:
        places = self._places
        if "day" in places:
            self._day = cells[places["day"]] or self._day
        day_ms = self._day_ms(self._day)
        for place in self._unnamed:
            if cells[place]:
                raise PlantrcError(f"{cells[place]!r} is in a column without a name")
        time_ms = day_ms + self._time_ms(cells[places["time"]])
        values = {name: read(cells[place]) for name, place, read in self._outputs if cells[place]}
        return Row(
            time_ms, values, *self._action(cells[places["action"]] if "action" in places else ""), line
        )

    def _value(self, name: str, cell: str) -> float:
        if cell.endswith("%") and "%" in self._units.setdefault(name, "%"):
            cell = cell[:-1].rstrip()  # a spreadsheet's format for percentages
        try:
            return parse_number(name, cell)
        except PlantrcError as error:
            raise PlantrcError(f"{error}; an empty cell leaves an output as it is") from error


def _parse_day_ms(cell: str) -> int:
    day = parse_number("day", cell)
    if day % 1 or not 1 <= day <= MAX_DAYS + 1:
        raise PlantrcError(f"day: {cell!r} is not a whole number from 1 to {MAX_DAYS + 1}")
    return (int(day) - 1) * DAY_MS


def _parse_action(cell: str) -> tuple[Action, int]:
    """With the length of a repeat, in ms."""
    match cell.lower().split(maxsplit=1):
        case [] | ["step"]:
            return "step", 0
        case ["ramp"]:
            return "ramp", 0
        case ["end"]:
            return "end", 0
        case ["repeat", length]:
            return "repeat", parse_duration_ms(length)
    raise PlantrcError(f"action: {cell!r} is none of step, ramp, repeat LENGTH (like repeat 1d) and end")


def parse_number(column: str, cell: str) -> float:
    if _MAYBE_THOUSANDS.fullmatch(cell):
        raise PlantrcError(
            f"{column}: the comma in {cell!r} could mark decimals or thousands; use a decimal point"
        )
    if not _NUMBER.fullmatch(cell) or not math.isfinite(value := float(cell.replace(",", "."))):
        raise PlantrcError(f"{column}: {cell!r} is not a number")
    return value
