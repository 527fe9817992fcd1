"""The rows of a CSV file, block by block on all cores. Only an irregular block is rewritten first."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import from_mask, is_valid
from plantrc.dataset.table import IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.cells import N_THREADS, SAMPLE_CHARS, TYPED_FROM_BYTES, Splitter, concatenate
from plantrc.importers.last_line import ROWS_COMPARED, is_cut_short, last_line_notice
from plantrc.importers.layout import Heading, NoRowsError, fit_to_header
from plantrc.importers.raw_table import DecimalMark, ReadOptions, count_of
from plantrc.importers.rows import Record, count_comments, records
from plantrc.importers.spelling import is_number
from plantrc.importers.text_file import TextFile

# The rows of a block, and which of them were short.
_Split = tuple[pa.Table, list[int]]


class Body:
    """The rows that are not empty; `notices` are of those read so far. Unless `typed`, all is text."""

    def __init__(self, file: TextFile, heading: Heading, options: ReadOptions, typed: bool) -> None:
        self._file = file
        self._heading = heading
        self._layout = layout = heading.layout
        self._n_names = len(layout.header.cells)
        self._titles = [record.cells for record in (*heading.titles, layout.header, *heading.unit_rows)]
        self._header_line = file.head[layout.header.start : layout.header.end].strip()
        self._short_lines: list[int] = []
        self._n_comments = 0
        self._last_line_notices: list[str] = []
        self.decimal: DecimalMark | None = "." if layout.delimiter == "," else None
        width = max(self._n_names, len(heading.first.cells))
        self._splitter = Splitter(width, layout.delimiter, options.missing_codes)
        if typed and file.n_bytes > TYPED_FROM_BYTES:
            self._find_types(options)

    def pieces(self, least_rows: float) -> Iterator[tuple[pa.Table, IntArray]]:
        """Consecutive tables, with the line number of each row. Only the last has under `least_rows`."""
        tables: list[pa.Table] = []
        lines: list[IntArray] = []
        for table, table_lines in self._read_blocks():
            if len(table) and sum(map(len, lines)) >= least_rows:
                yield concatenate(tables, self.decimal), np.concatenate(lines)
                tables, lines = [], []
            tables.append(table)
            lines.append(table_lines)
        if not any(map(len, lines)):
            raise NoRowsError(self._file.source, self._layout)
        yield concatenate(tables, self.decimal), np.concatenate(lines)

    @property
    def notices(self) -> list[str]:
        notices = list(self._last_line_notices)
        above_first_row = self._file.head[self._layout.header.end : self._heading.first.start]
        if n_comments := self._n_comments + count_comments(above_first_row):
            notices.append(f"left out {count_of(n_comments, 'comment line')} below the header")
        if self._short_lines:
            notices.append(
                f"took the last cells as missing in {count_of(len(self._short_lines), 'row')} shorter than "
                f"the header, first at line {self._short_lines[0]}"
            )
        return notices

    def _find_types(self, options: ReadOptions) -> None:
        head, first = self._file.head, self._heading.first
        try:
            sample, _ = self._mend(
                head[first.start : head.find("\n", first.end + SAMPLE_CHARS) + 1], first.line
            )
        except PlantrcError:
            return  # The sample may end inside quotes. A true fault is met again.
        finally:
            self._short_lines, self._n_comments = [], 0
        self._splitter = self._splitter.typed_like(sample, options, self.decimal)
        self.decimal = self._splitter.decimal or self.decimal

    def _read_blocks(self) -> Iterator[tuple[pa.Table, IntArray]]:
        line = self._heading.first.line
        for block, split in self._split_ahead():
            if split is not None:
                table, short_rows = split
                self._short_lines += [line + row for row in short_rows]
                lines = np.arange(line, line + len(table))
                line += len(table)
            else:
                text = self._file.without_zero_bytes(block, line)
                table, lines = self._mend(text, line)
                line += text.count("\n")
            table = table.select(range(self._n_names))
            if all(column.null_count for column in table.columns):
                filled = reduce(np.logical_or, map(is_valid, table.columns))
                table, lines = table.filter(from_mask(filled)), lines[filled]
            yield table, lines

    def _split_ahead(self) -> Iterator[tuple[str, _Split | None]]:
        pending: deque[tuple[str, Future[_Split | None]]] = deque()
        with ThreadPoolExecutor(N_THREADS) as pool:
            for block in self._file.blocks(self._heading.first.line):
                pending.append((block, pool.submit(self._split_regular, block)))
                if len(pending) > 2 * N_THREADS:
                    done, future = pending.popleft()
                    yield done, future.result()
            yield from ((done, future.result()) for done, future in pending)

    def _split_regular(self, text: str) -> _Split | None:
        """If every line is one row of data."""
        if not text.endswith("\n") or "\0" in text or count_comments(text):
            return None
        block = text.encode()
        short_rows: list[int] = []
        try:
            table = self._splitter.split_as_typed(block)
        except pa.ArrowInvalid:
            block, short_rows = self._padded(block)
            try:
                table = self._splitter.split(block)
            except pa.ArrowInvalid:
                return None
        # Only quotes can join lines, and looking for one is far quicker than counting lines.
        if b'"' in block and len(table) != np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")):
            return None
        if any(extra.null_count < len(extra) for extra in table.columns[self._n_names :]):
            return None
        names_and_types = zip(self._layout.header.cells, table.schema.types, strict=False)
        if any(name and kind != pa.string() and not is_number(name) for name, kind in names_and_types):
            return table, short_rows  # A repeated header would have made that column text.
        return None if self._header_line.encode() in block else (table, short_rows)

    def _padded(self, block: bytes) -> tuple[bytes, list[int]]:
        """With separators added to the short rows that start like data; and those that lack named cells."""
        delimiter = self._layout.delimiter.encode()
        characters = np.frombuffer(block, np.uint8)
        ends = np.flatnonzero(is_mark := characters == ord("\n"))
        starts = np.append(0, ends[:-1] + 1)
        np.equal(characters, delimiter[0], out=is_mark)
        # Counting in bytes is twice as quick. A count that wraps round leaves a row that cannot be split.
        n_delimiters = np.add.reduceat(is_mark.view(np.uint8), starts, dtype=np.uint8)
        n_lacking = (np.uint8((self._splitter.width - 1) % 256) - n_delimiters).view(np.int8)
        pieces: list[bytes | memoryview] = []
        short_rows, position, view = [], 0, memoryview(block)
        for row in np.flatnonzero(n_lacking > 0).tolist():
            if block[starts[row] : ends[row]].removeprefix(b'"')[:1].isdigit():
                pieces += [view[position : ends[row]], delimiter * int(n_lacking[row])]
                position = ends[row]
                if self._splitter.width - int(n_lacking[row]) < self._layout.n_named:
                    short_rows.append(row)
        return b"".join([*pieces, view[position:]]), short_rows

    def _mend(self, text: str, first_line: int) -> tuple[pa.Table, IntArray]:
        text = self._without_cut_line(text, first_line)
        self._n_comments += count_comments(text)
        delimiter, width = self._layout.delimiter, self._splitter.width
        rows, lines = [], []
        line, position = first_line, 0
        while position < len(text):
            end = text.find("\n", position) + 1 or len(text)
            row = text[position:end].rstrip("\n")
            n_cells = row.count(delimiter) + 1
            if n_cells <= self._n_names and self._is_plain(row):
                if n_cells < self._layout.n_named:
                    self._short_lines.append(line)
                rows.append(row + delimiter * (width - n_cells))
                lines.append(line)
                line, position = line + 1, end
            elif record := next(records(text, self._file.source, delimiter, position, line), None):
                if not self._repeats_heading(record):
                    rows.append(self._rewrite(record))
                    lines.append(record.line)
                line, position = record.line + record.n_lines, record.end
            else:
                break
        try:
            # An empty line, so that there is always something to split.
            table = self._splitter.split("\n".join([*rows, "\n"]).encode())
        except pa.ArrowInvalid as error:
            raise PlantrcError(
                f"{self._file.source}: cannot split the rows from line {first_line} on: {error}"
            ) from error
        return table.slice(0, len(rows)), np.array(lines, np.int64)

    def _is_plain(self, row: str) -> bool:
        """It starts like data, and any quotes are round its first cell, as loggers write the time."""
        if not row.removeprefix('"')[:1].isdigit() or self._starts_like_a_title(row):
            return False
        if '"' not in row:
            return True
        return row.count('"') == 2 and row[0] == row.partition(self._layout.delimiter)[0][-1] == '"'

    def _starts_like_a_title(self, row: str) -> bool:
        first = row.partition(self._layout.delimiter)[0].strip('" ')
        return any(cells[0] == first for cells in self._titles)

    def _repeats_heading(self, record: Record) -> bool:
        """As in files that were joined end to end. A logger's first line may differ in its details."""
        if record.line == self._heading.first.line:
            return False
        titles = self._heading.titles if self._file.logged else ()
        names = self._layout.header.cells
        if (
            titles
            and record.cells[0] == names[0] != ""
            and any(new not in ("", old) for new, old in zip_longest(record.cells, names, fillvalue=""))
        ):
            raise PlantrcError(
                f"{self._file.source}, line {record.line}: a new header names other columns than line "
                f"{self._layout.header.line}. Split the file above that header, and import both parts"
            )
        return record.cells in self._titles or any(
            record.cells[0] == title.cells[0] != "" for title in titles
        )

    def _rewrite(self, record: Record) -> str:
        cells = fit_to_header(record, self._layout, self._file.source)
        if len(record.cells) < self._layout.n_named:
            self._short_lines.append(record.line)
        row = io.StringIO()
        writer = csv.writer(row, delimiter=self._layout.delimiter, lineterminator="")
        writer.writerow(
            [cell.replace("\n", " ") for cell in cells] + [""] * (self._splitter.width - len(cells))
        )
        return row.getvalue()

    def _without_cut_line(self, text: str, first_line: int) -> str:
        start = text.rfind("\n") + 1
        if not text[start:].strip(self._layout.delimiter + " \t`") or count_comments(text[start:]):
            return text
        if text.count('"', start) % 2:
            cut = text.count('"') % 2 == 1
        else:
            n_rows = 1 if self._file.typed_by_hand else ROWS_COMPARED + 1
            rows = text.rsplit("\n", n_rows)[-n_rows:]
            cut = is_cut_short(rows, self._layout.delimiter, self._layout.n_named, self._file.logged)
        self._last_line_notices.append(last_line_notice(first_line + text.count("\n"), cut))
        return text[:start] if cut else text
