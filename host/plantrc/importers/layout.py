"""The layout of a CSV or TSV file as people save it: its separator and its header. Standard library only."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from plantrc.errors import PlantrcError
from plantrc.importers.rows import Record, records
from plantrc.importers.spelling import MAX_COLUMNS, is_date_or_clock, is_number, is_value, names_time

MAX_TITLE_ROWS = 200
# On a tie the earlier wins: commas also occur in numbers and names, and the others hardly do.
DELIMITERS = "\t;|,"

_SEPARATOR_HINT = re.compile(r'"?sep=([^\w\s"]|\t)"?[,;\t ]*(?:\n|$)', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: Record
    drops_surplus: bool = False  # cells beyond the header are known not to be data

    @cached_property
    def n_named(self) -> int:
        """The columns up to the last one that has a name."""
        return max(position for position, name in enumerate(self.header.cells) if name) + 1


class NoHeaderError(PlantrcError):
    def __init__(self, source: str, header_has: Sequence[str]) -> None:
        wanted = f"a column named {header_has[0]!r}" if header_has else "column names"
        super().__init__(
            f"{source} has no header row with {wanted} above its data. A header does not start with #, "
            "and its names are separated by commas, semicolons or tabs"
        )


class NoRowsError(PlantrcError):
    def __init__(self, source: str, layout: Layout) -> None:
        super().__init__(f"{source} has no rows of data under its header on line {layout.header.line}")


@dataclass(frozen=True)
class Heading:
    """The rows above the header, those between it and the data, and the first row of data."""

    layout: Layout
    titles: list[Record]
    unit_rows: list[Record]
    first: Record


def fit_to_header(record: Record, layout: Layout, source: str) -> list[str]:
    """The record's cells, padded or trimmed to the header's width where that loses nothing."""
    width = len(layout.header.cells)
    # A note may run over several lines, but two stray quotes must not turn the rows between into one.
    if record.n_lines > 1 and any(
        cell.count(layout.delimiter) >= layout.n_named - 1 for cell in record.cells
    ):
        raise PlantrcError(f"{source}, line {record.line}: a quote there swallows the next rows; remove it")
    if any(record.cells[width:]) and not layout.drops_surplus:
        extra = next(cell for cell in record.cells[width:] if cell)
        raise PlantrcError(
            f"{source}, line {record.line}: {extra[:40]!r} lies beyond the header's {width} columns; "
            "name its column, or put quotes round any cell that holds the separator"
        )
    return record.cells[:width] + [""] * (width - len(record.cells))


def find_layout(
    text: str, source: str, header_has: Sequence[str] = (), known_delimiter: str | None = None
) -> Layout:
    """Try each separator on the first rows, and keep the one that makes most sense of them."""
    hint = _SEPARATOR_HINT.match(text)
    start = hint.end() if hint else 0
    found: list[tuple[tuple[bool, bool, float], Layout]] = []
    failure = None
    present = [delimiter for delimiter in DELIMITERS if delimiter in text]
    for delimiter in hint[1] if hint else known_delimiter or present or ",":
        sample: list[Record] = []
        try:
            sample.extend(islice(records(text, source, delimiter, start), 2 * MAX_TITLE_ROWS))
        except PlantrcError as error:
            # The rows before a fault can still show the layout; reading the body then reports it.
            failure = error
        if any(len(record.cells) > MAX_COLUMNS for record in sample[:MAX_TITLE_ROWS]):
            failure = PlantrcError(f"{source} has more than {MAX_COLUMNS:,} columns, which is the limit")
        elif header := (named := _named_header(sample, header_has)) or _likely_header(sample):
            body = [record for record in sample if record.line > header.line]
            found.append(
                ((bool(named), len(header.cells) > 1, _share_split_cleanly(body)), Layout(delimiter, header))
            )
    if found:
        (is_named, several_columns, clean_share), layout = max(found, key=lambda candidate: candidate[0])
        if several_columns:
            return layout
        if not failure and (clean_share == 1 or is_named):
            return Layout(",", layout.header)
    if failure:
        raise failure
    raise NoHeaderError(source, header_has)


def _named_header(sample: list[Record], names: Sequence[str]) -> Record | None:
    wanted = set(map(str.casefold, names))
    named = [record for record in sample if wanted and not wanted.isdisjoint(map(str.casefold, record.cells))]
    return max(named, key=lambda record: _count_filled(record.cells), default=None)


def _likely_header(sample: list[Record]) -> Record | None:
    """Of the rows above the data, the first of those that name the time and most other columns."""
    key = _key_column(sample[len(sample) // 2 :][-20:])
    candidates = []
    for record in sample[:MAX_TITLE_ROWS]:
        cells = record.cells
        if key is not None and key < len(cells) and is_value(cells[key]):
            # "Exported,2024-05-01" is a title, even if its date happens to stand above the times.
            if sum(map(is_value, cells)) > 1:
                break
        elif not any(map(is_date_or_clock, cells)):
            candidates.append(record)
    widest = max((_count_filled(record.cells) for record in candidates), default=0)

    def rank(record: Record) -> tuple[bool, int]:
        filled = _count_filled(record.cells)
        return 2 * filled > widest and any(map(names_time, record.cells)), filled

    return max(candidates, key=rank, default=None)


def _key_column(body: list[Record]) -> int | None:
    """The column that tells data from names, which may be numbers too: the times, or the first numbers."""
    for looks_right in (is_date_or_clock, is_number):
        counts = Counter(i for record in body for i, cell in enumerate(record.cells) if looks_right(cell))
        if usual := [index for index, count in counts.items() if 2 * count >= len(body)]:
            return min(usual)
    return None


def _share_split_cleanly(body: list[Record]) -> float:
    """A wrong separator leaves cells such as `5;21`, which hold a separator and are not values."""
    cells = [cell for record in body[-20:] for cell in record.cells]
    unsplit = sum(any(mark in cell for mark in DELIMITERS) and not is_value(cell) for cell in cells)
    return 1 - unsplit / max(len(cells), 1)


def _count_filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")
