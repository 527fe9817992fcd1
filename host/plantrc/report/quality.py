"""The result of `plantrc check`, for the terminal."""

from rich.console import Console
from rich.text import Text

from plantrc.dataset.daytime import SECOND_US, format_span
from plantrc.dataset.quality import Quality
from plantrc.dataset.selection import list_names
from plantrc.notices import print_notices
from plantrc.report.tables import number_table, print_pairs, print_table, title_line

_MOST_CHANNELS_LISTED = 64


def print_quality(quality: Quality, console: Console | None = None) -> None:
    console = console or Console()
    step = f", one every {format_span(quality.step_s * SECOND_US)}" if quality.step_s else ""
    console.print(title_line(quality.source, f"{quality.rows:,} rows{step}", quality.simulated))
    listed = quality.channels[:_MOST_CHANNELS_LISTED]
    table = number_table("channel", ["role", "lowest", "highest", "unit", "missing", "glitches"])
    for channel in listed:
        ends = ("-" if end is None else f"{end:.5g}" for end in (channel.minimum, channel.maximum))
        counts = (f"{count:,}" for count in (channel.missing, channel.glitches))
        table.add_row(Text(channel.name), channel.role or "", *ends, Text(channel.unit or ""), *counts)
    print_table(console, table)
    if n_unlisted := len(quality.channels) - len(listed):
        console.print(f"And {n_unlisted:,} more channels, which are checked too.\n")
    print_pairs(
        console,
        [
            (finding.kind, _subject(finding.columns) + finding.message)
            for finding in sorted(quality.findings, key=lambda finding: finding.kind)
        ],
    )
    if not quality.findings:
        console.print(Text("No faults found.", "green"))
    print_notices(quality.notices)


def _subject(columns: tuple[str, ...]) -> str:
    names = list_names(columns, most=4) if len(columns) > 2 else " and ".join(columns)
    return f"{names}: " if columns else ""
