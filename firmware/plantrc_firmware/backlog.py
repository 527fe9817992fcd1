"""Samples that the host has not yet stored: the newest in memory, the rest in flash and on the card."""

from plantrc_protocol.blocks import (
    GAP_AVERAGED,
    GAP_STORAGE_FULL,
    HEADER_BYTES,
    MAX_ROWS_BYTES,
    Block,
    row_bytes,
)
from plantrc_protocol.messages import MAX_AGE_IN_MEMORY_MS
from plantrc_protocol.packing import finish, pack, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

    from plantrc_firmware.card_log import CardLog
    from plantrc_firmware.journal import Journal

_MAX_BLOCKS_IN_MEMORY = 8
# Flash holds a copy of what is on the card, in case that is pulled, unless an erase would cost samples.
_SHORTEST_PERIOD_COPIED_MS = 500


def memory_span_ms(field_count: int, period_ms: int) -> int:
    """How long a sample may wait in memory. A host that stores more often spares the flash entirely."""
    rows = (_MAX_BLOCKS_IN_MEMORY - 1) * (MAX_ROWS_BYTES // row_bytes(field_count))
    return min(MAX_AGE_IN_MEMORY_MS, rows * period_ms)


class Backlog:
    def __init__(
        self, journal: "Journal", card: "CardLog | None", field_count: int, period_ms: int, first: Block
    ) -> None:
        """`first` is an empty block that says where sampling goes on."""
        self.journal = journal
        self.storage_full = first.gap_cause == GAP_STORAGE_FULL
        self.saved_bytes = self.saved_samples = 0
        self._card = card
        self._field_count = field_count
        self._period_ms = period_ms
        self._closed: list[Block] = []
        self._saving: Generator[None, None, None] | None = None
        self._open = first
        self.next_due_ms = first.board_time_ms  # counted from the start, so lateness never adds up

    @property
    def next_seq(self) -> int:
        return self._open.end_seq

    @property
    def save_due_ms(self) -> int:
        if len(self._closed) >= _MAX_BLOCKS_IN_MEMORY:
            return 0
        return self._oldest.board_time_ms + MAX_AGE_IN_MEMORY_MS

    def add(self, row: bytes, tick: tuple[int, int] | None) -> None:
        if len(self._open.data) + len(row) > MAX_ROWS_BYTES:
            self._close_block()
        block = self._open
        if not block.data:
            # MicroPython keeps the room of an emptied bytearray; otherwise it copies the block at every row.
            block.data = bytearray(MAX_ROWS_BYTES)
            block.data[:] = b""
        block.data.extend(row)
        block.end_seq += 1
        block.tick = tick
        self.next_due_ms += self._period_ms

    def skip(self, count: int, cause: int) -> None:
        """Leave out `count` samples, and begin a new block."""
        following = self._open.empty_at(self.next_seq + count, self._period_ms)
        following.gap_cause = cause
        self.go_on_with(following)

    def go_on_with(self, following: Block) -> None:
        """An earlier gap's cause stands if no sample has been taken since."""
        if self._open.data:
            self._closed.append(self._open)
        else:
            following.gap_cause = self._open.gap_cause or following.gap_cause
        self._open, self.next_due_ms = following, following.board_time_ms
        while len(self._closed) > _MAX_BLOCKS_IN_MEMORY + 2:  # sampling has left no time to spare
            self._save_a_little()

    def work(self, board_time_ms: int) -> bool:
        """Do a moment's saving or averaging, if any is due. Returns whether there may be more to do."""
        if self._saving or (board_time_ms >= self.save_due_ms and self._oldest.data):
            self._save_a_little()
            return True
        return self.journal.make_room()

    def save_all(self) -> None:
        while self._oldest.data:
            self._save_a_little()

    def forget(self, stored_seq: int) -> None:
        if stored_seq > self._oldest.seq:
            self._saving = None
            kept = [self._rest_of(block, stored_seq) for block in self._closed if block.end_seq > stored_seq]
            self._closed, self._open = kept, self._rest_of(self._open, stored_seq)
        self.journal.forget(stored_seq)
        if self._card:
            self._card.forget(stored_seq)
        self.storage_full = self.storage_full and stored_seq < self._oldest.seq

    def read(self, seq: int, max_bytes: int) -> tuple[list[Block], bool]:
        """Blocks from `seq` on, and whether that was all.

        If it was, the last block ends at the next sample, even if it is empty: that reveals a final gap.
        Only a single packed block may exceed `max_bytes`.
        """
        blocks: list[Block] = []
        while seq < self._oldest.seq and (block := self._saved_block_from(seq)):
            max_bytes -= HEADER_BYTES + len(block.data)
            if max_bytes < 0:
                return blocks or [block], False
            blocks.append(block)
            seq = block.end_seq
        size = row_bytes(self._field_count)
        for block in [block for block in self._closed if block.end_seq > seq] + [self._open]:
            first, room = max(seq - block.seq, 0), (max_bytes - HEADER_BYTES) // size
            if room < 1:
                return blocks, False
            blocks.append(block.rows_between(first, min(first + room, block.row_count), self._period_ms))
            if blocks[-1].end_seq < block.end_seq:
                return blocks, False
            max_bytes -= HEADER_BYTES + len(blocks[-1].data)
        return blocks, True

    @property
    def _oldest(self) -> Block:
        return self._closed[0] if self._closed else self._open

    def _close_block(self) -> None:
        self.go_on_with(self._open.empty_at(self.next_seq, self._period_ms))

    def _rest_of(self, block: Block, seq: int) -> Block:
        if seq <= block.seq:
            return block
        return block.rows_between(seq - block.seq, block.row_count, self._period_ms)

    def _save_a_little(self) -> None:
        self._saving = self._saving or self._save_oldest()
        try:
            next(self._saving)
        except StopIteration:
            self._saving = None

    def _save_oldest(self) -> "Generator[None, None, None]":
        if not self._closed:
            self._close_block()
        block = yield from pack(self._closed[0], self._field_count)
        saved = bool(self._card and self._card.append(block))
        if not saved or self._period_ms >= _SHORTEST_PERIOD_COPIED_MS:
            saved = self.journal.append(block) or saved
        self._closed.pop(0)
        self.saved_bytes += HEADER_BYTES + len(block.data)
        self.saved_samples += block.row_count
        self.storage_full = not saved
        if not saved:
            self._oldest.gap_cause = GAP_STORAGE_FULL

    def _saved_block_from(self, seq: int) -> Block | None:
        """The card's, since that is never averaged; the flash fills in for any time that it was out."""
        fine = self._card.block_from(seq) if self._card else None
        if fine and fine.seq <= seq:
            return fine
        block = self.journal.block_from(seq)
        if not fine or (block and block.end_seq <= fine.seq):
            return block
        if block and block.seq < fine.seq:
            whole_rows = (fine.seq >> block.span_bits) - (block.seq >> block.span_bits)
            if block.row_seq(whole_rows) > max(seq, block.seq):
                return finish(unpack(block, self._field_count)).rows_between(0, whole_rows, self._period_ms)
            fine.gap_cause = GAP_AVERAGED
        return fine
