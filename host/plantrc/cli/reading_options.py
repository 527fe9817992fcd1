"""The options of every command that reads a table."""

import click

from plantrc.cli import suggestions
from plantrc.cli.command import Option
from plantrc.cli.values import COLUMN, NAME, Text


def zone_option(left_out: str | None = None) -> Option:
    return Option(
        "--tz",
        type=Text("ZONE", suggest=suggestions.zones),
        help="The zone of times that name none: Europe/Brussels, UTC or +01:00.",
        left_out=left_out,
    )


ENCODING = Option(
    "--encoding", type=NAME, default="utf-8-sig", help="The encoding of a CSV file.", left_out="UTF-8"
)
TIMES = (Option("--time-column", type=COLUMN, help="The column that holds the times."), zone_option())
# For `read_records`.
CELLS = (
    Option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date like 03/04/25."
    ),
    Option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of a CSV file."),
    Option("--missing", type=Text("CODE"), multiple=True, help="What marks a missing value, such as -9999."),
    ENCODING,
    Option("--sheet", type=NAME, help="The sheet of a workbook.", left_out="the largest"),
)
# For `load_dataset`.
READING = (*TIMES, *CELLS)

_TITLE = "Reading a table, where the file leaves it open"
READING_SECTION = {_TITLE: READING}
CELLS_SECTION = {_TITLE: CELLS}
