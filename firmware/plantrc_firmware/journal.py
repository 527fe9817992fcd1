"""Sample blocks in flash, kept until the host has them on its own disk.

Each file is named for the seq of its first block and holds blocks with a CRC-32 after each. Files are
only appended to or deleted whole, which is what flash bears best.
"""

from plantrc_protocol.blocks import HEADER_BYTES, Block, block_bytes, decode_blocks
from plantrc_protocol.frames import add_crc, strip_crc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.storage import Storage

# Kept free so that the board's state can always be saved.
RESERVE_BYTES = 32 * 1024

FILE_BYTES = 32 * 1024
_PREFIX = "journal-"
_CRC_BYTES = 4


def _name(first_seq: int) -> str:
    return f"{_PREFIX}{first_seq:010d}"


class Journal:
    def __init__(self, storage: "Storage", row_bytes: int) -> None:
        self._storage = storage
        self._row_bytes = row_bytes
        self._first_seqs = sorted(
            [int(name[len(_PREFIX) :]) for name in storage.names() if name.startswith(_PREFIX)]
        )
        # A power cut may have torn the end of the last file, so each boot starts a new one.
        self._room_bytes = 0
        self._end_seq: int | None = None
        self._bookmark = (0, 0, 0)  # where reading stopped: file, offset in it, and the seq reached

    def append(self, block: Block) -> bool:
        """False if there is no room. The oldest samples stay: they are the experiment's."""
        record = add_crc(block.encode())
        try:
            if len(record) > self._room_bytes:
                if self._storage.free_bytes() < RESERVE_BYTES + FILE_BYTES:
                    return False
                self._storage.open(_name(block.seq), "wb").close()
                self._first_seqs.append(block.seq)
                self._room_bytes = FILE_BYTES
            with self._storage.open(_name(self._first_seqs[-1]), "ab") as file:
                file.write(record)
        except OSError:
            self._room_bytes = 0
            return False
        self._room_bytes -= len(record)
        self._end_seq = block.end_seq
        return True

    def read(self, from_seq: int, max_bytes: int) -> tuple[list[Block], bool]:
        """Blocks that reach past `from_seq`, up to `max_bytes` when encoded; and whether that was all."""
        blocks: list[Block] = []
        if self._end_seq is not None and from_seq >= self._end_seq:
            return blocks, True
        for index, first_seq in enumerate(self._first_seqs):
            if index + 1 < len(self._first_seqs) and self._first_seqs[index + 1] <= from_seq:
                continue
            marked_file, offset, marked_seq = self._bookmark
            if marked_file != first_seq or marked_seq > from_seq:
                offset = 0
            with self._storage.open(_name(first_seq)) as file:
                file.seek(offset)
                while header := file.read(HEADER_BYTES):
                    encoded = strip_crc(header + file.read(block_bytes(header) - HEADER_BYTES + _CRC_BYTES))
                    if encoded is None:
                        break  # torn or damaged; the host accounts for the gap
                    block = decode_blocks(encoded, self._row_bytes)[0]
                    if block.end_seq > from_seq:
                        max_bytes -= len(encoded)
                        if max_bytes < 0:
                            return blocks, False
                        blocks.append(block)
                    offset += len(encoded) + _CRC_BYTES
                    self._bookmark = (first_seq, offset, block.end_seq)
        return blocks, True

    def forget(self, stored_seq: int, next_seq: int) -> None:
        """Delete the files that hold nothing from `stored_seq` on; no sample has reached `next_seq`."""
        while self._first_seqs:
            is_last = len(self._first_seqs) == 1
            if stored_seq < ((self._end_seq or next_seq) if is_last else self._first_seqs[1]):
                return
            self._storage.remove(_name(self._first_seqs[0]))
            self._first_seqs.pop(0)
        self._room_bytes = 0

    def clear(self) -> None:
        self._end_seq = None
        self._bookmark = (0, 0, 0)
        while self._first_seqs:
            self._storage.remove(_name(self._first_seqs[-1]))
            self._first_seqs.pop()
        self._room_bytes = 0
