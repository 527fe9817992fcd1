"""The look that all tables in the terminal share."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_NARROWEST_TABLE = 80


def title_line(source: str, size: str, simulated: bool) -> Text:
    return Text.assemble((source, "bold"), f": {size}", ("  SIMULATED" * simulated, "bold yellow"))


def number_table(first: str, headings: Sequence[str]) -> Table:
    """A column of names that may fold, and then columns of numbers that never do."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column(first, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True, style="bold" if heading == "NMSE" else None)
    return table


def print_table(console: Console, table: Table, *, space_before: bool = True) -> None:
    console.line(space_before)
    # A narrow terminal wraps whole lines, which is better than cutting names and numbers.
    console.print(table, width=max(console.width, _NARROWEST_TABLE), crop=False)
    console.line()


def print_pairs(console: Console, pairs: Sequence[tuple[str, str]]) -> None:
    """Labels, each with its text beside it."""
    grid = Table.grid(padding=(0, 2))
    grid.add_column(overflow="fold", max_width=console.width // 3)
    grid.add_column(overflow="fold")
    for label, text in pairs:
        grid.add_row(Text(label, "bold"), Text(text))
    if pairs:
        console.print(grid)
        console.line()
