"""A last line with no line end. It stops short when a file is copied while a logger writes it."""

import re

from plantrc.importers.rows import split_line
from plantrc.importers.spelling import is_number

ROWS_COMPARED = 20
_ROWS_THAT_SET_A_PATTERN = 5


def is_cut_short(rows: list[str], delimiter: str, width: int, logged: bool) -> bool:
    """Whether the last of `rows` lacks cells, or the end of its last cell.

    People and spreadsheets often leave the last line open, and round as they like, so only a value that
    has lost its size counts as cut. An instrument, whose file is `logged`, does neither.
    """
    *earlier, last = (split_line(row, delimiter) for row in rows)
    if len(last) != width:
        return len(last) < width
    earlier = [cells for cells in earlier if len(cells) >= width]
    value, above = last[-1], [cells[width - 1] for cells in earlier]
    if len(above) < _ROWS_THAT_SET_A_PATTERN or not all(above):
        return False
    can_compare_sizes = len(above) >= 2 * _ROWS_THAT_SET_A_PATTERN and is_number(value)
    if re.search(r"\d(?:[.,]|[eE][-+]?)$", value) or (can_compare_sizes and _lacks_whole_part(value, above)):
        return True
    if not logged:
        return False
    lacks_closing_separator = all(len(cells) > width for cells in earlier)
    # A spreadsheet that saves a log again drops its quotes, and its trailing zeros.
    is_shorter = can_compare_sizes and _is_shorter(value, above, as_written='"' in rows[-2])
    return value in ("", "-") or lacks_closing_separator or is_shorter or _breaks_format(value, above)


def last_line_notice(line: int, cut: bool) -> str:
    if cut:
        return f"left out line {line}, the last, because it is cut short"
    return f"line {line}, the last, has no line end; check that its final value is whole"


def _lacks_whole_part(value: str, above: list[str]) -> bool:
    wholes = [parts[0] for cell in above if len(parts := re.split("[.,]", cell)) > 1]
    return 2 * len(wholes) > len(above) and len(value) < min(map(len, wholes)) and value != "0"


def _is_shorter(value: str, above: list[str], as_written: bool) -> bool:
    if as_written and _n_digits(value) < sorted(map(_n_digits, above))[len(above) // 4]:
        return True
    return len(value) <= min(map(len, above)) - 3


def _breaks_format(value: str, above: list[str]) -> bool:
    """It has fewer decimals than all above have, or is the start of their one status code."""
    *usual, decimals = (len(re.split("[.,]", cell + ".")[1]) for cell in (*above, value))
    if any(usual):
        return len(set(usual)) == 1 and decimals < usual[0]
    return len(set(above)) == 1 and len(above[-1]) > max(3, len(value)) and above[-1].startswith(value)


def _n_digits(number: str) -> int:
    return sum(map(str.isdigit, number))
