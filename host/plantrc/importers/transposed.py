"""A table with one row per sensor and one column per moment, turned the usual way."""

import pyarrow as pa

from plantrc.dataset.arrays import from_strings
from plantrc.errors import PlantrcError
from plantrc.importers.layout import DELIMITERS, Layout, fit_to_header
from plantrc.importers.raw_table import RawTable, batches_in_memory
from plantrc.importers.rows import records
from plantrc.importers.spelling import has_date, is_missing, is_number
from plantrc.importers.text_file import TextFile

_FEWEST_MOMENTS = 8


def transposed_delimiter(file: TextFile) -> str | None:
    """None unless most cells of the first row are dates."""
    first_line = file.head.lstrip().partition("\n")[0]
    delimiter = file.delimiter or max(DELIMITERS, key=first_line.count)
    cells = [cell.strip('" ') for cell in first_line.split(delimiter)]
    n_dates = sum(map(has_date, cells[:200]))
    return delimiter if n_dates >= _FEWEST_MOMENTS and 2 * n_dates >= len(cells[:200]) else None


def transposed_table(file: TextFile) -> RawTable | None:
    if not (delimiter := transposed_delimiter(file)):
        return None
    header, *body = records(file.text(), file.source, delimiter)
    moments = [i for i, cell in enumerate(header.cells) if has_date(cell)]
    if not moments:
        return None
    rows = [fit_to_header(record, Layout(delimiter, header), file.source) for record in body]
    labels = [[row[i] for row in rows] for i in range(moments[0])]
    unique = [i for i, names in enumerate(labels) if all(names) and len(set(names)) == len(rows)]
    if not rows or not unique:
        raise PlantrcError(
            f"{file.source} has its times in the header, and needs a column before them that gives each row "
            "a name of its own"
        )
    label = min(unique, key=lambda i: all(map(is_number, labels[i])))
    columns = [
        from_strings([None if is_missing(row[i]) else row[i] for i in moments])
        for row in (header.cells, *rows)
    ]
    table = pa.table(columns, ["time", *labels[label]])
    notice = f"the times are in the header, so each row became a column, named by {header.cells[label]!r}"
    return RawTable(
        source=file.source,
        schema=table.schema,
        batches=batches_in_memory(table),
        row_label=lambda row: f"cell {moments[row] + 1} of its line",
        usual_decimal="." if delimiter == "," else None,
        notices=(*file.notices, notice),
    )
