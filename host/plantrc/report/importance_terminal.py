"""Importances side by side, as a table for the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.explain.results import FAMILY_TITLES, Driver, Explanation, Importance
from plantrc.notices import print_notices

MOST_DRIVERS_SHOWN = 20

_MOST_MEMBERS_NAMED = 3
_NARROWEST_TABLE = 80
_AGREEMENT_STYLES = {"all": "bold green", "some": "yellow", "none": "dim"}


def format_error(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 99.995 else f"{value:.0f}" if abs(value) < 1e5 else f"{value:.0e}"


def format_range(score: Importance) -> str:
    return " to ".join(map(format_error, score.ci))


def member_lines(driver: Driver) -> list[str]:
    """The members of a group, one a line, or the first and a count."""
    first, *others = driver.members
    if len(driver.members) > _MOST_MEMBERS_NAMED:
        return [first, f"+ {len(others)} more"]
    return [first, *(f"+ {name}" for name in others)]


def print_explanation(explanation: Explanation, console: Console | None = None) -> None:
    console = console or Console()
    subject = explanation.subject
    title = Text.assemble((subject.target, "bold"), f" in {subject.source}")
    console.print(title + Text(" (SIMULATED)" * subject.simulated, "yellow"))
    console.print(
        Text(f"Rise in {subject.measure} when a driver is shuffled, with 95 % intervals; {subject.method}.")
    )
    console.print()
    console.print(_table(explanation), width=max(console.width, _NARROWEST_TABLE), crop=False)
    console.print(Text("* matters: clearly above zero, and no trifle", "dim"))
    if (n_hidden := len(explanation.drivers) - MOST_DRIVERS_SHOWN) > 0:
        console.print(Text(f"{n_hidden} lesser drivers are listed by --json.", "dim"))
    console.print()
    for finding in explanation.findings():
        console.print(Text(finding))
    print_notices(subject.notices)


def _table(explanation: Explanation) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Driver", overflow="fold")
    for family in explanation.families:
        table.add_column(FAMILY_TITLES[family], justify="right", no_wrap=True)
    table.add_column("Agree", no_wrap=True)
    for driver in explanation.drivers[:MOST_DRIVERS_SHOWN]:
        cells = [
            Text.assemble(
                ("* " * score.matters + format_error(score.importance), "bold" if score.matters else ""),
                ("\n" + "..".join(map(format_error, score.ci)), "dim"),
            )
            for score in driver.families.values()
        ]
        agreement = Text(driver.agreement, _AGREEMENT_STYLES[driver.agreement])
        table.add_row(Text("\n".join(member_lines(driver))), *cells, agreement)
    table.add_section()
    table.add_row("Nothing shuffled", *(format_error(each.error) for each in explanation.families.values()))
    return table
