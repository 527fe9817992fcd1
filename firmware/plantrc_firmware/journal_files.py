"""The journal's files: packed blocks, each followed by a CRC-32.

Files are only appended to or deleted whole, which is what flash bears best.
"""

from plantrc_protocol.blocks import HEADER_BYTES, Block, block_bytes, decode_blocks
from plantrc_protocol.frames import CRC_BYTES, MAX_PAYLOAD_BYTES, strip_crc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.storage import Storage

_PREFIX = "journal1"  # with the version of the format
# A file that can never be read must not keep the host from the files after it.
_READ_TRIES = 3


class JournalFile:
    """Holds samples from `seq` on, and none from `end_seq` on.

    Level 0 is as sampled, and may still grow, so its name gives no end. Level 1 has the same rows in fewer
    blocks, and each further level a quarter of the rows.
    """

    def __init__(self, seq: int, level: int, end_seq: int) -> None:
        self.seq = seq
        self.level = level
        self.end_seq = end_seq
        self.span_bits = 2 * max(level - 1, 0)
        self.name = f"{_PREFIX}-{seq}-{level}-{end_seq if level else 0}"


def list_files(storage: "Storage", end_seq: int) -> list[JournalFile]:
    """In order. Deletes what was already averaged when a power cut came."""
    found = []
    for name in storage.names():
        parts = name.split("-")
        if parts[0] == _PREFIX:
            found.append(JournalFile(int(parts[1]), int(parts[2]), int(parts[3]) or end_seq))
    files: list[JournalFile] = []
    for file in sorted(found, key=lambda file: (file.seq, -file.level)):
        if files and files[-1].level and file.seq < files[-1].end_seq:
            discard(storage, file)
            continue
        if files:
            files[-1].end_seq = min(files[-1].end_seq, file.seq)
        files.append(file)
    return files


def discard(storage: "Storage", file: JournalFile) -> None:
    try:
        storage.remove(file.name)
    except OSError:
        pass  # flash that can no longer be written must still give up its samples


def read_block(storage: "Storage", name: str, offset: int, field_count: int) -> tuple[Block, int] | None:
    """The block at `offset`, and the offset after it.

    None at the end, or where a record is torn, damaged or unreadable; the host accounts for the gap.
    """
    for _ in range(_READ_TRIES):
        try:
            with storage.open(name) as stream:
                stream.seek(offset)
                header = stream.read(HEADER_BYTES)
                size = min(block_bytes(header), MAX_PAYLOAD_BYTES)  # a damaged one must not exhaust the heap
                encoded = strip_crc(header + stream.read(size - HEADER_BYTES + CRC_BYTES))
        except OSError:
            continue
        return (decode_blocks(encoded, field_count)[0], offset + size + CRC_BYTES) if encoded else None
    return None
