"""Watches a recording: a live view on a terminal, log lines elsewhere, and alerts."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from rich.cells import set_cell_size
from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.style import Style

from plantrc.durations import format_utc
from plantrc.errors import PlantrcError
from plantrc.monitoring.delivery import Alerter, Recipients
from plantrc.monitoring.history import History
from plantrc.monitoring.problems import Health, Problems
from plantrc.monitoring.screen import Screen
from plantrc.recording.updates import Update
from plantrc.rig.model import Rig
from plantrc.run.manifest import Manifest

_DRAW_INTERVAL_S = 0.9
_LOG_INTERVAL_S = 600
# A problem that comes and goes is logged again only after it has stayed away this long.
_OVER_AFTER_S = 10


class Monitor:
    """Pass it to `record` as `watcher`, inside its `with` block.

    `alerts` are Apprise URLs. `model` is the file of a trained model, whose estimates are then shown.
    Everything is printed to `console`, or else to stderr.
    """

    def __init__(
        self,
        *,
        alerts: str | Sequence[str] = (),
        model: Path | str | None = None,
        console: Console | None = None,
    ) -> None:
        self._recipients = Recipients(alerts) if alerts else None
        self._predictions = None
        if model:
            from plantrc.monitoring.predictions import Predictions  # slow to import

            self._predictions = Predictions(model)
        self._console = console or Console(stderr=True)
        self._open = ExitStack()
        self._alerter: Alerter | None = None
        self._live: Live | None = None
        self._logged_s: dict[str, float] = {}  # when each problem in the log was last seen
        self._link_errors: set[str] = set()  # logged since the board last answered
        self._draw_due_s = self._log_due_s = 0.0

    def begin(self, run: Path, rig: Rig) -> None:
        manifest = Manifest.load(run)
        if self._predictions:
            self._predictions.begin(run, manifest)
        self._screen = Screen(rig, manifest.columns, Health(run, rig), History(rig.sample_period_ms))
        if self._recipients:
            title = f"plantrc: {run.resolve().name}{' (SIMULATED)' * manifest.simulated}"
            self._alerter = Alerter(self._recipients, run, title, self._say)
            self._open.callback(self._alerter.close)
        if self._console.is_terminal and not self._console.is_dumb_terminal:
            live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
            self._live = self._open.enter_context(live)

    def update(self, update: Update) -> None:
        now_s, screen = time.monotonic(), self._screen
        problems = screen.health.update(update, now_s)
        if self._alerter:
            self._alerter.observe(problems)
        if update.rows:
            screen.history.add(update.rows)
            if predictions := self._predictions:
                predictions.add(update.rows)
                screen.predictions, screen.doubt = predictions.readings, predictions.doubt
        self._log_changes(update, problems, now_s)
        if self._live and now_s >= self._draw_due_s:
            self._draw_due_s = now_s + _DRAW_INTERVAL_S
            self._draw(self._live, update)
        elif not self._live and now_s >= self._log_due_s and update.rows:
            self._log_due_s = now_s + _LOG_INTERVAL_S
            self._say(screen.log_line(update))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._alerter and isinstance(error, Exception):
            cause = str(error) if isinstance(error, PlantrcError | OSError) else type(error).__name__
            self._alerter.observe({"recorder": f"the recorder has stopped: {cause}"})
        with suppress(OSError):
            self._open.close()

    def _log_changes(self, update: Update, problems: Problems, now_s: float) -> None:
        if update.link_error and update.link_error not in self._link_errors:
            self._link_errors.add(update.link_error)
            self._say(f"Waiting for the board: {update.link_error}")
        elif self._link_errors and not update.link_error:
            self._link_errors.clear()
            self._say("The board is back.")
        for name, text in problems.items():
            if name not in self._logged_s:
                self._say(f"PROBLEM: {text}")
            self._logged_s[name] = now_s
        for name in [name for name, seen_s in self._logged_s.items() if now_s - seen_s >= _OVER_AFTER_S]:
            del self._logged_s[name]
            self._say(f"Over: {name}")

    def _draw(self, live: Live, update: Update) -> None:
        options = self._console.options
        lines = self._screen.lines(update, options.max_width, options.size.height - 1, options.ascii_only)
        # Ready-made segments, since rich's own layout would cost more than the whole recording.
        segments = []
        for text, style in lines:
            fitted = set_cell_size(text, options.max_width).rstrip()
            segments += [Segment(fitted, Style.parse(style) if style else None), Segment.line()]
        with suppress(OSError):
            live.update(Segments(segments), refresh=True)

    def _say(self, text: str) -> None:
        line = f"{format_utc(int(time.time()) * 1000)} {text}"
        with suppress(OSError):  # a log on a full disk, or a closed terminal, must not end the recording
            if self._live:
                self._console.out(line, highlight=False)
            else:
                print(line, file=self._console.file, flush=True)
