"""Columns of text as numbers, with either decimal mark and never a guess between them."""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property

import pyarrow as pa

from plantrc.dataset.arrays import cast, is_text, is_valid, to_floats
from plantrc.dataset.table import BoolArray, FloatArray
from plantrc.importers.raw_table import DecimalMark, RawTable, count_of
from plantrc.importers.spelling import BOOLEANS, GROUPING_SPACES
from plantrc.importers.text_cells import (
    keep_matching,
    matches,
    replace,
    swap_point_and_comma,
    tidy,
    trim_spaces,
)

_ONE_MARK_FOR_ALL = "--decimal holds for every file, so import those that differ to Parquet one by one"
_OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}


def _number_pattern(decimal: DecimalMark) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[decimal]}{GROUPING_SPACES}]\d{{3}})+"
    digits = rf"(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    return rf"[-+−]?(?:{digits}|inf|infinity)|{'|'.join(BOOLEANS)}"


_PATTERNS = {mark: _number_pattern(mark) for mark in _OTHER_MARK}
# The patterns tell only 0 from other digits, so one test serves many cells.
_ALIKE_DIGITS = str.maketrans("23456789", "11111111")


class NumberReader:
    """The decimal mark is the user's; or the one that a column's own cells show; or the table's."""

    def __init__(self, table: RawTable, decimal: DecimalMark | None) -> None:
        self._table = table
        self._decimal = decimal
        self.notices: list[str] = []

    def read(self, position: int) -> FloatArray:
        text = self._table.column(position)
        if not is_text(text.type):
            return to_floats(text)
        if mark := self._decimal or self.table_mark:
            # Plain numbers need none of the patterns below, which are slow.
            with suppress(pa.ArrowInvalid):
                return to_floats(cast_plain(text, mark))
        text = tidy(text)
        fits = {mark: matches(text, pattern) for mark, pattern in _PATTERNS.items()}
        mark = self._decimal or _better_mark(int(fits["."].sum()), int(fits[","].sum())) or self.table_mark
        if self._table.tolerant and (marks := is_valid(text) & ~fits["."] & ~fits[","]).any():
            problem = f"is not a number, and is taken as missing ({count_of(int(marks.sum()), 'such cell')})"
            self.notices.append(self._table.cell_problem(position, int(marks.argmax()), problem))
            text = keep_matching(text, "|".join(_PATTERNS.values()))
        if (junk := is_valid(text) & ~fits[mark or "."]).any():
            row = int(junk.argmax())
            if fits[_OTHER_MARK[mark or "."]][row]:
                advice = _ONE_MARK_FOR_ALL if self._decimal else "use one mark, and name it with --decimal"
                problem = f"does not fit the decimal mark {mark or '.'!r}; {advice}"
            else:
                problem = "is not a number; correct or empty the cell, or name such cells with --missing"
            raise self._table.cell_error(position, row, problem)
        if not self._decimal and (unsure := self._unsure(text, mark, fits["."] & fits[","])).any():
            problem = "may have decimals or thousands; name the decimal mark with --decimal . or --decimal ,"
            raise self._table.cell_error(position, int(unsure.argmax()), problem)
        return _convert(text, mark or ".")

    def _unsure(self, text: pa.ChunkedArray, mark: DecimalMark | None, fits_both: BoolArray) -> BoolArray:
        """Cells such as 1.234 that nothing settles. One mistyped 0,5 must not make thousands of them."""
        if mark is None:
            return matches(text, ".*[.,].*")
        settled = mark == self.table_mark and self._evidence[mark] > 1
        return fits_both & (False if settled else matches(text, f".*[{_OTHER_MARK[mark]}].*"))

    @cached_property
    def _evidence(self) -> Counter[DecimalMark]:
        """For each mark, how many distinct sampled cells are numbers with that mark only."""
        tests = {mark: re.compile(pattern, re.IGNORECASE).fullmatch for mark, pattern in _PATTERNS.items()}
        cells = {cell for sample in self._table.text_samples.values() for cell in sample}
        evidence: Counter[DecimalMark] = Counter()
        for shape, count in Counter(cell.translate(_ALIKE_DIGITS) for cell in cells).items():
            if len(marks := [mark for mark, fits in tests.items() if fits(shape)]) == 1:
                evidence[marks[0]] += count
        return evidence

    @cached_property
    def table_mark(self) -> DecimalMark | None:
        """The one mark that the sampled cells show, or the format's own if they show none."""
        if not self._evidence and self._table.tolerant:
            # Instruments do not group the digits of whole numbers.
            cells = (cell for sample in self._table.text_samples.values() for cell in sample)
            return "," if any(re.fullmatch(r"-?\d+,\d+", cell) for cell in cells) else "."
        if not self._evidence:
            return self._table.usual_decimal
        return next(iter(self._evidence)) if len(self._evidence) == 1 else None


def cast_plain(text: pa.ChunkedArray, mark: DecimalMark) -> pa.ChunkedArray:
    """Raises ArrowInvalid unless every cell is a number without grouped digits."""
    text = text if mark == "." else swap_point_and_comma(text)
    try:
        return cast(text, pa.float64())
    except pa.ArrowInvalid:
        return cast(trim_spaces(text), pa.float64())


def _better_mark(fitting_point: int, fitting_comma: int) -> DecimalMark | None:
    if fitting_point == fitting_comma:
        return None
    return "." if fitting_point > fitting_comma else ","


def _convert(text: pa.ChunkedArray, decimal: DecimalMark) -> FloatArray:
    text = replace(text, f"[+{_OTHER_MARK[decimal]}{GROUPING_SPACES}]", "")
    for spelling, plain in {",": ".", "−": "-", **BOOLEANS}.items():
        text = replace(text, spelling, plain)
    return to_floats(text.cast(pa.float64()))
