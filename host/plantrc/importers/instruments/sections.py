"""The rows of a log that mixes them with remarks, and may change its columns part of the way down."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import from_floats
from plantrc.dataset.daytime import DAY_US, SECOND_US
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import Remark
from plantrc.importers.cells import TYPED_FROM_BYTES, Splitter, concatenate
from plantrc.importers.last_line import is_cut_short, last_line_notice
from plantrc.importers.raw_table import RawTable, ReadOptions, batches_in_memory, count_of
from plantrc.importers.rows import split_line
from plantrc.importers.spelling import MAX_COLUMNS
from plantrc.importers.text_file import TextFile

CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)")
_SAMPLE_ROWS = 200


@dataclass
class _Section:
    names: list[str]
    line: int
    rows: list[str] = field(default_factory=list)
    n_misfits: int = 0


class Log:
    """Give it each header and each row in turn, then ask for the `table`."""

    def __init__(self, file: TextFile, delimiter: str) -> None:
        self.file = file
        self.delimiter = delimiter
        self.lines = file.text().split("\n")
        self.row_lines: list[int] = []
        self.units: dict[str, str] = {}
        self.notices = list(file.notices)
        self._sections: list[_Section] = []
        self._damaged_lines: list[int] = []

    def cells(self, line: str) -> list[str]:
        """Without the empty cells that a spreadsheet pads a line with."""
        cells = split_line(line.rstrip(self.delimiter + " "), self.delimiter)
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def start_section(self, names: list[str], line: int) -> None:
        if len(names) > MAX_COLUMNS:
            raise PlantrcError(
                f"{self.file.source} has more than {MAX_COLUMNS:,} columns, which is the limit"
            )
        if not self._sections or self._sections[-1].names != names:
            self._sections.append(_Section(names, line))

    def add_row(self, row: str, line: int) -> None:
        section, delimiter = self._sections[-1], self.delimiter
        width = len(section.names)
        if line == len(self.lines):  # It has no line end.
            rows = [self.lines[each - 1] for each in self.row_lines[-20:] if each > section.line]
            cut = row.count('"') % 2 == 1 or is_cut_short([*rows, row], delimiter, width, True)
            self.notices.append(last_line_notice(line, cut))
            if cut:
                return
        surplus = row.count(delimiter) + 1 - width
        if surplus > 0 and row.endswith(delimiter * surplus) and '"' not in row:
            row = row[:-surplus]
        elif surplus or ('"' in row and not self._has_plain_quotes(row)):
            cells = split_line(row, delimiter)
            if len(cells) < width or any(cells[width:]):
                section.n_misfits += 1
                self.leave_out(line)
                return
            row = delimiter.join('"' + cell.replace('"', "") + '"' for cell in cells[:width])
        section.rows.append(row)
        self.row_lines.append(line)

    def leave_out(self, line: int) -> None:
        """A line that starts like a row, and is not a whole one."""
        if line == len(self.lines):
            self.notices.append(last_line_notice(line, cut=True))
        else:
            self._damaged_lines.append(line)

    def table(self, options: ReadOptions, constants: Mapping[str, FloatArray] | None = None) -> RawTable:
        """`constants` are added as columns, unless the rows have one of that name."""
        source, lines = self.file.source, np.array(self.row_lines)
        for section in self._sections:
            if section.n_misfits > max(len(section.rows), 1):
                raise PlantrcError(
                    f"{source}, line {section.line}: most rows below do not have the {len(section.names)} "
                    "columns that are named there"
                )
        if not len(lines):
            raise PlantrcError(f"{source} has no rows of data")
        if self._damaged_lines:
            count = count_of(len(self._damaged_lines), "line")
            self.notices.append(f"left out {count} cut short or damaged, first line {self._damaged_lines[0]}")
        self.lines = []  # They are as large as the file.
        decimal = options.decimal
        tables = []
        for section in (section for section in self._sections if section.rows):
            splitter = Splitter(len(section.names), self.delimiter, options.missing)
            data = _joined(section.rows)
            try:
                if len(data) > TYPED_FROM_BYTES:
                    splitter = splitter.typed_like(
                        splitter.split(_joined(section.rows[:_SAMPLE_ROWS])), options, None
                    )
                    decimal = splitter.decimal or decimal
                tables.append(splitter.split(data, use_threads=True).rename_columns(section.names))
            except pa.ArrowInvalid as error:
                raise PlantrcError(
                    f"{source}: cannot split the rows below line {section.line}: {error}"
                ) from error
        table = concatenate(tables, decimal)
        if len(table) != len(lines):
            raise PlantrcError(f"{source}: a stray quote joins some of its rows; remove it")
        for name, values in (constants or {}).items():
            if name not in table.column_names:
                table = table.append_column(name, from_floats(values))
        return RawTable(
            source=source,
            schema=table.schema,
            batches=batches_in_memory(table),
            row_label=lambda row: f"line {lines[row]}",
            units={i: self.units[name] for i, name in enumerate(table.column_names) if self.units.get(name)},
            usual_decimal=decimal,
            notices=tuple(self.notices),
            tolerant=True,
        )

    def place(self, remarks: Sequence[tuple[int, int | None, str]], clock_us: IntArray) -> list[Remark]:
        """From each remark's line, time of day if it has one, and text; and each row's time on that clock."""
        placed = []
        following = np.searchsorted(self.row_lines, [line for line, _, _ in remarks]).tolist()
        for after, (_, time_of_day_us, text) in zip(following, remarks, strict=True):
            rows = (min(after, len(clock_us) - 1), max(after - 1, 0))
            if time_of_day_us is None:
                placed.append(Remark(rows[0], 0, text))
                continue
            lags = [
                (time_of_day_us - int(clock_us[row]) + DAY_US // 2) % DAY_US - DAY_US // 2 for row in rows
            ]
            nearer = abs(lags[1]) < abs(lags[0])
            placed.append(Remark(rows[nearer], lags[nearer], text))
        return placed

    def _has_plain_quotes(self, row: str) -> bool:
        """One pair, inside a cell."""
        pieces = row.split('"')
        return len(pieces) == 3 and self.delimiter not in pieces[1]


def clock_us(match: re.Match[str]) -> int:
    """The time of day in a match of `CLOCK`."""
    return (int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3])) * SECOND_US


def _joined(rows: list[str]) -> bytes:
    return "\n".join([*rows, ""]).encode()
