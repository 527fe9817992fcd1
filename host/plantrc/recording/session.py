"""The recorder's loop: fetch, store, acknowledge, and wait out whatever fails."""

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
from plantrc.errors import PlantrcError
from plantrc.recording.clock_watch import ClockWatch
from plantrc.recording.ending import Ending
from plantrc.recording.host_log import HostLog
from plantrc.recording.reconnecting import BoardFinder
from plantrc.recording.rows import Batch, RowDecoder
from plantrc.recording.storing import RETRY_INTERVAL_S, Storer
from plantrc.recording.updates import NewRows, Recording, Update, Watcher
from plantrc.recording.writer import RunWriter
from plantrc_protocol.blocks import Block
from plantrc_protocol.messages import CAUGHT_UP, ENDED, MORE_WAITING

_DECODE_ROWS = 8192  # while catching up; arrays of this size stay in the processor's cache
_STATUS_INTERVAL_S = 60.0
_WATCHER_INTERVAL_S = 0.2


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
        self._stop = stop
        self._on_progress = on_progress
        self._watcher = watcher
        self._shared = shared
        self._period_ms = board.description.sample_period_ms
        self._writer = RunWriter(run, decoder)
        self._log = HostLog(board, self._writer)
        self._storer = Storer(self._writer, self._log, board.description)
        self._finder = BoardFinder(board)
        self._clocks = ClockWatch(board)
        self._ending = Ending(self._experiment.started_ms, until_ms, self._period_ms)
        self._running = self._experiment.running
        self._finished = self._caught_up = False
        self._link_error: str | None = None
        self._new_rows: Batch | None = None
        self._undecoded_rows = 0
        self._watcher_due_s = 0.0
        self._status_due_s = time.monotonic() + _STATUS_INTERVAL_S

    def run(self) -> Recording:
        if self._shared:
            self._shared.open()
        try:
            while not self._stop.is_set() and (self._storer.error or not self._finished):
                self._turn()
                self._report()
        except PlantrcError:
            # Anything else, such as an interrupt, may have left a step half done. It counts as a kill: what
            # is not stored is still on the board.
            self._finish()
            raise
        self._finish()
        if self._storer.error:
            raise PlantrcError(
                f"cannot write to {self._run}: {self._storer.error}. The board keeps what is not stored; "
                "record again once that is mended"
            )
        return self._summary()

    def _turn(self) -> None:
        try:
            # While the disk fails, rows are still fetched for the watcher's sake, as far as memory allows.
            if self._storer.error and (self._finished or self._storer.is_memory_full):
                self._stop.wait(RETRY_INTERVAL_S)
                self._storer.store()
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
            left_ms = max(self._ending.seq - writer.next_seq, 1) * self._period_ms
            self._board.connection.transport.wait_for_board(left_ms)
        progress, blocks = self._fetch()
        if self._clocks.is_due(blocks):
            self._compare_clocks()
        rows_before = writer.unstored_rows
        for block in blocks:
            self._ending.follow(block, writer.timeline)
            writer.skip_to(min(self._experiment.stored_seq, self._ending.seq), "recorded to another folder")
            writer.add(block, self._ending.seq)
            if self._ending.seq < block.end_seq:
                break
        self._undecoded_rows += writer.unstored_rows - rows_before
        self._log.add_board_text()
        self._caught_up = progress == CAUGHT_UP
        if progress == ENDED:
            self._running, self._ending.seq = False, writer.next_seq
        self._finished = writer.next_seq >= self._ending.seq

        must_store = self._finished or self._storer.is_due(self._caught_up)
        if must_store or progress != MORE_WAITING or self._undecoded_rows >= _DECODE_ROWS:
            self._new_rows, self._undecoded_rows = writer.decode(), 0
        if must_store:
            if self._finished:
                with suppress(LinkError):
                    self._compare_clocks()
            self._storer.store()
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

    def _compare_clocks(self) -> None:
        reading = self._clocks.read()
        self._writer.timeline.add_reading(reading)
        if reading.time_lost:
            self._storer.store()
            with suppress(BoardRefused):  # this computer's clock is absurd; the next reading tries again
                self._board.give_time()
                self._log.add("time_given")
            self._writer.timeline.add_reading(self._clocks.read())
            self._status_due_s = 0.0
        self._finder.look_around()

    def _lose_link(self, error: LinkError) -> None:
        if self._shared:
            self._shared.close()
        self._board.close()  # an open handle would make the port come back under another name
        was_connected, self._link_error, self._caught_up = not self._link_error, str(error), False
        if was_connected:
            self._log.add("link_lost", reason=str(error))
            self._new_rows = self._new_rows or self._writer.decode()
            self._storer.store(publish=True)

    def _reconnect(self) -> None:
        if self._stop.wait(RETRY_INTERVAL_S):
            return
        if self._storer.error:
            self._storer.store()
        self._finder.reconnect()
        self._link_error, self._status_due_s = None, 0.0
        self._storer.hurry()
        self._clocks.hurry()
        self._log.add("link_restored", port=self._board.connection.port)
        if self._shared:
            self._shared.open()

    def _finish(self) -> None:
        self._storer.store(publish=True)
        if self._storer.error:
            return
        self._log.add("recording_ended")
        self._storer.store()
        if not self._link_error:
            with suppress(PlantrcError):  # the board then keeps these samples until it is next told
                self._board.fetch(self._experiment.id, self._writer.next_seq, self._writer.stored_seq)
                if self._shared:
                    self._shared.serve()  # a `stop` that ended the recording still wants its status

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
        last_seq = max(self._experiment.next_seq, writer.next_seq)
        return Recording(
            run=str(self._run),
            experiment_id=self._experiment.id,
            simulated=self._board.description.simulation is not None,
            sample_period_s=self._period_ms / 1000,
            samples=writer.next_seq - writer.missing_samples,
            averaged_samples=writer.averaged_samples,
            missing_samples=writer.missing_samples,
            missing_causes=sorted(writer.gap_causes),
            wanted_samples=self._ending.seq if self._running else min(self._ending.seq, last_seq),
            connected=not self._link_error,
            experiment_running=self._running,
            disk_error=self._storer.error,
        )
