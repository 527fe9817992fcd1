"""Regular rows of text as Arrow columns. Plain numbers are converted as they are split, which is quickest."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.csv

from plantrc.importers.numbers import NumberReader, cast_plain
from plantrc.importers.raw_table import DecimalMark, RawTable, ReadOptions, batches_in_memory
from plantrc.importers.spelling import MISSING, is_date_or_clock
from plantrc.importers.text_cells import swap_point_and_comma
from plantrc.importers.text_file import MAX_LINE_CHARS

# Below this, telling numbers from text beforehand saves nothing.
TYPED_FROM_BYTES = 1 << 16
SAMPLE_CHARS = 20_000
N_THREADS = min(pa.cpu_count(), 8)

# Small enough to stay in the cache.
_PIECE_BYTES = 1 << 18
# Each piece costs the same for every column, so a wide table takes larger ones.
_PIECE_BYTES_A_COLUMN = 1 << 11
_NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper())} | {"NaN", "None"})


@dataclass(frozen=True)
class Splitter:
    """Columns in `numeric` come as floats where all their cells allow it, and all others as text."""

    width: int
    delimiter: str
    missing: tuple[str, ...] = ()
    numeric: frozenset[int] = frozenset()
    decimal: DecimalMark | None = None

    def split(self, data: bytes) -> pa.Table:
        """Raises ArrowInvalid unless every row has `width` cells. An empty line is a row of nulls."""
        if self.numeric:
            with suppress(pa.ArrowInvalid):
                return self.split_as_typed(data)
        table = replace(self, numeric=frozenset()).split_as_typed(data)
        columns = table.columns
        for position in self.numeric:
            with suppress(pa.ArrowInvalid):
                columns[position] = cast_plain(columns[position], self.decimal or ".")
        return pa.table(columns, table.column_names)

    def typed_like(self, sample: pa.Table, options: ReadOptions, usual: DecimalMark | None) -> "Splitter":
        """With the columns that hold plain numbers in a sample, if that settles the decimal mark."""
        table = RawTable("", sample.schema, batches_in_memory(sample), usual_decimal=usual)
        if not (mark := options.decimal or NumberReader(table, None).table_mark):
            return self
        numeric = set()
        for position, column in enumerate(sample.columns):
            # Trying the times would only load `pyarrow.compute`.
            if not any(map(is_date_or_clock, table.text_samples[position][:1])):
                with suppress(pa.ArrowInvalid):
                    cast_plain(column, mark)
                    numeric.add(position)
        return replace(self, numeric=frozenset(numeric), decimal=mark)

    def split_as_typed(self, data: bytes) -> pa.Table:
        """As `split`, but also raises at a cell of a `numeric` column that is no plain number."""
        numeric = self.numeric
        # The slower route, for all that is not plain, has room for the longest line.
        piece_bytes = max(_PIECE_BYTES, self.width * _PIECE_BYTES_A_COLUMN, 0 if numeric else MAX_LINE_CHARS)
        types = {str(i): pa.float64() if i in numeric else pa.string() for i in range(self.width)}
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=list(types), block_size=piece_bytes, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, quote_char=b'"' in data and '"', ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=[*_NULLS, *self.missing],
                strings_can_be_null=True,
                decimal_point=self.decimal or ".",
            ),
        )
        return table.combine_chunks()


def concatenate(tables: Sequence[pa.Table], decimal: DecimalMark | None) -> pa.Table:
    """By name. A column is text if it is in any of the tables, and null in those that lack it."""
    if len(tables) == 1:
        return tables[0]
    parts = [dict(zip(table.column_names, table.columns, strict=True)) for table in tables]
    columns = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        kinds = {part[name].type for part in parts if name in part}
        kind = pa.string() if pa.string() in kinds else pa.float64()
        chunks = []
        for table, part in zip(tables, parts, strict=True):
            piece = part[name] if name in part else pa.chunked_array([pa.nulls(len(table), kind)])
            if piece.type != kind:
                piece = swap_point_and_comma(piece.cast(kind)) if decimal == "," else piece.cast(kind)
            chunks += piece.chunks
        columns[name] = pa.chunked_array(chunks, kind)
    return pa.table(list(columns.values()), list(columns))
