"""Fetching a board's samples into a run folder, for as long as asked."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from plantrc.board.answers import Progress
from plantrc.board.client import BoardClient, connect
from plantrc.board.ports import LinkError
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.files import lock_folder
from plantrc.recording.folder import check_run_folder, prepare_run_folder
from plantrc.recording.rows import RowDecoder
from plantrc.recording.writer import RunWriter
from plantrc_protocol.messages import CAUGHT_UP, ENDED

# Well within the 50 s after which a board moves samples to flash, so that an attached one never has to.
_STORE_INTERVAL_S = 20.0
_STORE_ROWS = 50_000
_CLOCK_INTERVAL_S = 600.0
_RECONNECT_INTERVAL_S = 1.0


@dataclass(frozen=True)
class Recording:
    """How far a run has come. The counts are of the whole run, not only of this call."""

    run: str
    experiment_id: str
    simulated: bool
    sample_period_s: float
    samples: int
    missing_samples: int
    wanted_samples: int
    connected: bool
    experiment_running: bool


def record(
    run: Path | str,
    port: str | None = None,
    *,
    duration: str | None = None,
    plant: str | None = None,
    new_folder: bool = False,
    on_progress: Callable[[Recording], None] | None = None,
    stop: Event | None = None,
) -> Recording:
    """Record until the experiment is `duration` old, or else until its schedule ends; or until `stop` is set.

    An existing run is continued; only with `new_folder` may an experiment go on in a second one. A lost
    link is waited for. The board goes on running afterwards.
    """
    duration_ms = parse_duration_ms(duration) if duration else None
    with connect(port) as board:
        return record_board(board, Path(run), duration_ms, plant, new_folder, on_progress, stop)


def record_board(
    board: BoardClient,
    run: Path,
    duration_ms: int | None = None,
    plant: str | None = None,
    new_folder: bool = False,
    on_progress: Callable[[Recording], None] | None = None,
    stop: Event | None = None,
) -> Recording:
    status = board.status()
    experiment = status.experiment
    if experiment is None:
        raise PlantrcError(
            "the board has no experiment to record; start one with: plantrc upload FILE --start"
        )
    check_run_folder(run, board, experiment, new_folder)
    lock = lock_folder(run, f"another plantrc record is writing to {run}")
    try:
        ends_ms = experiment.schedule_origin_ms + (status.schedule.end_ms if status.schedule else 0)
        prepare_run_folder(run, board, experiment, ends_ms, plant)
        wanted = math.ceil(
            (duration_ms or ends_ms - experiment.started_ms) / board.description.sample_period_ms
        )
        until_seq = wanted if experiment.running else min(wanted, experiment.next_seq)
        return _Session(board, run, experiment, until_seq, on_progress, stop or Event()).run()
    finally:
        lock.release()


class _Session:
    def __init__(
        self,
        board: BoardClient,
        run: Path,
        experiment: Progress,
        until_seq: int,
        on_progress: Callable[[Recording], None] | None,
        stop: Event,
    ) -> None:
        self._board = board
        self._run = run
        self._experiment = experiment
        self._until_seq = until_seq
        self._on_progress = on_progress or (lambda recording: None)
        self._stop = stop
        self._period_ms = board.description.sample_period_ms
        decoder = RowDecoder(board.description, board.rig, experiment.started_ms)
        self._writer = RunWriter(run, decoder, experiment.started_ms, self._period_ms)
        self._connected = True
        self._running = experiment.running
        self._store_due_s = 0.0
        self._clock_due_s = 0.0
        self._clock_boot = 0

    def run(self) -> Recording:
        writer = self._writer
        writer.skip_to(min(self._experiment.stored_seq, self._until_seq), "recorded to another folder")
        try:
            while writer.next_seq < self._until_seq and not self._stop.is_set():
                try:
                    self._turn()
                except LinkError as error:
                    self._wait_for_link(error)
                self._on_progress(self._summary())
        finally:
            writer.store()
        if self._connected:
            with suppress(LinkError):  # the board then keeps these samples until it is next told
                self._board.fetch(self._experiment.id, writer.next_seq, writer.stored_seq)
        return self._summary()

    def _turn(self) -> None:
        writer, connection = self._writer, self._board.connection
        progress, blocks = self._board.fetch(self._experiment.id, writer.next_seq, writer.stored_seq)
        if not self._connected:
            self._connected = True
            self._store_due_s = 0.0
            writer.log("link_restored")
        if time.monotonic() >= self._clock_due_s or (blocks and blocks[-1].boot > self._clock_boot):
            self._compare_clocks()
        for block in blocks:
            writer.add(block, self._until_seq)
        while connection.board_text:
            writer.log("board_text", text=connection.board_text.popleft())
        unstored = writer.next_seq - writer.stored_seq
        if unstored >= _STORE_ROWS or (unstored and time.monotonic() >= self._store_due_s):
            writer.store()
            self._store_due_s = time.monotonic() + _STORE_INTERVAL_S
        if progress == ENDED:
            self._running = False
            self._until_seq = writer.next_seq
        elif progress == CAUGHT_UP and writer.next_seq < self._until_seq:
            connection.transport.wait_for_board((self._until_seq - writer.next_seq) * self._period_ms)

    def _compare_clocks(self) -> None:
        """Pairs of board time and host time, from which the `time` column can be refitted."""
        before_ms = time.time_ns() // 1_000_000
        status = self._board.status()
        after_ms = time.time_ns() // 1_000_000
        self._clock_due_s = time.monotonic() + _CLOCK_INTERVAL_S
        self._clock_boot = status.boot
        if not self._board.description.simulation:
            self._writer.log(
                "clock",
                boot=status.boot,
                board_time_ms=status.board_time_ms,
                host_utc_ms=(before_ms + after_ms) // 2,
                round_trip_ms=after_ms - before_ms,
            )

    def _wait_for_link(self, error: LinkError) -> None:
        if self._connected:
            self._connected = False
            self._writer.log("link_lost", reason=str(error))
            self._writer.store()
        self._board.close()  # an open handle would make the port come back under another name
        if not self._stop.wait(_RECONNECT_INTERVAL_S):
            with suppress(LinkError):
                self._board.reopen()

    def _summary(self) -> Recording:
        missing_samples = self._writer.missing_samples
        return Recording(
            run=str(self._run),
            experiment_id=self._experiment.id,
            simulated=self._board.description.simulation is not None,
            sample_period_s=self._period_ms / 1000,
            samples=self._writer.next_seq - missing_samples,
            missing_samples=missing_samples,
            wanted_samples=self._until_seq,
            connected=self._connected,
            experiment_running=self._running,
        )
