"""The events that only an attached host can see."""

from plantrc.board.client import BoardClient
from plantrc.durations import HOUR_MS, format_utc, now_utc_ms
from plantrc.recording.writer import RunWriter

_MAX_TEXT_LINES_PER_HOUR = 100


class HostLog:
    def __init__(self, board: BoardClient, writer: RunWriter) -> None:
        self._board = board
        self._writer = writer
        self._hour = self._text_lines_in_hour = 0

    def add(self, kind: str, **details: str) -> None:
        """A virtual board does not live in this computer's time, so its events go by the samples."""
        if not self._board.description.simulation:
            details["time"] = format_utc(now_utc_ms())
        self._writer.log(kind, **details)

    def add_board_text(self) -> None:
        hour = self._writer.next_seq * self._board.description.sample_period_ms // HOUR_MS
        if hour != self._hour:
            self._hour, self._text_lines_in_hour = hour, 0
        while self._board.connection.board_text:
            text = self._board.connection.board_text.popleft()
            self._text_lines_in_hour += 1
            if self._text_lines_in_hour <= _MAX_TEXT_LINES_PER_HOUR:
                self.add("board_text", text=text)
