"""A small table, such as a schedule, as text. It needs only the standard library, so it is read at once."""

from dataclasses import dataclass
from pathlib import Path

from plantrc.importers.layout import NoHeaderError, find_layout, fit_to_header
from plantrc.importers.rows import records
from plantrc.importers.text_file import TextFile, open_text
from plantrc.importers.workbook import Workbook, is_workbook


@dataclass(frozen=True)
class TextTable:
    """`rows` pairs each line number with stripped cells, as many as `header` has."""

    header: list[str]
    rows: list[tuple[int, list[str]]]
    preamble: list[str]
    delimiter: str


def read_rows(
    path: Path | str, *, encoding: str | None = None, max_bytes: int, header_has: str | None = None
) -> TextTable:
    """A small table or sheet as text. `header_has` is a cell, in any letter case, that marks the header."""
    file = open_table(Path(path), encoding, max_bytes)
    text, source = file.text(), file.source
    layout = find_layout(text, source, [header_has] if header_has else [], file.delimiter)
    if header_has and header_has.casefold() not in map(str.casefold, layout.header.cells):
        raise NoHeaderError(source, [header_has])
    body = records(text, source, layout.delimiter, layout.header.end)
    return TextTable(
        header=layout.header.cells,
        rows=[(record.line, fit_to_header(record, layout, source)) for record in body],
        preamble=text[: layout.header.start].split("\n")[:-1],
        delimiter=layout.delimiter,
    )


def open_table(path: Path, encoding: str | None, max_bytes: int, sheet: str | None = None) -> TextFile:
    return Workbook(path).choose(sheet) if is_workbook(path) else open_text(path, encoding, max_bytes)
