"""The recorder's loop: fetch, store, acknowledge, and wait out whatever fails."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event

from plantrc.board.answers import RawStatus
from plantrc.board.client import BoardClient
from plantrc.board.connection import BoardRefused
from plantrc.board.endurance import full_rate_ms
from plantrc.board.ports import LinkError
from plantrc.board.sharing import SharedPort
from plantrc.durations import HOUR_MS, format_utc
from plantrc.errors import PlantrcError
from plantrc.recording.clock_watch import ClockWatch
from plantrc.recording.reconnecting import BoardFinder
from plantrc.recording.rows import Batch, RowDecoder
from plantrc.recording.updates import NewRows, Recording, Update, Watcher
from plantrc.recording.writer import RunWriter
from plantrc_protocol.blocks import CLOCK_LOST, Block
from plantrc_protocol.messages import CAUGHT_UP, ENDED, MORE_WAITING

# While catching up. Arrays of this size stay in the processor's cache, and parts of that size compress well.
_DECODE_ROWS = 8192
_STORE_ROWS = 65_536
# A racing virtual board must not have a long part rewritten for every few rows.
_MAX_REWRITTEN_PER_NEW_ROW = 16
_CATCH_UP_STORE_INTERVAL_S = 1.0  # so that a recorder that keeps being killed still gets on
_STATUS_INTERVAL_S = 60.0
_WATCHER_INTERVAL_S = 0.2
_RETRY_INTERVAL_S = 1.0
_MAX_TEXT_LINES_PER_HOUR = 100


class Session:
    def __init__(
        self,
        board: BoardClient,
        run: Path,
        decoder: RowDecoder,
        status: RawStatus,
        until_ms: int,
        stop: Event,
        on_progress: Callable[[Recording], None] | None,
        watcher: Watcher | None,
        shared: SharedPort | None,
    ) -> None:
        """`until_ms` is by the board's reckoning of UTC."""
        assert status.experiment
        self._board = board
        self._run = run
        self._decoder = decoder
        self._status = status
        self._experiment = status.experiment
        self._until_ms = until_ms
        self._stop = stop
        self._on_progress = on_progress
        self._watcher = watcher
        self._shared = shared
        self._period_ms = board.description.sample_period_ms
        # Well before the board would move samples to flash, so that an attached one never has to.
        self._store_interval_ms = board.description.memory_span_ms // 2
        self._writer = RunWriter(run, decoder)
        self._finder = BoardFinder(board)
        self._clocks = ClockWatch(board)
        self._until_seq = self._seq_at_end(0, self._experiment.started_ms)
        self._running = self._experiment.running
        self._finished = self._caught_up = False
        self._link_error: str | None = None
        self._disk_error: str | None = None
        self._new_rows: Batch | None = None
        self._undecoded_rows = 0
        self._stored_s = self._store_due_s = self._watcher_due_s = 0.0
        self._status_due_s = time.monotonic() + _STATUS_INTERVAL_S
        self._text_lines = (0, 0)  # an hour of the experiment, and the lines logged in it

    def run(self) -> Recording:
        if self._shared:
            self._shared.open()
        try:
            while not self._stop.is_set() and (self._disk_error or not self._finished):
                self._turn()
                self._report()
        except PlantrcError:
            # Anything else, such as an interrupt, may have left a step half done. It counts as a kill: what
            # is not stored is still on the board.
            self._finish()
            raise
        self._finish()
        if self._disk_error:
            raise PlantrcError(
                f"cannot write to {self._run}: {self._disk_error}. The board keeps what is not stored; "
                "record again once that is mended"
            )
        return self._summary()

    def _turn(self) -> None:
        try:
            # While the disk fails, rows are still fetched for the watcher's sake, as far as memory allows.
            if self._disk_error and (self._finished or self._writer.unstored_rows >= _STORE_ROWS):
                self._stop.wait(_RETRY_INTERVAL_S)
                self._store()
            elif self._link_error:
                self._reconnect()
            else:
                self._take_samples()
            if self._shared:
                self._shared.serve()
        except LinkError as error:
            self._lose_link(error)

    def _take_samples(self) -> None:
        writer = self._writer
        if self._caught_up:
            left_ms = max(self._until_seq - writer.next_seq, 1) * self._period_ms
            self._board.connection.transport.wait_for_board(left_ms)
        progress, blocks = self._fetch()
        if self._clocks.is_due(blocks):
            self._compare_clocks()
        rows_before = writer.unstored_rows
        for block in blocks:
            self._until_seq = self._seq_at_end_by(block)
            writer.skip_to(min(self._experiment.stored_seq, self._until_seq), "recorded to another folder")
            writer.add(block, self._until_seq)
            if self._until_seq < block.end_seq:
                break
        self._undecoded_rows += writer.unstored_rows - rows_before
        self._log_board_text()
        self._caught_up = progress == CAUGHT_UP
        if progress == ENDED:
            self._running, self._until_seq = False, writer.next_seq
        self._finished = writer.next_seq >= self._until_seq

        must_store = self._finished or self._is_time_to_store()
        if must_store or progress != MORE_WAITING or self._undecoded_rows >= _DECODE_ROWS:
            self._new_rows, self._undecoded_rows = writer.decode(), 0
        if must_store:
            if self._finished:
                with suppress(LinkError):
                    self._compare_clocks()
            self._store()
        elif self._watcher and time.monotonic() >= self._status_due_s:
            self._status, self._status_due_s = self._board.status(), time.monotonic() + _STATUS_INTERVAL_S

    def _fetch(self) -> tuple[int, list[Block]]:
        try:
            return self._board.fetch(self._experiment.id, self._writer.next_seq, self._writer.stored_seq)
        except BoardRefused as refusal:
            if refusal.code == "storage":
                raise LinkError(str(refusal)) from refusal
            if refusal.code != "other_experiment":
                raise
            self._finder.check_identity()
            raise PlantrcError(
                f"the board no longer holds experiment {self._experiment.id}; what was recorded is kept"
            ) from refusal

    def _seq_at_end(self, seq: int, due_ms: int) -> int:
        """From any sample's seq and time. After the board has lost the time, seq alone does not tell it."""
        return seq - (due_ms - self._until_ms) // self._period_ms

    def _seq_at_end_by(self, block: Block) -> int:
        if block.clock != CLOCK_LOST:
            return self._seq_at_end(block.seq, block.utc_ms)
        # Its own reckoning may be ahead, and would end the recording early.
        due_ms = self._writer.timeline.utc_ms(block.boot, block.board_time_ms)
        return self._seq_at_end(block.seq, due_ms) if due_ms else max(self._until_seq, block.end_seq + 1)

    def _is_time_to_store(self) -> bool:
        writer = self._writer
        if writer.unstored_rows >= _STORE_ROWS:
            return True
        is_old = (writer.next_seq - writer.stored_seq) * self._period_ms >= self._store_interval_ms
        is_worth_it = writer.unstored_rows * _MAX_REWRITTEN_PER_NEW_ROW >= writer.rows_to_rewrite
        is_due = time.monotonic() >= self._store_due_s
        if self._disk_error:
            return is_due
        is_pause = self._caught_up or time.monotonic() - self._stored_s >= _CATCH_UP_STORE_INTERVAL_S
        return writer.has_unstored and (is_due or (is_pause and is_old and is_worth_it))

    def _store(self, publish: bool = False) -> None:
        started_s = time.monotonic()
        try:
            self._writer.store(publish)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else str(error)
            if not self._disk_error:
                self._log_now("disk_failed", reason=reason)
            self._disk_error, self._store_due_s = reason, time.monotonic() + _RETRY_INTERVAL_S
            return
        if self._disk_error:
            self._log_now("disk_restored")
        self._disk_error, self._store_due_s = None, started_s + self._store_interval_ms / 1000
        self._stored_s = time.monotonic()

    def _compare_clocks(self) -> None:
        reading = self._clocks.read()
        self._writer.timeline.add_reading(reading)
        if reading.time_lost:
            self._store()
            with suppress(BoardRefused):  # this computer's clock is absurd; the next reading tries again
                self._board.give_time()
                self._log_now("time_given")
            self._writer.timeline.add_reading(self._clocks.read())
            self._status_due_s = 0.0
        self._finder.look_around()

    def _log_board_text(self) -> None:
        hour = self._writer.next_seq * self._period_ms // HOUR_MS
        while self._board.connection.board_text:
            text = self._board.connection.board_text.popleft()
            self._text_lines = (hour, self._text_lines[1] + 1 if self._text_lines[0] == hour else 1)
            if self._text_lines[1] <= _MAX_TEXT_LINES_PER_HOUR:
                self._log_now("board_text", text=text)

    def _log_now(self, kind: str, **details: str) -> None:
        """A virtual board does not live in this computer's time, so its events go by the samples."""
        if not self._board.description.simulation:
            details["time"] = format_utc(time.time_ns() // 1_000_000)
        self._writer.log(kind, **details)

    def _lose_link(self, error: LinkError) -> None:
        if self._shared:
            self._shared.close()
        self._board.close()  # an open handle would make the port come back under another name
        was_connected, self._link_error, self._caught_up = not self._link_error, str(error), False
        if was_connected:
            self._log_now("link_lost", reason=str(error))
            self._new_rows = self._new_rows or self._writer.decode()
            self._store(publish=True)

    def _reconnect(self) -> None:
        if self._stop.wait(_RETRY_INTERVAL_S):
            return
        if self._disk_error:
            self._store()
        self._finder.reconnect()
        self._link_error, self._store_due_s, self._status_due_s = None, 0.0, 0.0
        self._clocks.hurry()
        self._log_now("link_restored", port=self._board.connection.port)
        if self._shared:
            self._shared.open()

    def _finish(self) -> None:
        self._store(publish=True)
        if self._disk_error:
            return
        self._log_now("recording_ended")
        self._store()
        if not self._link_error:
            with suppress(PlantrcError):  # the board then keeps these samples until it is next told
                self._board.fetch(self._experiment.id, self._writer.next_seq, self._writer.stored_seq)

    def _report(self) -> None:
        batch, self._new_rows = self._new_rows, None
        if self._on_progress:
            self._on_progress(self._summary())
        if self._watcher and (batch or time.monotonic() >= self._watcher_due_s):
            self._watcher_due_s = time.monotonic() + _WATCHER_INTERVAL_S
            rows = None
            if batch:
                times_ms = self._writer.timeline.place(batch.boot, batch.board_time_ms)[0]
                rows = NewRows(batch.seq, batch.span, times_ms, batch.trips, self._decoder.in_units(batch))
            connection = self._board.connection
            self._watcher.update(
                Update(
                    self._summary(),
                    rows,
                    self._caught_up,
                    self._status,
                    full_rate_ms(self._board.description, self._status),
                    connection.port,
                    self._link_error,
                    connection.resent_requests,
                )
            )

    def _summary(self) -> Recording:
        writer = self._writer
        return Recording(
            run=str(self._run),
            experiment_id=self._experiment.id,
            simulated=self._board.description.simulation is not None,
            sample_period_s=self._period_ms / 1000,
            samples=writer.next_seq - writer.missing_samples,
            averaged_samples=writer.averaged_samples,
            missing_samples=writer.missing_samples,
            wanted_samples=self._until_seq if self._running else min(self._until_seq, self._last_seq),
            connected=not self._link_error,
            experiment_running=self._running,
            disk_error=self._disk_error,
        )

    @property
    def _last_seq(self) -> int:
        return max(self._experiment.next_seq, self._writer.next_seq)
