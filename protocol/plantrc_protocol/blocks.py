"""Sample blocks: runs of consecutive samples, the same on the link and in the board's journal."""

import struct

# How the board knew the time of a block's samples.
CLOCK_FROM_START = 0
CLOCK_FROM_BATTERY = 1
CLOCK_LOST = 2

# Why samples just before a block are missing, if any are.
GAP_UNKNOWN = 0
GAP_RESET = 1
GAP_LATE = 2
GAP_STORAGE_FULL = 3

_PLAIN_ROWS = 1
_HEADER = "<BBBIIqHH"
HEADER_BYTES = struct.calcsize(_HEADER)


def row_format(field_types: str) -> str:
    """The struct format of a row: its fields, then one bit per field that is set where it is missing."""
    return "<" + field_types + "B" * ((len(field_types) + 7) // 8)


def pack_row(layout: str, values: list[int | None]) -> bytes:
    if None not in values:
        return struct.pack(layout, *(values + [0] * ((len(values) + 7) // 8)))
    missing = [0] * ((len(values) + 7) // 8)
    for index, value in enumerate(values):
        if value is None:
            missing[index >> 3] |= 1 << (index & 7)
    return struct.pack(layout, *([value or 0 for value in values] + missing))


class Block:
    """`row_count` samples from `seq` on. The first was due at `board_time_ms` since boot number `boot`."""

    def __init__(
        self, clock: int, gap_cause: int, boot: int, seq: int, board_time_ms: int, row_count: int, rows: bytes
    ) -> None:
        self.clock = clock
        self.gap_cause = gap_cause
        self.boot = boot
        self.seq = seq
        self.board_time_ms = board_time_ms
        self.row_count = row_count
        self.rows = rows

    @property
    def end_seq(self) -> int:
        return self.seq + self.row_count

    def between(self, from_seq: int, until_seq: int, period_ms: int) -> "Block":
        """The part of this block that lies in [from_seq, until_seq)."""
        skipped = min(max(from_seq - self.seq, 0), self.row_count)
        count = max(min(until_seq, self.end_seq) - self.seq - skipped, 0)
        if count == self.row_count:
            return self
        row_bytes = len(self.rows) // self.row_count
        return Block(
            self.clock,
            GAP_UNKNOWN if skipped else self.gap_cause,
            self.boot,
            self.seq + skipped,
            self.board_time_ms + skipped * period_ms,
            count,
            self.rows[skipped * row_bytes : (skipped + count) * row_bytes],
        )

    def encode(self) -> bytes:
        fields = (self.clock, self.gap_cause, self.boot, self.seq, self.board_time_ms, self.row_count)
        return struct.pack(_HEADER, _PLAIN_ROWS, *(fields + (len(self.rows),))) + self.rows


def block_bytes(header: bytes) -> int:
    """The length of the encoded block that starts with `header`."""
    return HEADER_BYTES + int.from_bytes(header[HEADER_BYTES - 2 : HEADER_BYTES], "little")


def decode_blocks(data: bytes, row_bytes: int) -> list[Block]:
    blocks = []
    offset = 0
    while offset < len(data):
        if len(data) - offset < HEADER_BYTES:
            raise ValueError("a sample block is cut short")
        encoding, clock, gap_cause, boot, seq, board_time_ms, row_count, size = struct.unpack_from(
            _HEADER, data, offset
        )
        if encoding != _PLAIN_ROWS:
            raise ValueError("a sample block has an unknown encoding")
        offset += HEADER_BYTES + size
        if offset > len(data) or size != row_count * row_bytes:
            raise ValueError("a sample block has the wrong length")
        blocks.append(
            Block(clock, gap_cause, boot, seq, board_time_ms, row_count, data[offset - size : offset])
        )
    return blocks
