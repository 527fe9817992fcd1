"""Showing a recording's progress on stderr."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from plantrc.cli.options import notify
from plantrc.durations import format_duration
from plantrc.recording.recorder import Recording

_LOG_INTERVAL_S = 600


def describe(recording: Recording) -> str:
    text = f"{recording.samples:,} {'SIMULATED ' * recording.simulated}samples"
    span_ms = round((recording.samples + recording.missing_samples) * recording.sample_period_s) * 1000
    text += f" over {format_duration(span_ms, max_terms=2)}"
    return text + f", {recording.missing_samples:,} missing" * bool(recording.missing_samples)


@contextmanager
def recording_progress() -> Iterator[Callable[[Recording], None]]:
    """A bar on a terminal; in a log, a line now and then."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(16), TaskProgressColumn())
    bars = Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2
    )
    tasks: dict[str, TaskID] = {}
    connected, log_due_s = True, time.monotonic() + _LOG_INTERVAL_S

    def show(recording: Recording) -> None:
        nonlocal connected, log_due_s
        text = f"{Path(recording.run).name[:20]}: {describe(recording)}"
        if recording.connected != connected:
            connected = recording.connected
            console.out(
                "The board is back." if connected else "Lost the board; waiting for it. Ctrl-C gives up.",
                highlight=False,
            )
        if not console.is_terminal and time.monotonic() >= log_due_s:
            log_due_s = time.monotonic() + _LOG_INTERVAL_S
            notify(text)
        if recording.run not in tasks:
            tasks[recording.run] = bars.add_task(text)
        done = recording.samples + recording.missing_samples
        bars.update(tasks[recording.run], description=text, completed=done, total=recording.wanted_samples)

    with bars:
        yield show
