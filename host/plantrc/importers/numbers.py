"""Columns of text as numbers, with either decimal mark and never a guess between them."""

import re
from functools import cached_property

import pyarrow as pa

from plantrc.dataset.table import FloatArray
from plantrc.importers.arrays import is_valid, to_floats
from plantrc.importers.raw_table import DecimalMark, RawTable
from plantrc.importers.spelling import BOOLEANS, GROUPING_SPACES
from plantrc.importers.text_cells import matches, replace, tidy

_OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}


def _number_pattern(decimal: DecimalMark) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}{GROUPING_SPACES}]\d{{3}})+"
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return rf"[-+−]?(?:{digits}|inf|infinity)|{'|'.join(BOOLEANS)}"


_PATTERNS = {mark: _number_pattern(mark) for mark in _OTHER_MARK}


class NumberReader:
    """The decimal mark is the user's; or the one that a column's own cells show; or the table's."""

    def __init__(self, table: RawTable, decimal: DecimalMark | None) -> None:
        self._table = table
        self._decimal = decimal

    def read(self, position: int) -> FloatArray:
        text = self._table.column(position)
        if (self._decimal or self._table_mark) == ".":
            try:
                return to_floats(text.cast(pa.float64()))
            except pa.ArrowInvalid:
                pass  # Some cell needs a closer look.
        text = tidy(text)
        fits = {mark: matches(text, pattern) for mark, pattern in _PATTERNS.items()}
        mark = self._decimal or _better_mark(int(fits["."].sum()), int(fits[","].sum())) or self._table_mark
        if (junk := is_valid(text) & ~fits[mark or "."]).any():
            row = int(junk.argmax())
            if fits[_OTHER_MARK[mark or "."]][row]:
                problem = (
                    f"does not fit the decimal mark {mark or '.'!r}; use one mark, and name it with --decimal"
                )
            else:
                problem = "is not a number; correct the cell, or empty it to mark it as missing"
            raise self._table.cell_error(position, row, problem)
        if mark is None and (unsure := matches(text, ".*[.,].*")).any():
            problem = (
                "may have decimals or thousands; give --decimal . or --decimal , to name the decimal mark"
            )
            raise self._table.cell_error(position, int(unsure.argmax()), problem)
        return _convert(text, mark or ".")

    @cached_property
    def _table_mark(self) -> DecimalMark | None:
        """The mark that the sampled cells show, unless they show both."""
        point, comma = (re.compile(_PATTERNS[mark], re.IGNORECASE | re.ASCII).fullmatch for mark in _PATTERNS)
        cells = {cell for sample in self._table.text_samples.values() for cell in sample}
        readings = {(bool(point(cell)), bool(comma(cell))) for cell in cells}
        shows_point, shows_comma = (True, False) in readings, (False, True) in readings
        if shows_point or shows_comma:
            return _better_mark(shows_point, shows_comma)
        # Even between commas, a quoted "1,234" may be either.
        if any("," in cell and comma(cell) for cell in cells):
            return None
        return self._table.usual_decimal


def _better_mark(fitting_point: int, fitting_comma: int) -> DecimalMark | None:
    if fitting_point == fitting_comma:
        return None
    return "." if fitting_point > fitting_comma else ","


def _convert(text: pa.ChunkedArray, decimal: DecimalMark) -> FloatArray:
    text = replace(text, f"[+{_OTHER_MARK[decimal]}{GROUPING_SPACES}]", "")
    for spelling, plain in {",": ".", "−": "-", **BOOLEANS}.items():
        text = replace(text, spelling, plain)
    return to_floats(text.cast(pa.float64()))
