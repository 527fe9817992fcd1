"""`--port sim`: a virtual board inside the command. Its time runs only while a command waits for it."""

from pathlib import Path

from plantrc.sim.virtual_board import VirtualBoard

# Enough to make the cost of a request negligible; few enough to answer Ctrl-C at once.
_SAMPLES_PER_WAIT = 1000


class InProcessTransport:
    def __init__(self, folder: Path) -> None:
        self.virtual = VirtualBoard(folder)
        # Each command is a new boot, and most end before its first sample.
        self.virtual.board.hardware.readings = self.virtual.peek()
        self._answers = b""

    def write(self, data: bytes) -> None:
        self._answers += self.virtual.exchange(data)

    def read(self) -> bytes:
        data, self._answers = self._answers, b""
        return data

    def wait_for_board(self, board_time_ms: int) -> None:
        period_ms = self.virtual.board.rig["sample_period_ms"]
        duration_ms = min(board_time_ms, _SAMPLES_PER_WAIT * period_ms)
        self.virtual.save_world(ahead_ms=duration_ms + period_ms)
        self.virtual.run_for(duration_ms)

    def close(self) -> None:
        with self.virtual:
            self.virtual.board.shut_down()
            self.virtual.save_world()
