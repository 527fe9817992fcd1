"""What is wrong with the readings of a record, before anything is fitted to it."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from plantrc.dataset.channel_faults import LONGEST_NIGHT_US, ChannelWatch
from plantrc.dataset.correlated_inputs import correlated_pairs, likely_inputs
from plantrc.dataset.daytime import SECOND_US, format_span, format_time, usual_step_us
from plantrc.dataset.frames import table_for
from plantrc.dataset.glitches import Glitches, find_glitches, without_glitches
from plantrc.dataset.selection import columns_by_role, is_bookkeeping, list_names
from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError

Kind = Literal["missing", "stuck", "saturated", "glitches", "gaps", "correlated"]

_MOST_GAPS_LISTED = 100
_MOST_CHANGES_OF_A_SETTING = 10
_MOST_SETTINGS_LISTED = 10


@dataclass(frozen=True)
class Finding:
    kind: Kind
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class ChannelSummary:
    """The range is that of the readings that are no glitches."""

    name: str
    role: str | None
    unit: str | None
    missing: int
    glitches: int
    minimum: float | None
    maximum: float | None


@dataclass(frozen=True)
class Gap:
    after: str
    seconds: float
    rows_missing: int


@dataclass(frozen=True)
class Quality:
    """`gaps` has the longest ones, longest first."""

    source: str
    simulated: bool
    rows: int
    step_s: float | None
    channels: tuple[ChannelSummary, ...]
    gaps: tuple[Gap, ...]
    findings: tuple[Finding, ...]
    notices: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def check_quality(
    data: Dataset, *, state: Sequence[str] = (), inputs: Sequence[str] = (), targets: Sequence[str] = ()
) -> Quality:
    """Check every measured column. The options give roles to the columns of a table that has none."""
    data = table_for(data, state) if state else data
    by_role = columns_by_role(data, state, inputs, targets)
    roles = {name: role for role, names in by_role.items() for name in names}
    repeated = {original if copy in roles else copy for copy, original in data.copies.items()}
    names = [
        name
        for name, column in data.columns.items()
        if name in roles
        or column.role in ("auxiliary", "estimate")
        or not (column.role or is_bookkeeping(name) or name in repeated)
    ]
    if not names:
        raise PlantrcError(f"{data.source} has no column of readings to check")
    drivers, notices = by_role["input"], list(data.notices)
    if data.frames and not state:
        notices.append("The run also has a camera; to check its channels, add --state 'plant_*'.")
    if not drivers:
        drivers = likely_inputs(data, [name for name in names if name not in roles])
        if len(drivers) < 2:
            notices.append("To check the inputs for correlation with each other, name them with --input.")
    every_row = np.ones(data.n_rows, np.bool_)
    # A channel with no role is checked as strictly as the state.
    strict = [name for name in names if roles.get(name, "state") == "state"]
    glitches = find_glitches(data, names, every_row, state=strict, inputs=drivers)
    clean = without_glitches(data, glitches.limits)
    watches = {name: ChannelWatch() for name in names}
    for rows, chunk in data.chunks(names):
        for name, values in zip(names, chunk, strict=True):
            watches[name].add(data.time_us[rows], values, glitches.limits.get(name))

    channels = []
    settings: dict[str, None] = {}
    faulty: dict[tuple[Kind, str], list[str]] = {}
    for name, watch in watches.items():
        n_glitches, column = glitches.counts.get(name, 0), data.columns[name]
        n_missing = data.n_rows - watch.n_readings
        low, high = min(watch.extremes, default=None), max(watch.extremes, default=None)
        channel = ChannelSummary(
            name, roles.get(name, column.role), column.unit, n_missing, n_glitches, low, high
        )
        channels.append(channel)
        for kind, message in _faults(data, channel, watch, glitches):
            if kind in ("stuck", "saturated") and _is_setting(data, channel, watch):
                settings[name] = None
            else:
                faulty.setdefault((kind, message), []).append(name)
    if settings:
        listed = list_names(settings, _MOST_SETTINGS_LISTED)
        notices.append(f"Taken for settings, as they hardly change: {listed}. --state overrides that.")
    # The columns of one instrument mostly lack the same rows.
    findings = [Finding(kind, tuple(columns), message) for (kind, message), columns in faulty.items()]
    gaps, gap_findings = _gaps(data)
    findings += gap_findings
    findings += [Finding("correlated", pair, message) for pair, message in correlated_pairs(clean, drivers)]
    step_s = usual_step_us(data.time_us) / SECOND_US if data.has_time else None
    return Quality(
        data.source,
        data.simulated,
        data.n_rows,
        step_s,
        tuple(channels),
        gaps,
        tuple(findings),
        tuple(notices),
    )


def _is_setting(data: Dataset, channel: ChannelSummary, watch: ChannelWatch) -> bool:
    """A gas analyser logs its leaf area, calibrations and the like in every row, as if it measured them."""
    has_gas_exchange = any(
        data.columns[name].role == "target" for name in data.copies if name in data.columns
    )
    is_known = channel.role or channel.name in data.copies.values()
    return has_gas_exchange and not is_known and watch.n_changes <= _MOST_CHANGES_OF_A_SETTING


def _moment(data: Dataset, time_us: int) -> str:
    if not data.has_time:
        return f"row {time_us + 1}"
    if not data.dated:
        return f"{format_span(time_us - int(data.time_us[0]))} into the record"
    return format_time(data, time_us)


def _share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({100 * count / total:.3g} %)"


def _faults(
    data: Dataset, channel: ChannelSummary, watch: ChannelWatch, glitches: Glitches
) -> Iterator[tuple[Kind, str]]:
    if not watch.n_readings:
        yield "missing", "no readings"
    elif channel.missing:
        yield "missing", f"no reading in {_share(channel.missing, data.n_rows)} rows"
    if channel.glitches:
        low, high = glitches.limits[channel.name]
        yield (
            "glitches",
            f"{_share(channel.glitches, data.n_rows)} readings are outside {low:.4g} to {high:.4g}",
        )
    rests = channel.role != "state"
    run, piles = watch.stuck(rests_at_zero=rests), watch.saturated(rests_at_zero=rests)
    may_be_night = rests and data.has_time and data.time_us[-1] - data.time_us[0] < LONGEST_NIGHT_US
    if watch.is_constant and not (may_be_night and channel.minimum == 0):
        yield "stuck", f"reads {channel.minimum:g} throughout"
    elif run and piles.get(run.value, 0) <= run.count:
        # One long stay at an end of the range may be either fault; many stays are saturation.
        span = format_span(run.until_us - run.from_us)
        yield "stuck", f"reads {run.value:g} for {span} from {_moment(data, run.from_us)}"
    for value, count in piles.items():
        end = "highest" if value == channel.maximum else "lowest"
        yield "saturated", f"{_share(count, watch.n_readings)} readings are at its {end} value, {value:g}"


def _gaps(data: Dataset) -> tuple[tuple[Gap, ...], list[Finding]]:
    step_us, spans_us = usual_step_us(data.time_us), np.diff(data.time_us)
    if not data.has_time or not len(rows := np.flatnonzero(spans_us > step_us * 3 // 2)):
        return (), []
    rows = rows[np.argsort(-spans_us[rows], kind="stable")]
    n_missing = np.rint(spans_us[rows] / step_us).astype(np.int64) - 1
    gaps = tuple(
        Gap(_moment(data, int(data.time_us[row])), float(spans_us[row] / SECOND_US), int(count))
        for row, count in zip(rows[:_MOST_GAPS_LISTED], n_missing, strict=False)
    )
    longest = f"{format_span(spans_us[rows[0]])} after {gaps[0].after}"
    where = f"one gap, of {longest}" if len(rows) == 1 else f"{len(rows):,} gaps; the longest is {longest}"
    return gaps, [Finding("gaps", (), f"rows missing: {n_missing.sum():,}, in {where}")]
