"""When a recorder writes to its disk, and what it does while that fails."""

import os
import time

from plantrc.board.answers import Description
from plantrc.recording.host_log import HostLog
from plantrc.recording.writer import RunWriter

RETRY_INTERVAL_S = 1.0

_MAX_UNSTORED_ROWS = 65_536  # parts of this size compress well
# A racing virtual board must not have a long part rewritten for every few rows.
_MAX_REWRITTEN_PER_NEW_ROW = 16
_CATCH_UP_INTERVAL_S = 1.0  # so that a recorder that keeps being killed still gets on


class Storer:
    """`error` says why the last try failed, if it did."""

    def __init__(self, writer: RunWriter, log: HostLog, board: Description) -> None:
        self.error: str | None = None
        self._writer = writer
        self._log = log
        self._period_ms = board.sample_period_ms
        # Well before the board would move samples to flash, so that an attached one never has to.
        self._interval_ms = board.memory_span_ms // 2
        self._stored_s = self._due_s = 0.0

    @property
    def is_memory_full(self) -> bool:
        return self._writer.unstored_rows >= _MAX_UNSTORED_ROWS

    def hurry(self) -> None:
        self._due_s = 0.0

    def is_due(self, caught_up: bool) -> bool:
        if self.is_memory_full:
            return True
        writer, now_s = self._writer, time.monotonic()
        if self.error:
            return now_s >= self._due_s
        is_pause = caught_up or now_s - self._stored_s >= _CATCH_UP_INTERVAL_S
        is_old = (writer.next_seq - writer.stored_seq) * self._period_ms >= self._interval_ms
        is_worth_it = writer.unstored_rows * _MAX_REWRITTEN_PER_NEW_ROW >= writer.rows_to_rewrite
        return writer.has_unstored and (now_s >= self._due_s or (is_pause and is_old and is_worth_it))

    def store(self, publish: bool = False) -> None:
        started_s = time.monotonic()
        try:
            self._writer.store(publish)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else str(error)
            if not self.error:
                self._log.add("disk_failed", reason=reason)
            self.error, self._due_s = reason, time.monotonic() + RETRY_INTERVAL_S
            return
        self._stored_s, self._due_s = time.monotonic(), started_s + self._interval_ms / 1000
        if self.error:
            self.error = None
            self._log.add("disk_restored")
            self.hurry()  # or a kill would leave the log with a failure that never ended
