"""The rows of a log that mixes them with remarks, and may change its columns part of the way down."""

import re
from array import array
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby, islice

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import from_floats
from plantrc.dataset.daytime import DAY_US, SECOND_US
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.assembly import Remark
from plantrc.importers.cells import N_THREADS, SAMPLE_CHARS, TYPED_FROM_BYTES, Splitter, concatenate
from plantrc.importers.last_line import ROWS_COMPARED, is_cut_short, last_line_notice
from plantrc.importers.raw_table import RawTable, ReadOptions, batches_in_memory, count_of
from plantrc.importers.rows import split_line
from plantrc.importers.spelling import MAX_COLUMNS
from plantrc.importers.text_file import TextFile

CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)")


@dataclass
class _Section:
    """Rows wait in `pending`, with one cell for each name, to become `tables`. `latest` are as written."""

    names: list[str]
    line: int
    row: re.Pattern[str]
    end_of_rows: re.Pattern[str]
    splitter: Splitter | None = None
    pending: list[bytes] = field(default_factory=list)
    tables: list[Future[pa.Table]] = field(default_factory=list)
    latest: deque[str] = field(default_factory=lambda: deque(maxlen=ROWS_COMPARED))
    n_rows: int = 0
    n_misfits: int = 0


class Log:
    """Go through `other_lines`, starting a section at each header, and then ask for the `table`."""

    def __init__(self, file: TextFile, delimiter: str, options: ReadOptions) -> None:
        self.file = file
        self.delimiter = delimiter
        self.units: dict[str, str] = {}
        self.notices = list(file.notices)
        self._options = options
        self._row_lines = array("q")
        self._sections: list[_Section] = []
        self._damaged_lines: list[int] = []
        self._open_line: int | None = None  # the last, if it has no line end
        self._cell_content = bytes(set(range(256)) - set(f'{delimiter}"\n'.encode()))

    @property
    def n_rows(self) -> int:
        return len(self._row_lines)

    def other_lines(self) -> Iterator[tuple[str, int]]:
        """Each line that is no row, with its number. The rows between them are gathered meanwhile."""
        line = 1
        with ThreadPoolExecutor(N_THREADS) as pool:
            for block in self.file.blocks(1):
                line = yield from self._sort_lines(self.file.without_zero_bytes(block), line)
                for section in (section for section in self._sections if section.pending):
                    rows, section.pending = b"".join(section.pending), []
                    section.splitter = section.splitter or self._splitter_for(rows, len(section.names))
                    section.tables.append(pool.submit(section.splitter.split, rows))

    def cells(self, line: str) -> list[str]:
        """Without the empty cells that a spreadsheet pads a line with."""
        cells = split_line(line.rstrip(self.delimiter + " "), self.delimiter)
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def start_section(self, names: list[str], line: int, row: str) -> None:
        """`row` is a pattern for the start of a row, which must not reach into the next line."""
        if len(names) > MAX_COLUMNS:
            raise PlantrcError(
                f"{self.file.source} has more than {MAX_COLUMNS:,} columns, which is the limit"
            )
        if not self._sections or self._sections[-1].names != names:
            self._sections.append(_Section(names, line, re.compile(row), re.compile(f"\n(?!{row})")))

    def leave_out(self, line: int) -> None:
        """A line that starts like a row, and is not a whole one."""
        if line == self._open_line:
            self.notices.append(last_line_notice(line, cut=True))
        else:
            self._damaged_lines.append(line)

    def table(self, constants: Mapping[str, FloatArray] | None = None) -> RawTable:
        """`constants` are added as columns, unless the rows have one of that name."""
        source, lines = self.file.source, self._row_lines
        for section in self._sections:
            if section.n_misfits > max(section.n_rows, 1):
                raise PlantrcError(
                    f"{source}, line {section.line}: most rows below do not have the {len(section.names)} "
                    "columns that are named there"
                )
        if not lines:
            raise PlantrcError(f"{source} has no rows of data")
        if self._damaged_lines:
            count = count_of(len(self._damaged_lines), "line")
            self.notices.append(f"left out {count} cut short or damaged, first line {self._damaged_lines[0]}")
        marks = (section.splitter.decimal for section in self._sections if section.splitter)
        decimal = next(filter(None, marks), self._options.decimal)
        table = concatenate([table for section in self._sections for table in self._tables(section)], decimal)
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
        following = np.searchsorted(self._row_lines, [line for line, _, _ in remarks]).tolist()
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

    def _sort_lines(self, text: str, line: int) -> Generator[tuple[str, int], None, int]:
        """Returns the number of the next line."""
        start = 0
        while start < len(text):
            if not (end := text.find("\n", start) + 1):
                self._open_line = line
            if not self._sections or not self._sections[-1].row.match(text, start):
                yield text[start : end - 1 if end else None], line
                line += 1
            elif end:
                found = self._sections[-1].end_of_rows.search(text, start)
                end = found.end() if found else text.rindex("\n") + 1
                line = self._add_rows(text[start:end], line)
            else:
                self._add_open_row(text[start:], line)
            start = end or len(text)
        return line

    def _add_rows(self, text: str, line: int) -> int:
        """Whole lines, together where their separators and quotes stand alike. Returns the next line."""
        section, data, delimiter = self._sections[-1], text.encode(), self.delimiter.encode()
        marks = data.translate(None, self._cell_content)
        pattern, n_rows = marks[: marks.index(b"\n") + 1], marks.count(b"\n")
        if marks != pattern * n_rows:
            rows = iter(data.splitlines(keepends=True))
            for _, alike in groupby(marks.splitlines()):
                line = self._add_rows(b"".join(islice(rows, len(list(alike)))).decode(), line)
            return line
        n_padding = pattern.count(delimiter) + 1 - len(section.names)
        unpadded = data.replace(delimiter * n_padding + b"\n", b"\n") if n_padding > 0 else data
        has_plain_quotes = b'"' not in pattern.replace(b'""', b"")
        if has_plain_quotes and len(unpadded) == len(data) - n_padding * n_rows:
            self._keep(unpadded, range(line, line + n_rows))
            section.latest.extend(text.rsplit("\n", ROWS_COMPARED + 1)[:-1])
        else:
            for number, row in enumerate(text.split("\n")[:-1], line):
                self._add_row(row, number)
        return line + n_rows

    def _add_open_row(self, row: str, line: int) -> None:
        section = self._sections[-1]
        rows, width = [*section.latest, row], len(section.names)
        cut = row.count('"') % 2 == 1 or is_cut_short(rows, self.delimiter, width, logged=True)
        self.notices.append(last_line_notice(line, cut))
        if not cut:
            self._add_row(row, line)

    def _add_row(self, row: str, line: int) -> None:
        section, cells = self._sections[-1], split_line(row, self.delimiter)
        width = len(section.names)
        if len(cells) < width or any(cells[width:]):
            section.n_misfits += 1
            self.leave_out(line)
            return
        quoted = self.delimiter.join('"' + cell.replace('"', "") + '"' for cell in cells[:width])
        self._keep(f"{quoted}\n".encode(), [line])
        section.latest.append(row)

    def _keep(self, rows: bytes, lines: Sequence[int]) -> None:
        section = self._sections[-1]
        section.pending.append(rows)
        section.n_rows += len(lines)
        self._row_lines.extend(lines)

    def _splitter_for(self, rows: bytes, width: int) -> Splitter:
        splitter = Splitter(width, self.delimiter, self._options.missing_codes)
        if self.file.n_bytes > TYPED_FROM_BYTES:
            with suppress(pa.ArrowInvalid):  # The fault is met again in the whole block.
                sample = splitter.split(rows[: rows.find(b"\n", SAMPLE_CHARS) + 1 or None])
                return splitter.typed_like(sample, self._options, None)
        return splitter

    def _tables(self, section: _Section) -> list[pa.Table]:
        try:
            return [table.result().rename_columns(section.names) for table in section.tables]
        except pa.ArrowInvalid as error:
            raise PlantrcError(
                f"{self.file.source}: cannot split the rows below line {section.line}: {error}"
            ) from error


def clock_us(match: re.Match[str]) -> int:
    """The time of day in a match of `CLOCK`."""
    return (int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3])) * SECOND_US
