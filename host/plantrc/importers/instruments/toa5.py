"""Campbell Scientific's TOA5: a line on the station, then names, units and processing, then the rows."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.table import Dataset
from plantrc.importers.assembly import assemble
from plantrc.importers.csv_table import csv_table, first_rows
from plantrc.importers.instruments.standard import with_standard_columns
from plantrc.importers.layout import DELIMITERS, Heading, Layout, NoRowsError
from plantrc.importers.raw_table import ReadOptions, unique_names
from plantrc.importers.rows import Record, records
from plantrc.importers.spelling import is_date_or_clock, is_number
from plantrc.importers.text_file import TextFile
from plantrc.importers.zones import format_offset

_SIGNATURE = re.compile(r'^[^\w\n]*TOA5"? *([\t;,|])?', re.MULTILINE | re.IGNORECASE)
_PROCESSING = re.compile("|smp|avg|min|max|tot|std|wvc|tmx|tmn|smm|med|hst|cov", re.IGNORECASE)
# Names are the programmer's, so only the usual ones are known, and only with a unit that fits.
_LEVEL = r"(?i)(?!.*(?:max|min|std|tot|tmx|tmn|sd))"
_STANDARD = {
    "par": _LEVEL + r"(?:par|ppfd)(?:_?(?:den|in)\w*|_avg)?",
    "solar_radiation": _LEVEL + r"(?:slr\w*|sw_?in(?:_avg)?)",
    "air_temperature": _LEVEL + r"(?:air_?t(?:emp)?|t_?air)(?:_?[cf])?(?:_avg)?",
    "humidity": _LEVEL + r"(?:rh|rel_?hum)(?:_avg)?",
    "pressure": _LEVEL + r"bp(?:_\w+)?",
}


def recognises(head: str) -> bool:
    return _SIGNATURE.search(head[:2000]) is not None


def read(file: TextFile, options: ReadOptions) -> Dataset:
    table = csv_table(file, _heading(file), options)
    table = table.renamed(unique_names(table.names))
    if "TIMESTAMP" in table.names and not options.time_column:
        options = replace(options, time_column="TIMESTAMP")
    units = {i: unit for i, unit in table.units.items() if unit != "RN"}
    data = assemble(replace(table, units=units), options)
    data = replace(data, format="TOA5", notices=(*data.notices, *_summer_time_notices(data)))
    return with_standard_columns(data, _STANDARD)


def _summer_time_notices(data: Dataset) -> list[str]:
    """A record that lies wholly in summer cannot show whether its clock was ever put forward."""
    if not data.zone or data.summer_shift_us is not None:
        return []
    moment = datetime.fromtimestamp(int(data.time_us[0]) // SECOND_US, ZoneInfo(data.zone))
    if (ahead_s := int((moment.dst() or timedelta()).total_seconds())) <= 0:
        return []
    return [
        f"its clock is taken to show summer time in {data.zone}. Many loggers keep standard time all year; "
        f"if this one does, give --tz={format_offset((data.utc_offset_s or 0) - ahead_s)}"
    ]


def _heading(file: TextFile) -> Heading:
    signature = _SIGNATURE.search(file.head)
    start = signature.start() if signature else 0
    delimiter = file.delimiter or (signature and signature[1]) or max(DELIMITERS, key=file.head[:5000].count)
    station = next(records(file.head, file.source, delimiter, start))
    rows = first_rows(file, delimiter, station.end) or [station]
    n_titles = next((n for n, row in enumerate(rows[:4]) if "TIMESTAMP" in map(str.upper, row.cells)), 0)
    header, *rows = rows[n_titles:]
    headings = [row for row in rows[:2] if not _holds_data(row)]
    # A spreadsheet pads every line to the longest, but a column with readings may also just lack its name.
    width = max(
        i + 1
        for row in (header, *rows)
        for i, cell in enumerate(row.cells)
        if (cell and i < len(header.cells)) or i == 0
    )
    names = header.cells[:width]
    if rows[len(headings) :] and not names[0] and is_date_or_clock(rows[len(headings)].cells[0]):
        names[0] = "TIMESTAMP"
    layout = Layout(delimiter, replace(header, cells=names if any(names) else unique_names(names)))
    if len(headings) == len(rows):
        raise NoRowsError(file.source, layout)
    titles = [station, header]
    if headings and all(map(_PROCESSING.fullmatch, headings[0].cells)):  # The line of units is blank.
        return Heading(layout, titles + headings, [], rows[len(headings)])
    return Heading(layout, titles, headings, rows[len(headings)])


def _holds_data(row: Record) -> bool:
    return (
        is_date_or_clock(row.cells[0])
        or is_number(row.cells[0])
        or 2 * sum(map(is_number, row.cells)) > len(row.cells)
    )
