"""Columns of results as a CSV or Parquet file, in which users' text stays text."""

import csv
import math
from collections.abc import Iterable, Mapping
from io import StringIO
from pathlib import Path
from typing import Any

from plantrc.errors import PlantrcError
from plantrc.files import atomic_write, refuse_to_overwrite


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise PlantrcError(f"predictions are written as .csv or .parquet, not as {path.name}")


def write_columns(columns: Mapping[str, Any], path: Path | str, *, overwrite: bool = False) -> None:
    """Each column is a list or an array. In CSV, None and NaN are empty cells."""
    path = Path(path)
    check_table_name(path)
    refuse_to_overwrite(path, overwrite)
    with atomic_write(path) as scratch:
        if path.suffix.lower() == ".parquet":
            import pyarrow as pa
            import pyarrow.parquet as pq

            pq.write_table(pa.table(dict(columns)), scratch)
            return
        scratch.write_bytes(csv_text([columns, *zip(*columns.values(), strict=True)]).encode())


def csv_text(rows: Iterable[Iterable[str | float | None]]) -> str:
    text = StringIO()
    csv.writer(text).writerows(map(spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def spreadsheet_cell(value: str | float | None) -> str | float | None:
    """NaN becomes None, and text that a spreadsheet would run as a formula gets a quote in front."""
    if not isinstance(value, str):
        return None if value is None or math.isnan(value) else value
    # A negative number is no formula.
    is_formula = value.startswith(("=", "+", "-", "@", "\t", "\r")) and value.strip("+-0123456789.,eE")
    return f"'{value}" if is_formula else value
