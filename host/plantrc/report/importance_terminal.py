"""Importances side by side, as a table for the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.explain.results import FAMILY_TITLES, Explanation, Importance
from plantrc.notices import print_notices
from plantrc.report.tables import number_table, print_table, title_line

MOST_DRIVERS_SHOWN = 20

_AGREEMENT_STYLES = {"all": "bold green", "some": "yellow", "none": "dim"}


def format_error(value: float) -> str:
    return f"{value:z.2f}" if abs(value) < 99.995 else f"{value:.0f}" if abs(value) < 1e5 else f"{value:.0e}"


def format_range(score: Importance) -> str:
    return " to ".join(map(format_error, score.ci))


def print_explanation(explanation: Explanation, console: Console | None = None) -> None:
    console = console or Console()
    subject = explanation.subject
    console.print(title_line(subject.source, f"what explains {subject.target}", subject.simulated))
    console.print(
        Text(f"Rise in {subject.measure} when a driver is shuffled, with 95 % intervals; {subject.method}.")
    )
    print_table(console, _table(explanation))
    console.print(Text("* matters: clearly above zero, and no trifle", "dim"))
    if (n_hidden := len(explanation.drivers) - MOST_DRIVERS_SHOWN) > 0:
        console.print(Text(f"{n_hidden} lesser drivers are listed by --json.", "dim"))
    console.print()
    for finding in explanation.findings():
        console.print(Text(finding))
    print_notices(subject.notices)


def _table(explanation: Explanation) -> Table:
    table = number_table("Driver", [FAMILY_TITLES[family] for family in explanation.families])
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
        table.add_row(Text("\n".join(driver.label_parts)), *cells, agreement)
    table.add_section()
    table.add_row("Nothing shuffled", *(format_error(each.error) for each in explanation.families.values()))
    return table
