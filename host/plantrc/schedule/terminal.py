"""A schedule's summary for the terminal."""

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from plantrc.durations import format_duration
from plantrc.notices import print_notices
from plantrc.schedule.summary import Profile, Spread
from plantrc.schedule.timeline import Floats

_BARS = "▁▂▃▄▅▆▇█"
_WIDTH_OF_NUMBERS = 34


def print_profile(profile: Profile, console: Console | None = None) -> None:
    console, summary = console or Console(highlight=False), profile.summary()
    console.print(
        Text.assemble(
            (profile.schedule.source, "bold"),
            f": {_duration(summary.duration_s)} for the rig {profile.rig.name}, {summary.rows:,} rows, "
            f"{-(-summary.table_bytes // 1024):,} KiB on the board\n",
        )
    )
    lines = [(name, spread, profile.values[name]) for name, spread in summary.outputs.items()]
    if summary.vpd and profile.vpd_kpa is not None:
        lines.append(("VPD", summary.vpd, profile.vpd_kpa))
    width = max(console.width - _WIDTH_OF_NUMBERS - max(len(name) for name, _, _ in lines), 8)
    table = Table("", "min", "mean", "max", "", "", box=None, pad_edge=False, padding=(0, 1, 0, 0))
    for column in table.columns[1:4]:
        column.justify = "right"
    for name, spread, values in lines:
        numbers = [f"{value:.4g}" for value in np.round([spread.min, spread.mean, spread.max], 2)]
        table.add_row(name, *numbers, Text(spread.unit), _sparkline(values, spread, width))
    console.print(table)
    console.print()
    if light := summary.daily_light_mol_m2:
        spread_text = f" ({min(light):.1f} to {max(light):.1f})" * (max(light) - min(light) > 0.05)
        console.print(f"Daily light integral: {np.mean(light):.1f} mol/m²{spread_text}")
    if summary.vpd and summary.max_vpd_kpa:
        console.print(f"The plant's cap on VPD: {summary.max_vpd_kpa:g} kPa")
    if summary.correlations:
        console.print("Strongest correlation at any lag up to 6 h, without the daily pattern:")
    for found in summary.correlations:
        lag = f"{_duration(abs(found.lag_s))} {'later' if found.lag_s > 0 else 'earlier'}"
        console.print(
            f"  {found.r:+.2f}  {found.first} with {found.second} {lag if found.lag_s else 'at once'}"
        )
    print_notices(summary.notices)


def _duration(duration_s: float) -> str:
    return format_duration(round(duration_s * 1000), max_terms=2)


def _sparkline(values: Floats, spread: Spread, width: int) -> str:
    means = np.array([part.mean() for part in np.array_split(values, min(width, len(values)))])
    shares = (means - spread.min) / (spread.max - spread.min or 1)
    return "".join(_BARS[min(int(share * len(_BARS)), len(_BARS) - 1)] for share in shares)
