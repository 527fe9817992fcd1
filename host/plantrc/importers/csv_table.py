"""A CSV or TSV file, or a sheet, as a raw table."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, takewhile
from math import inf

import pyarrow as pa

from plantrc.dataset.table import IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.csv_body import Body
from plantrc.importers.layout import Heading, Layout, NoRowsError, find_layout
from plantrc.importers.raw_table import RawTable, ReadOptions, batches_in_memory
from plantrc.importers.rows import Record, records
from plantrc.importers.spelling import is_date_or_clock, is_missing, is_number, is_value, names_time
from plantrc.importers.text_file import TextFile

MAX_CSV_BYTES = 8_000_000_000
MAX_UNIT_ROWS = 3


def csv_table(file: TextFile, heading: Heading, options: ReadOptions, typed: bool = True) -> RawTable:
    """If `typed`, columns of plain numbers may come as floats; if not, every cell stays as written."""
    body = Body(file, heading, options, typed)
    ((table, lines),) = body.pieces(inf)
    return as_raw_table(file, heading, body, table, lines)


def as_raw_table(file: TextFile, heading: Heading, body: Body, table: pa.Table, lines: IntArray) -> RawTable:
    table = table.rename_columns(heading.layout.header.cells)
    units = [unit.strip("[]()") for unit in heading.unit_rows[0].cells] if heading.unit_rows else []
    return RawTable(
        source=file.source,
        schema=table.schema,
        batches=batches_in_memory(table),
        row_label=lambda row: f"line {lines[row]}",
        units={position: unit for position, unit in enumerate(units) if not is_missing(unit)},
        usual_decimal=body.decimal,
        notices=(*file.notices, *body.notices),
        tolerant=file.logged,
    )


def find_heading(file: TextFile, header_has: Sequence[str] = ()) -> Heading:
    text, source = file.head, file.source
    layout = find_layout(text, source, header_has, file.delimiter)
    if layout.n_named < 2:
        raise PlantrcError(
            f"{source}, line {layout.header.line}: found only the column {layout.header.cells[0][:60]!r}. A "
            "table needs a header row, with its names separated by commas, semicolons or tabs"
        )
    titles = takewhile(lambda row: row.line < layout.header.line, records(text, source, layout.delimiter))
    rows = first_rows(file, layout.delimiter, layout.header.end)
    if not rows:
        raise NoRowsError(source, layout)
    if _has_row_names(text, layout, rows):
        layout = replace(layout, header=replace(layout.header, cells=["", *layout.header.cells]))
    valued = {i for record in rows for i, cell in enumerate(record.cells) if is_value(cell)}
    # Names of plants or plots may be numbers in some rows and words in others.
    later = rows[MAX_UNIT_ROWS:]
    valued -= {
        i for row in later for i, cell in enumerate(row.cells) if not (is_value(cell) or is_missing(cell))
    }
    if not names_time(layout.header.cells[0]) and not any(is_date_or_clock(row.cells[0]) for row in rows):
        valued.discard(0)
    n_unit_rows = next(
        (n for n, row in enumerate(rows[: MAX_UNIT_ROWS + 1]) if not _holds_units(row, valued)), 0
    )
    return Heading(layout, list(titles), rows[:n_unit_rows], rows[n_unit_rows])


def first_rows(file: TextFile, delimiter: str, start: int) -> list[Record]:
    """Enough rows from offset `start` on to tell units from data."""
    rows: list[Record] = []
    try:
        rows.extend(islice(records(file.head, file.source, delimiter, start), MAX_UNIT_ROWS + 20))
    except PlantrcError:
        if not rows:  # Otherwise it may only be a last line that is cut short inside quotes.
            raise
    return rows


def _has_row_names(text: str, layout: Layout, rows: list[Record]) -> bool:
    """R's write.table gives the first column, of quoted or counted row names, no cell in the header."""
    if not all(len(row.cells) == len(layout.header.cells) + 1 for row in rows):
        return False
    if not any(row.cells[-1] for row in rows):  # a separator at the end of each row
        return False
    names = [row.cells[0] for row in rows]
    quoted = all(text[row.start] == '"' for row in rows) and all(map(str.isdigit, names))
    dated_later = all(is_value(cell) and not is_number(cell) for row in rows for cell in row.cells[1:2])
    return quoted or (names == [str(n + 1) for n in range(len(rows))] and dated_later)


def _holds_units(record: Record, valued: set[int]) -> bool:
    """It has a word above numbers or times, in the columns `valued`. A unit may be 1, but no other number."""
    cells = {i: cell for i, cell in enumerate(record.cells) if not is_missing(cell)}
    values = {cell for cell in cells.values() if is_value(cell)}
    worded = any(i in valued and cell != "1" for i, cell in cells.items())
    return worded and values <= {"1"} and not is_number(next(iter(cells.values())))
