"""The live view, as lines of text that fit a terminal."""

import math
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from plantrc.durations import format_utc
from plantrc.monitoring.history import History
from plantrc.monitoring.problems import Health, rounded
from plantrc.recording.updates import Recording, Update
from plantrc.rig.model import Rig
from plantrc.rig.timing import reading_interval_ms
from plantrc.run.columns import APPLIED_PREFIX, ESTIMATE_PREFIX, REQUESTED_PREFIX
from plantrc.run.manifest import Column

_BAR_WIDTH = 16
_NUMBER_WIDTH = 6
_WIDEST_SPARKLINE = 30
_MAX_PROBLEMS_SHOWN = 4


class Line(NamedTuple):
    text: str
    style: str = ""


class Reading(NamedTuple):
    name: str
    value: float
    unit: str


def describe(recording: Recording) -> str:
    text = f"{recording.samples:,} {'SIMULATED ' * recording.simulated}samples"
    text += (
        f" over {rounded((recording.samples + recording.missing_samples) * recording.sample_period_s * 1000)}"
    )
    text += f", {recording.averaged_samples:,} of them averaged" * bool(recording.averaged_samples)
    if recording.missing_samples:
        text += f", {recording.missing_samples:,} missing ({'; '.join(recording.missing_causes)})"
    return text


@dataclass
class Screen:
    """`predictions` are those of a model on this computer, and `doubt` is what casts doubt on them."""

    rig: Rig
    columns: dict[str, Column]
    health: Health
    history: History
    predictions: list[Reading] = field(default_factory=list)
    doubt: str | None = None

    def __post_init__(self) -> None:
        period_ms = self.rig.sample_period_ms
        self._max_ages = {
            name: (reading_interval_ms(self.rig, name) - 1) // period_ms for name in self.rig.channels
        }

    def lines(self, update: Update, width: int, height: int, ascii_only: bool = False) -> list[Line]:
        recording = update.recording
        done = min((recording.samples + recording.missing_samples) / max(recording.wanted_samples, 1), 1)
        filled, empty = "#-" if ascii_only else "█░"
        bar = (filled * round(done * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)
        whole = rounded(recording.wanted_samples * self.rig.sample_period_ms)
        time_ms = self.history.time_ms // 1000 * 1000
        lines = [
            Line(f"{Path(recording.run).resolve().name}: {describe(recording)}", "bold"),
            Line(
                f"Progress  {bar} {int(done * 100)} % of {whole}"
                + f", at {format_utc(time_ms)}" * bool(time_ms)
            ),
            Line(f"Link      {self._link(update)}", "" if recording.connected else "yellow"),
            Line(f"Storage   {self._storage(update)}"),
        ]
        problems = [*self.health.problems.values(), *filter(None, [self.doubt])]
        if (unshown := len(problems) - _MAX_PROBLEMS_SHOWN) > 0:
            problems[_MAX_PROBLEMS_SHOWN - 1 :] = [f"and {unshown + 1} more"]
        lines += [Line(f"PROBLEM   {text}", "bold red") for text in problems]
        lines += self._setpoints()
        marks = "_.-=*#" if ascii_only else "▁▂▃▄▅▆▇█"
        lines += self._readings(width, max(height - len(lines) - 1, 1), marks)
        if len(lines) > height:
            lines[height - 1 :] = [Line(f"{len(lines) - height + 1} more lines need a larger window", "dim")]
        return lines

    def log_line(self, update: Update) -> str:
        parts = [describe(update.recording)]
        for name, output in self.rig.outputs.items():
            if not math.isnan(applied := self.history.latest(APPLIED_PREFIX + name)):
                measured = (
                    f" (measured {_quantity(self._reading(output.measured_by))})"
                    if output.measured_by
                    else ""
                )
                parts.append(f"{name} {_number(applied)} {output.unit}{measured}")
        parts += [f"{reading.name} {_quantity(reading)}" for reading in self.predictions]
        return "; ".join([*parts, *filter(None, [self.doubt]), self._link(update), self._storage(update)])

    def _link(self, update: Update) -> str:
        if update.link_error:
            return f"waiting for the board: {update.link_error}"
        resent = f", {update.resent_requests:,} requests repeated" * bool(update.resent_requests)
        state = (
            "paused" if update.recording.disk_error else "up to date" if update.caught_up else "catching up"
        )
        return f"{update.port}, {state}{resent}"

    def _storage(self, update: Update) -> str:
        free_bytes, card = self.health.free_disk_bytes, update.status.card
        disk = "" if free_bytes is None else f"{free_bytes / 1e9:,.1f} GB free on disk, "
        where = "its SD card" if card and card.state == "ready" else "its flash"
        return f"{disk}the board can keep {rounded(update.alone_ms)} in {where}"

    def _setpoints(self) -> list[Line]:
        width = max(map(len, ["Setpoints", *self.rig.outputs]))
        unit_width = max(len(output.unit) for output in self.rig.outputs.values())
        lines = [Line(f"{'Setpoints':<{width}}  requested  applied {'':<{unit_width}}  measured", "dim")]
        for name, output in self.rig.outputs.items():
            requested, applied = (
                self.history.latest(prefix + name) for prefix in (REQUESTED_PREFIX, APPLIED_PREFIX)
            )
            text = (
                f"{name:<{width}}  {_number(requested):>9}  {_number(applied):>7} {output.unit:<{unit_width}}"
            )
            if output.measured_by:
                reading = self._reading(output.measured_by)
                text += f"  {_number(reading.value):>8} {reading.unit}"
            lines.append(Line(text))
        return lines

    def _readings(self, width: int, height: int, marks: str) -> list[Line]:
        """In as few columns as the height needs and the width allows."""
        names = [
            name for name in self.columns if name in self.rig.channels or name.startswith(ESTIMATE_PREFIX)
        ]
        readings = [*self.predictions, *map(self._reading, names)]
        for count in range(math.ceil(len(readings) / height), 0, -1):
            length = math.ceil(len(readings) / count)
            groups = [readings[first : first + length] for first in range(0, len(readings), length)]
            labels = [_labels(group) for group in groups]
            room = (
                (width + 2) // len(groups) - 2 - math.ceil(sum(len(each[0]) for each in labels) / len(groups))
            )
            if room >= 0:
                break
        room = max(min(room, _WIDEST_SPARKLINE), 0)
        sparklines = self.history.sparklines(room, marks)
        cells = [
            [
                label + sparklines.get(reading.name, "").ljust(room)
                for label, reading in zip(texts, group, strict=True)
            ]
            for texts, group in zip(labels, groups, strict=True)
        ]
        heading = Line(f"Readings, and their last {rounded(self.history.window_ms)}", "dim")
        return [heading, *(Line("  ".join(row)) for row in zip_longest(*cells, fillvalue=""))]

    def _reading(self, name: str) -> Reading:
        return Reading(
            name, self.history.latest(name, self._max_ages.get(name, 0)), self.columns[name].unit or ""
        )


def _labels(readings: list[Reading]) -> list[str]:
    name_width, unit_width = (max(len(getattr(each, key)) for each in readings) for key in ("name", "unit"))
    return [
        f"{name:<{name_width}} {_number(value):>{_NUMBER_WIDTH}} {unit:<{unit_width}} "
        for name, value, unit in readings
    ]


def _quantity(reading: Reading) -> str:
    return f"{_number(reading.value)} {reading.unit}".rstrip()


def _number(value: float) -> str:
    """Four digits, and never more than six characters."""
    if math.isnan(value):
        return "none"
    if abs(value) >= 99_999.5:
        return f"{value:.0e}"
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.{max(4 - len(str(int(abs(value)))), 0)}f}"
