"""Delimited text as rows of cells, with their places in the file. Standard library only."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from plantrc.errors import PlantrcError
from plantrc.importers.text_file import MAX_LINE_CHARS, line_at

# Not comments: a spreadsheet's #N/A, #DIV/0! and ####, and a first column that is named #.
_COMMENT = re.compile(
    r"""[ "]*(?:```|#(?!N/A|[A-Z/0]+[!?]|#{3,}[,;\t|]+[^,;\t|\n]|"?[,;|]"?\w|"?\s?[,;|\t] ?"?Date))"""
)


@dataclass(frozen=True)
class Record:
    """One row. It spans `n_lines` from `line` (the first is 1), and the text from `start` to `end`."""

    line: int
    n_lines: int
    start: int
    end: int
    cells: list[str]


def records(
    text: str, source: str, delimiter: str, start: int = 0, line: int | None = None
) -> Iterator[Record]:
    """The rows from offset `start` on, which is on `line`, without empty rows and comments."""
    position, next_line = start, line or line_at(text, start)

    def lines() -> Iterator[str]:
        nonlocal position, next_line
        while position < len(text):
            end = text.find("\n", position) + 1 or len(text)
            if end - position > MAX_LINE_CHARS:
                raise PlantrcError(f"{source}, line {next_line}: longer than {MAX_LINE_CHARS:,} characters")
            line = text[position:end]
            in_quotes = position > start
            position, next_line = end, next_line + 1
            # A quote in a comment must not open a cell.
            yield "\n" if not in_quotes and _COMMENT.match(line) else line
        if position > start:
            raise csv.Error("a quote is never closed")

    first_line = next_line
    try:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Record(first_line, next_line - first_line, start, position, cells)
            start, first_line = position, next_line
    except csv.Error as error:
        raise PlantrcError(f"{source}, line {first_line}: {error}; check the quotes there") from error


def count_comments(text: str) -> int:
    if "#" not in text and "`" not in text:
        return 0
    return len(re.findall("^" + _COMMENT.pattern, text, re.MULTILINE))


def split_line(line: str, delimiter: str) -> list[str]:
    """The stripped cells of one line, whatever its quotes."""
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]
