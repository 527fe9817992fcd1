"""What is wrong with a recording, judged from its rows and from the board's status."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plantrc.dataset.table import BoolArray
from plantrc.durations import DAY_MS, MINUTE_MS, format_duration, format_utc
from plantrc.recording.streaks import Streak
from plantrc.recording.updates import NewRows, Update
from plantrc.rig.model import Rig
from plantrc.rig.outputs import expected_reading
from plantrc.rig.timing import reading_interval_ms
from plantrc.run.columns import APPLIED_PREFIX

_DEAD_AFTER_MS = MINUTE_MS
_DEAD_AFTER_READINGS = 3
_SILENT_AFTER_S = 120
_LOW_DISK_BYTES = 500_000_000
_DISK_INTERVAL_S = 60
_CARD_PROBLEMS = {
    "missing": "the board's SD card does not answer",
    "full": "the board's SD card is full",
    "foreign": "the board's SD card holds other data; plantrc erase-card gives it to the board",
}

# What is wrong, in words, by a name that stays the same while it lasts.
Problems = dict[str, str]


class _Finding(NamedTuple):
    name: str
    text: str
    rows: BoolArray
    judged: BoolArray | None = None  # the rows that can tell, if not all


def rounded(duration_ms: float) -> str:
    return format_duration(int(duration_ms) // 1000 * 1000, max_terms=2)


class Health:
    """`problems` are the present ones."""

    def __init__(self, run: Path, rig: Rig) -> None:
        self.problems: Problems = {}
        self.free_disk_bytes: int | None = None
        self._run = run
        self._rig = rig
        self._in_rows: Problems = {}
        self._streaks: defaultdict[str, Streak] = defaultdict(Streak)
        self._dead_after_ms = {
            name: max(_DEAD_AFTER_MS, _DEAD_AFTER_READINGS * reading_interval_ms(rig, name))
            for name in rig.channels
        }
        self._sampled_s: float | None = None
        self._disk_due_s = 0.0

    def update(self, update: Update, now_s: float) -> Problems:
        """Returns the present problems, and those that came and went within the new rows."""
        passing: Problems = {}
        if rows := update.rows:
            for name, text, holds, judged in self._findings(rows):
                if holds.any() and name not in self._in_rows:
                    time_ms = int(rows.time_ms[holds.argmax()]) // 1000 * 1000
                    self._in_rows[name] = f"{text} ({format_utc(time_ms)})" if time_ms else text
                latest = holds if judged is None else holds[judged]
                if name in self._in_rows and len(latest) and not latest[-1]:
                    passing[name] = self._in_rows.pop(name)
        self.problems = (
            self._in_rows | dict(self._of_link(update, now_s)) | dict(self._of_storage(update, now_s))
        )
        return passing | self.problems

    def _findings(self, rows: NewRows) -> Iterator[_Finding]:
        rig = self._rig
        for bit, name in enumerate(rig.trip_names):
            text = f"the trip {name} put the outputs at their safe values"
            yield _Finding(f"trip {name}", text, rows.trips >> bit & 1 == 1)
        for name in rig.channels:
            missing = np.isnan(rows.values[name])
            yield self._lasting(
                f"sensor {name}", f"{name} gives no reading", missing, self._dead_after_ms[name], rows
            )
        for name, output in rig.outputs.items():
            applied = rows.values[APPLIED_PREFIX + name]
            text = f"the output {name} does not answer"
            yield self._lasting(f"output {name}", text, np.isnan(applied), _DEAD_AFTER_MS, rows)
            if output.measured_by and output.tolerance:
                miss = abs(rows.values[output.measured_by] - expected_reading(output, applied))
                tolerance = f"{output.tolerance:g} {rig.channels[output.measured_by].unit}"
                text = (
                    f"the chamber does not follow its {name} setpoint: {output.measured_by} has been over "
                    f"{tolerance} off for {rounded(output.settling_ms)}"
                )
                # A slow sensor is null between its readings, which must not end the streak.
                off = self._lasting(
                    f"{name} setpoint", text, ~(miss <= output.tolerance), output.settling_ms, rows
                )
                yield off._replace(rows=off.rows & ~np.isnan(miss), judged=~np.isnan(miss))

    def _lasting(self, name: str, text: str, holds: BoolArray, limit_ms: int, rows: NewRows) -> _Finding:
        if self._streaks[name].length or holds.any():
            holds = holds & (
                self._streaks[name].extend(holds, rows.span * self._rig.sample_period_ms) >= limit_ms
            )
        return _Finding(name, text, holds)

    def _of_link(self, update: Update, now_s: float) -> Iterator[tuple[str, str]]:
        may_be_paused = update.recording.disk_error and not update.link_error
        if update.rows or self._sampled_s is None or may_be_paused:
            self._sampled_s = now_s
        silent_s = now_s - self._sampled_s
        if silent_s >= _SILENT_AFTER_S + update.recording.sample_period_s:
            cause = update.link_error or "it answers, but takes none"
            yield "silent board", f"no samples from the board for {rounded(silent_s * 1000)}: {cause}"
            if silent_s * 1000 >= 0.75 * update.alone_ms:
                yield (
                    "board storage",
                    f"the board averages its samples after {rounded(update.alone_ms)} alone",
                )
        if "time_lost" in update.status.faults and update.caught_up:
            yield "board time", "the board does not know the time of day"

    def _of_storage(self, update: Update, now_s: float) -> Iterator[tuple[str, str]]:
        if now_s >= self._disk_due_s:
            self._disk_due_s = now_s + _DISK_INTERVAL_S
            with suppress(OSError):
                self.free_disk_bytes = shutil.disk_usage(self._run).free
        if error := update.recording.disk_error:
            yield "writing", f"cannot write to the run ({error}); the board keeps the samples meanwhile"
        elif self.free_disk_bytes is not None and self.free_disk_bytes < _LOW_DISK_BYTES:
            yield "disk space", f"the run's disk has only {self.free_disk_bytes / 1e6:.0f} MB left"
        status = update.status
        if status.card and status.card.state in _CARD_PROBLEMS:
            yield "card", _CARD_PROBLEMS[status.card.state]
        elif status.card and update.alone_ms < DAY_MS:
            yield "card", f"the board's SD card has room for only {rounded(update.alone_ms)}"
        if "storage_full" in status.faults:
            yield "board storage", "the board's storage is full, and it has lost samples"
        elif status.experiment and status.experiment.coarsest_span > 1:
            yield "board storage", "the board ran short of storage, and has averaged its oldest samples"
