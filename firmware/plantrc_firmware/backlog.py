"""Samples that the host has not yet stored: the newest in memory, the rest in the journal."""

from plantrc_protocol.blocks import GAP_STORAGE_FULL, HEADER_BYTES, Block

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.journal import Journal

# The most that a power cut can take. A host that stores more often than this spares the flash entirely.
MAX_AGE_IN_MEMORY_MS = 50_000
_MAX_BLOCK_BYTES = 3072


class Backlog:
    def __init__(self, journal: "Journal", period_ms: int, first: Block) -> None:
        """`first` is an empty block that says where sampling goes on."""
        self._journal = journal
        self._period_ms = period_ms
        self._newest = first
        self.storage_full = first.gap_cause == GAP_STORAGE_FULL

    @property
    def next_seq(self) -> int:
        return self._newest.end_seq

    @property
    def next_due_ms(self) -> int:
        """Board time of the next sample. Counted from the start, so lateness never adds up."""
        return self._newest.board_time_ms + self._newest.row_count * self._period_ms

    @property
    def save_due_ms(self) -> int:
        return self._newest.board_time_ms + MAX_AGE_IN_MEMORY_MS

    def add(self, row: bytes) -> None:
        if len(self._newest.rows) + len(row) > _MAX_BLOCK_BYTES:
            self.save()
        self._newest.rows += row
        self._newest.row_count += 1

    def skip(self, count: int, cause: int) -> None:
        """Leave out `count` samples. An earlier cause stands if it belongs to the same gap."""
        self.save()
        self._newest.seq += count
        self._newest.board_time_ms += count * self._period_ms
        self._newest.gap_cause = self._newest.gap_cause or cause

    def save(self) -> None:
        if self._newest.row_count:
            self.storage_full = not self._journal.append(self._newest)
            self._newest = self._newest_from(self.next_seq)
            if self.storage_full:
                self._newest.gap_cause = GAP_STORAGE_FULL

    def forget(self, stored_seq: int) -> None:
        self._newest = self._newest_from(stored_seq)
        self._journal.forget(stored_seq, self._newest.seq)
        self.storage_full = self.storage_full and stored_seq < self._newest.seq

    def read(self, from_seq: int, max_bytes: int) -> tuple[list[Block], bool]:
        """Blocks from `from_seq` on, and whether that was all.

        If it was, the last block ends at the next sample, even if it is empty: that reveals a final gap.
        """
        blocks, complete = (
            ([], True) if from_seq >= self._newest.seq else self._journal.read(from_seq, max_bytes)
        )
        newest = self._newest_from(from_seq)
        if complete and sum([HEADER_BYTES + len(block.rows) for block in blocks + [newest]]) <= max_bytes:
            return blocks + [newest], True
        return blocks, False

    def _newest_from(self, seq: int) -> Block:
        return self._newest.between(seq, self.next_seq, self._period_ms)
