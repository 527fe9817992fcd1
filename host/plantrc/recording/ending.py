"""At which sample a recording ends."""

from plantrc.recording.timeline import Timeline
from plantrc_protocol.blocks import CLOCK_LOST, Block


class Ending:
    """`seq` is the first sample that is not wanted. Times are by the board's reckoning of UTC."""

    seq: int

    def __init__(self, started_ms: int, until_ms: int, period_ms: int) -> None:
        self._until_ms = until_ms
        self._period_ms = period_ms
        self._count_from(0, started_ms)

    def follow(self, block: Block, timeline: Timeline) -> None:
        """After the board has lost the time, seq alone does not tell how far it has come."""
        if block.clock != CLOCK_LOST:
            self._count_from(block.seq, block.utc_ms)
        # Its own reckoning may then be ahead, and would end the recording early.
        elif due_ms := timeline.utc_ms(block.boot, block.board_time_ms):
            self._count_from(block.seq, due_ms)
        else:
            self.seq = max(self.seq, block.end_seq + 1)

    def _count_from(self, seq: int, due_ms: int) -> None:
        self.seq = seq - (due_ms - self._until_ms) // self._period_ms
