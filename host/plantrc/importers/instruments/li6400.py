"""The text log of an LI-6400 or LI-6400XT, also as a spreadsheet saves it or the instrument's workbook."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from plantrc.dataset.daytime import DAY_US, HOUR_US, SECOND_US
from plantrc.dataset.table import BoolArray, Dataset, FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import assemble
from plantrc.importers.dates import parse_times
from plantrc.importers.instruments.sections import CLOCK, Log, clock_us
from plantrc.importers.instruments.standard import with_standard_columns
from plantrc.importers.numbers import NumberReader
from plantrc.importers.raw_table import RawTable, ReadOptions, count_of, unique_names
from plantrc.importers.spelling import MONTHS, is_number
from plantrc.importers.text_file import TextFile
from plantrc.importers.times import Times, unpack_digits

# The log holds no units.
_UNITS = {
    name: unit
    for unit, names in {
        "µmol/m²/s": "Photo PARi PARo EFFLUX ETR PARabs ParIn@Fs",
        "mol/m²/s": "Cond BLCond BLC_1",
        "mmol/m²/s": "Trmmol",
        "µmol/mol": "Ci CO2R CO2S CsMch",
        "mmol/mol": "H2OR H2OS HsMch",
        "kPa": "VpdL VpdA Press",
        "°C": "Tair Tleaf CTleaf TBlk Tsoil_C Tsch_C",
        "%": "RH_R RH_S RHcmbr% RHirga% %Blue",
        "µmol/s": "Flow",
        "cm²": "Area",
        "s": "FTime",
    }.items()
    for name in names.split()
}
_STANDARD = {
    "photosynthesis": "Photo",
    "transpiration": "Trmmol",
    "conductance": "Cond",
    "leaf_temperature": "Tleaf",
    "leaf_vpd": "VpdL",
    "intercellular_co2": "Ci",
    "co2": "CO2S",
    "par": "PARi",
    "air_temperature": "Tair",
    "humidity": "RH_S",
    "pressure": "Press",
}
_SPELLINGS = {name.lower(): name for name in (*_UNITS, "Obs", "HHMMSS", "YYYYMMDD", "DOY")}
_SIGNATURE = re.compile(r"^[^\w\n]*(?:OPEN \d+\.\d|\$STARTOFDATA\$)", re.MULTILINE | re.IGNORECASE)
_SEPARATOR = re.compile(r'\b(?:HHMMSS|FTime)"? *([\t;,|])|([\t;,|]) *"?(?:HHMMSS|FTime)\b', re.IGNORECASE)
# The weekday is passed over: the instrument spells one of them Thr.
_OPENED = re.compile(
    rf"(?:[a-z]{{3}} +)?({'|'.join(MONTHS)}) +(\d\d?) +(\d{{4}}) +(\d\d?:\d\d:\d\d)", re.IGNORECASE
)
# FTime and the clock agree to a few seconds, unless one of them was reset.
_AGREEMENT_US = 120 * SECOND_US


def recognises(head: str) -> bool:
    return bool(_SIGNATURE.search(head) and (_SEPARATOR.search(head) or re.match(r'"?OPEN \d', head)))


def read(file: TextFile, options: ReadOptions) -> Dataset:
    separator = _SEPARATOR.search(file.head)
    log = Log(file, file.delimiter or (separator[1] or separator[2] if separator else "\t"), options)
    reader = _Reader(log)
    table = log.table(_constant_columns(reader))
    times = _times(table, reader, options)
    data = assemble(table, options, (times, []), log.place(reader.remarks, times.us))
    data = replace(data, format="LI-6400")
    # Under an energy balance Tleaf is the air's, and CTleaf is what the instrument calculates with.
    has_computed = "CTleaf" in data.columns and not np.isnan(data.read(["CTleaf"])).any()
    return with_standard_columns(data, _STANDARD | ({"leaf_temperature": "CTleaf"} if has_computed else {}))


class _Reader:
    """Sorts the lines. Openings and constants are kept with the row from which they hold."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.openings_us: dict[int, int] = {}
        self.remarks: list[tuple[int, int | None, str]] = []
        self.constants: dict[str, dict[int, str]] = {}
        self._has_header = False
        self._above: list[str] = []
        log.units = _UNITS
        for line, number in log.other_lines():
            if not line.startswith(("<", '"<')) and any(cells := log.cells(line)):
                self._read_other(cells, number)
                self._above = cells

    def _read_other(self, cells: list[str], number: int) -> None:
        names = [_SPELLINGS.get(cell.lower(), cell) for cell in cells]
        filled = [cell for cell in cells if cell]
        above = [cell for cell in self._above if cell]
        if len(filled) > 1 and ("HHMMSS" in names or "FTime" in names):
            self._start_section(names, number)
        elif opened := _OPENED.fullmatch(" ".join(filled[0].split())):
            with suppress(ValueError):
                month = MONTHS.index(opened[1].lower()) + 1
                moment = datetime.strptime(f"{month} {' '.join(opened.groups()[1:])}", "%m %d %Y %H:%M:%S")
                self.openings_us[self.log.n_rows] = (moment - datetime(1970, 1, 1)) // timedelta(
                    microseconds=1
                )
        elif filled[0] == "Const=" and len(filled) >= 3:
            self._set(filled[-2], filled[-1], number)
        elif (
            len(filled) == len(above)
            and all(map(is_number, filled))
            and all(name[0].isalpha() for name in above)
        ):
            for name, value in zip(above, filled, strict=True):  # as the instrument's workbook has them
                self._set(name, value, number)
        elif self._has_header and is_number(filled[0]):
            self.log.leave_out(number)
        else:
            text = " ".join(filled).removeprefix("Remark=").strip('" ')
            if stamp := CLOCK.search(text):
                if remark := text[stamp.end() :].strip():
                    self.remarks.append((number, clock_us(stamp), remark))
            elif text and filled[0] == "Remark=":
                self.remarks.append((number, None, text))

    def _start_section(self, names: list[str], number: int) -> None:
        delimiter = re.escape(self.log.delimiter)
        position = names.index("HHMMSS" if "HHMMSS" in names else "FTime")
        cell = r"\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?" if "HHMMSS" in names else r"-?\d[\d.,]*"
        end = delimiter if position + 1 < len(names) else f"(?![^{delimiter}\\n])"
        before = rf"(?:[^{delimiter}\n]*+{delimiter}){{{position}}}"
        self.log.start_section(unique_names(names), number, rf'(?!Remark=){before} *"?{cell}"? *{end}')
        self._has_header = True

    def _set(self, name: str, value: str, number: int) -> None:
        values = self.constants.setdefault(name, {})
        if values and next(reversed(values.values())) != value:
            self.remarks.append((number, None, f"{name} = {value}"))
        values[self.log.n_rows] = value


def _times(table: RawTable, reader: _Reader, options: ReadOptions) -> Times:
    """Rows hold only a time of day. The date is counted on from each opening of the file."""
    n_rows = reader.log.n_rows

    number_reader = NumberReader(table, options.decimal)

    def numbers(name: str) -> FloatArray:
        if name not in table.names:
            return np.full(n_rows, np.nan)
        values = number_reader.read(table.names.index(name))
        return np.where(np.abs(values) < 1e9, values, np.nan)

    elapsed_us, day_of_year, stated = numbers("FTime") * SECOND_US, numbers("DOY"), numbers("YYYYMMDD")
    starts = np.array([row for row in reader.openings_us if row < n_rows], np.int64)
    openings_us = np.array([reader.openings_us[row] for row in starts.tolist()], np.int64)
    section = np.searchsorted(starts, np.arange(n_rows), "right") - 1
    has_date = ~np.isnan(stated)
    dates_us = unpack_digits(stated[has_date]) if has_date.any() else None
    if dates_us is None:
        has_date[:] = False
    if (undated := (section < 0) & ~has_date).any():
        raise PlantrcError(
            f"{table.source}, {table.row_label(int(undated.argmax()))}: no line above gives the date, as the "
            "second line of an LI-6400 log does, written like Fri May 17 2019 13:57:08"
        )
    opened_us = np.append(openings_us, 0)[section]
    time_of_day_us = (opened_us + np.nan_to_num(elapsed_us).astype(np.int64)) % DAY_US
    valid = ~np.isnan(elapsed_us)
    if "HHMMSS" in table.names:
        clock = parse_times(table, table.names.index("HHMMSS"), None)
        time_of_day_us, valid = np.where(clock.valid, clock.us, time_of_day_us), valid | clock.valid

    steps_us, elapsed_steps_us = np.diff(time_of_day_us, prepend=0), np.diff(elapsed_us, prepend=0)
    steps_us[starts], elapsed_steps_us[starts] = (
        time_of_day_us[starts] - openings_us % DAY_US,
        elapsed_us[starts],
    )
    # A section that is appended may or may not count its FTime from its own opening.
    ran_on = (elapsed_steps_us > 0) & ((elapsed_steps_us < HOUR_US) | ~np.isin(np.arange(n_rows), starts))
    new_days, unsure = _days_passed(steps_us, elapsed_steps_us, ran_on)
    if (np.nan_to_num(day_of_year) % 1).any():  # Its decimals round up to the next day before midnight.
        day_of_year = np.rint(day_of_year - time_of_day_us / DAY_US)
    counted = np.diff(day_of_year, prepend=np.nan)
    counted[starts] = np.nan
    new_days, unsure = np.where(counted >= 0, counted, new_days).astype(np.int64), unsure & ~(counted >= 0)
    days = np.cumsum(new_days)
    days -= np.append(days[starts] - new_days[starts], 0)[section]
    midnights_us = (opened_us // DAY_US + days) * DAY_US
    midnights_us[has_date] = 0 if dates_us is None else dates_us

    notices = []
    if (unsure := unsure & ~has_date).any():
        notices.append(
            f"a new day is begun at {count_of(int(unsure.sum()), 'row')} where the time of day falls "
            f"by many hours, first at {table.row_label(int(unsure.argmax()))}; no date confirms it"
        )
    time_us = midnights_us + time_of_day_us
    for row, opening_us in zip(starts.tolist(), openings_us.tolist(), strict=True):
        if (back_s := (opening_us - time_us[row]) // SECOND_US) > 1:
            notices.append(
                f"the clock steps back by {back_s} s from the opening of the file to {table.row_label(row)}"
            )
    return Times(time_us, valid, notices=tuple(notices))


def _days_passed(
    steps_us: IntArray, elapsed_steps_us: FloatArray, ran_on: BoolArray
) -> tuple[IntArray, BoolArray]:
    """The midnights before each row, and where only the size of a step back speaks for one.

    FTime counts through midnight, and either runs on or goes back too when the clock is set.
    """
    apart_us = elapsed_steps_us - steps_us
    # A clock that is set by up to 18 hours, as from PM to AM or after a flight, keeps its date.
    by_count = np.trunc(apart_us / DAY_US + np.sign(apart_us) / 4)
    counted = ran_on | (np.abs(apart_us - by_count * DAY_US) < _AGREEMENT_US)
    by_size = (steps_us < -6 * HOUR_US).astype(np.int64) - (steps_us > 23 * HOUR_US)
    unsure = ~counted & (by_size > 0) & (steps_us > -22 * HOUR_US)
    return np.where(counted, by_count, by_size).astype(np.int64), unsure


def _constant_columns(reader: _Reader) -> dict[str, FloatArray]:
    """A constant that the log lists apart from its rows holds from there until it is changed."""
    rows = np.arange(reader.log.n_rows)
    columns = {}
    for name, values in reader.constants.items():
        with suppress(ValueError):
            levels = np.array([*(float(value.replace(",", ".")) for value in values.values()), np.nan])
            columns[name] = levels[np.searchsorted(list(values), rows, "right") - 1]
    return columns
