"""The text log or workbook of an LI-6800."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from plantrc.dataset.daytime import DAY_US, HOUR_US, SECOND_US
from plantrc.dataset.reshaping import Derived, with_derived, without
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import BoolArray, Dataset, FloatArray
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import Remark, assemble
from plantrc.importers.dates import parse_times
from plantrc.importers.instruments.sections import CLOCK, Log, clock_us
from plantrc.importers.instruments.standard import with_standard_columns
from plantrc.importers.numbers import NumberReader
from plantrc.importers.raw_table import RawTable, ReadOptions, count_of, unique_names
from plantrc.importers.text_file import TextFile
from plantrc.importers.times import Times, numeric_times, shifts_us

_STANDARD = {
    "photosynthesis": "A",
    "transpiration": "E",
    "conductance": "gsw",
    "leaf_temperature": "TleafCnd",
    "leaf_vpd": "VPDleaf",
    "intercellular_co2": "Ci",
    "co2": "CO2_s",
    "par": "Qin",
    "air_temperature": "Tair",
    "humidity": "RHcham",
    "pressure": "Pa",
}
# For a copy whose units are gone, or garbled by a spreadsheet that could not write µ and °.
_UNITS = {
    name: unit
    for unit, names in {
        "µmol m⁻² s⁻¹": "A Qin",
        "mol m⁻² s⁻¹": "E gsw",
        "µmol mol⁻¹": "Ci CO2_s",
        "°C": "TleafCnd Tleaf Tair",
        "kPa": "VPDleaf Pa",
        "%": "RHcham",
    }.items()
    for name in names.split()
}
_NAMES_LINE = re.compile(r'^[^\w\n]*obs"? *([\t;,|]) *"?time"? *\1', re.MULTILINE | re.IGNORECASE)
_GROUPS_LINE = re.compile(r"^[^\w\n]*Sys(?:Obs)?\W+Sys", re.MULTILINE | re.IGNORECASE)
# The groups that the workbook has formulas in. The others are as measured.
_COMPUTED_GROUPS = re.compile("GasEx|Dynamic|Leak|FLR|LeafQ|UserDefVar|.*BLC|Const")
_QUARTER_HOUR_US = 900 * SECOND_US


def recognises(head: str) -> bool:
    return bool(_NAMES_LINE.search(head) and _GROUPS_LINE.search(head)) or head.startswith(
        "[Header]\nFile opened"
    )


def read(file: TextFile, options: ReadOptions, remarks_sheet: TextFile | None = None) -> Dataset:
    names_line = _NAMES_LINE.search(file.head)
    reader = _Reader(Log(file, names_line[1] if names_line else "\t", options))
    units = reader.log.units
    units.update({name: unit for name, unit in _UNITS.items() if "?" in (units.get(name) or "?")})
    table = reader.log.table()
    times = _times(table, options)
    local_us = times.wall_us
    remarks = reader.log.place(reader.remarks, local_us)
    if remarks_sheet:
        remarks += _sheet_remarks(remarks_sheet, int(local_us[0]))
    data = assemble(table, options, (times, [table.names.index("time")]), remarks)
    data = _without_uncalculated(replace(data, format="LI-6800"), reader.groups)
    return with_standard_columns(
        data, _STANDARD | ({} if "TleafCnd" in data.columns else {"leaf_temperature": "Tleaf"})
    )


class _Reader:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.remarks: list[tuple[int, int | None, str]] = []
        self.groups: dict[str, str] = {}
        self._names: list[str] = []
        self._above: list[str] = []
        self._units_before_row: int | None = None
        self._constants: dict[str, str] = {}
        for line, number in log.other_lines():
            if any(cells := log.cells(line)):
                self._read_other(cells, number, is_names=bool(_NAMES_LINE.match(line)))
                self._above = cells

    def _read_other(self, cells: list[str], number: int, is_names: bool) -> None:
        if is_names:
            self._start_section(cells, number)
        elif stamp := CLOCK.fullmatch(cells[0].zfill(8)):
            if text := " ".join(filter(None, cells[1:])):
                self.remarks.append((number, clock_us(stamp), text))
        elif self._units_before_row == self.log.n_rows and not cells[0]:
            self.log.units.update(zip(self._names, cells, strict=False))
            self._units_before_row = None
        elif ":" in cells[0] and len(cells) == 2:
            if self._names and self._constants.get(cells[0]) != cells[1]:
                self.remarks.append((number, None, " = ".join(cells)))
            self._constants[cells[0]] = cells[1]
        elif self._names and cells[0].isdigit():
            self.log.leave_out(number)

    def _start_section(self, cells: list[str], number: int) -> None:
        """A repeated name stays with the gas exchange or the first. Others become `Group:name`."""
        groups = self._above + [""] * len(cells)
        cells = [
            cell.lower() if cell.lower() in ("obs", "time") and i < 3 else cell
            for i, cell in enumerate(cells)
        ]
        owners: dict[str, int] = {}
        for i in sorted(
            range(len(cells)), key=lambda i: (not groups[i].startswith("Sys"), groups[i] != "GasEx")
        ):
            owners.setdefault(cells[i], i)
        self._names = unique_names(
            [cell if owners[cell] == i or not cell else f"{groups[i]}:{cell}" for i, cell in enumerate(cells)]
        )
        self.groups.update(zip(self._names, groups, strict=False))
        row = rf'[^\w\n]*\d+"? *{re.escape(self.log.delimiter)} *"?\d'
        self.log.start_section(self._names, number, row)
        self._units_before_row = self.log.n_rows


def _times(table: RawTable, options: ReadOptions) -> Times:
    """Unix time gives the instant. The local time beside it gives only the offset, which may change."""
    if "time" not in table.names:
        raise PlantrcError(f"{table.source} has no column named time")
    position = table.names.index("time")
    unix = numeric_times(table, position, NumberReader(table, options.decimal).read(position))
    local = None
    if "date" in table.names and table.text_samples.get(table.names.index("date")):
        with suppress(PlantrcError):
            local = parse_times(table, table.names.index("date"), options.date_order)
    if local is None or not local.dated or not (both := local.valid & unix.valid).any():
        return unix
    offsets_s = np.rint((local.us - unix.us) / _QUARTER_HOUR_US).astype(np.int64) * 900
    fits = (
        both
        & (np.abs(local.us - unix.us - offsets_s * SECOND_US) < 62 * SECOND_US)
        & (np.abs(offsets_s) <= 15 * 3600)
    )
    if 2 * fits.sum() < both.sum() or 2 * len(np.unique(unix.us[both])) < len(np.unique(local.us[both])):
        notice = (
            "its Unix times do not fit its dates, as when a spreadsheet has rounded them; the dates are used"
        )
        return replace(local, notices=(notice,))
    # A row without a fitting date keeps the offset of the one before.
    offsets_s = offsets_s[np.maximum(np.maximum.accumulate(np.arange(len(fits)) * fits), fits.argmax())]
    shift_us, notices = shifts_us(offsets_s, unix.valid), []
    if shift_us is not None:
        first = table.row_label(int((shift_us != 0).argmax()))
        notices.append(f"local time jumps at {first}; rows are placed by Unix time, which does not")
    return Times(unix.us, unix.valid, int(offsets_s[0]), notices=tuple(notices), shift_us=shift_us)


def _sheet_remarks(sheet: TextFile, first_row_us: int) -> list[Remark]:
    """They are in order, and have only a time of day."""
    remarks: list[Remark] = []
    after_us = 0
    log = Log(sheet, ",", ReadOptions())
    for line, _ in log.other_lines():
        if len(cells := log.cells(line)) > 1 and (stamp := CLOCK.fullmatch(cells[0])):
            back_us = 2 * HOUR_US if remarks else DAY_US // 2
            after_us += (clock_us(stamp) - first_row_us - after_us + back_us) % DAY_US - back_us
            remarks.append(Remark(0, after_us, " ".join(filter(None, cells[1:]))))
    return remarks


def _without_uncalculated(data: Dataset, groups: dict[str, str]) -> Dataset:
    """The instrument's workbook stores 0 for every formula until a spreadsheet calculates and saves it."""
    witnesses = [name for name in ("A", "E", "gsw", "Ca", "Ci", "gbw") if name in data.columns]

    def uncalculated(*values: FloatArray) -> BoolArray:
        return np.asarray(np.equal(values, 0).all(axis=0))

    if not witnesses or not (rows := uncalculated(*data.read(witnesses))).any():
        return data
    computed = [name for name in data.columns if _COMPUTED_GROUPS.fullmatch(groups.get(name, ""))]
    zeros = [
        name
        for name, values in zip(computed, data.read(computed), strict=True)
        if not np.nan_to_num(values[rows]).any()
    ]
    notice = (
        f"in {count_of(int(rows.sum()), 'row')} the formulas were never calculated and hold 0, so these "
        f"are left out: {list_names(zeros)}. Import the text log, or recalculate and save the workbook"
    )
    if rows.all():
        data = without(data, zeros)
    else:

        def blank(own: FloatArray, *values: FloatArray) -> FloatArray:
            return np.where(uncalculated(*values), np.nan, own)

        data = with_derived(
            data, {name: Derived(data.columns[name], (name, *witnesses), blank) for name in zeros}
        )
    return replace(data, notices=(*data.notices, notice))
