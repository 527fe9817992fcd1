"""A board that answers as fast as the host can ask, which no real one does.

Its blocks were made beforehand by the firmware's packer: the reference rig, with noise of 3 counts.
`stand_in.py FOLDER PERIOD_S ROWS` prints the name of a pseudo-terminal, and serves it until stdin ends.
"""

import json
import multiprocessing
import os
import pty
import sys
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from plantrc.board.client import BoardClient
from plantrc.board.connection import Connection
from plantrc.rig.loading import reference_rig_text
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.generators import random_schedule
from plantrc.sim.virtual_board import VirtualBoard
from plantrc_protocol import blocks, messages
from plantrc_protocol.frames import Decoder, Frame
from plantrc_protocol.packing import finish, pack

START_MS = 1_772_409_600_000
BLOCK_ROWS = 50
ANSWER_BYTES = 2048  # as in the firmware


class StandIn:
    """A virtual board but for its samples, of which it has taken `taken()` at any moment."""

    def __init__(self, folder: Path, taken: Callable[[], int], period_s: int = 1) -> None:
        self.taken = taken
        self._period_s = period_s
        self.waits = 0
        self._board = VirtualBoard(
            folder, rig_text=reference_rig_text(f"{period_s}s"), control=True, utc_ms=START_MS
        )
        self._decoder, self._answers = Decoder(), b""
        self.client = client = BoardClient(Connection(self, "memory"))
        client.upload_schedule(compile_schedule(random_schedule(client.rig), client.rig))
        client.start(getattr(client.status().schedule, "sha256", ""))
        types, channel_count = client.description.field_types, len(client.description.channels)
        draws = np.random.default_rng(1)
        values = np.zeros((400 * BLOCK_ROWS, len(types)), np.int64)
        wander = np.cumsum(draws.normal(0, 1, (len(values), channel_count)), axis=0)
        values[:, :channel_count] = 9000 + wander + draws.normal(0, 3, wander.shape)
        self.rows: list[list[int | None]] = [list(row) for row in values.tolist()]
        self._plain, self._packed = [], []
        for first in range(0, len(values), BLOCK_ROWS):
            block = blocks.Block(blocks.CLOCK_FROM_START, 1, 0, 0, 0)
            for row in self.rows[first : first + BLOCK_ROWS]:
                block.data += blocks.pack_row(blocks.row_format(types), row)
            block.end_seq = BLOCK_ROWS
            self._plain.append(block)
            self._packed.append(finish(pack(block, len(types))))

    def write(self, data: bytes) -> None:
        for request in self._decoder.feed(data):
            assert isinstance(request, Frame)
            if request.kind == messages.FETCH:
                answer = self._fetch(messages.decode_request(request.kind, request.payload)[1])
            elif request.kind == messages.READ_CLOCK:
                now_ms = self.taken() * self._period_s * 1000
                answer = json.dumps([1, now_ms, _tick(now_ms), False, START_MS + now_ms]).encode()
            else:
                self._answers += self._board.exchange(request.encode())
                continue
            self._answers += Frame(messages.ACCEPTED, request.sequence, answer).encode()

    def read(self) -> bytes:
        data, self._answers = self._answers, b""
        return data

    def wait_for_board(self, board_time_ms: int) -> None:
        self.waits += 1

    def close(self) -> None:
        pass

    def _fetch(self, seq: int) -> bytes:
        taken, answer = self.taken(), b""
        while True:
            index, first = divmod(seq % len(self.rows), BLOCK_ROWS)
            count = min(BLOCK_ROWS - first, taken - seq)
            source = self._packed[index]
            if count < BLOCK_ROWS:
                source = self._plain[index].rows_between(first, first + count, self._period_s * 1000)
            age_ms = seq * self._period_s * 1000
            block = blocks.Block(source.clock, 1, seq, age_ms, START_MS + age_ms, _tick(age_ms))
            block.end_seq, block.encoding, block.data = seq + count, source.encoding, source.data
            if len(answer) + len(encoded := block.encode()) > ANSWER_BYTES:
                return bytes([messages.MORE_WAITING]) + answer
            answer, seq = answer + encoded, seq + count
            if seq == taken:
                return bytes([messages.CAUGHT_UP]) + answer


def _tick(age_ms: int) -> tuple[int, int]:
    """The battery clock is read every ten minutes."""
    read_at_ms = age_ms - age_ms % 600_000
    return (START_MS + read_at_ms) // 1000, read_at_ms


@contextmanager
def behind_terminal(work: Callable[[int], None]) -> Iterator[str]:
    """Runs `work` on one end of a pseudo-terminal, and yields the name of the other."""
    far, near = pty.openpty()
    tty.setraw(near)
    process = multiprocessing.get_context("fork").Process(target=work, args=(far,), daemon=True)
    process.start()
    try:
        yield os.ttyname(near)
    finally:
        process.kill()
        os.close(far)
        os.close(near)


def answering(board: StandIn) -> Callable[[int], None]:
    def work(link: int) -> None:
        with open(link, "wb", closefd=False) as out:
            while True:
                board.write(os.read(link, 4096))
                out.write(board.read())
                out.flush()

    return work


if __name__ == "__main__":
    stand_in = StandIn(Path(sys.argv[1]), lambda: int(sys.argv[3]), int(sys.argv[2]))
    with behind_terminal(answering(stand_in)) as name:
        print(name, flush=True)
        sys.stdin.read()
