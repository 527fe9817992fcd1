"""Sample blocks in flash, kept until the host has them on its own disk.

As flash fills, the oldest of the finest files are averaged to a quarter of their rate. So older data is
never finer than newer, and most of the record is within one step of the best rate that fits.
"""

from plantrc_firmware.averaging import Averager
from plantrc_firmware.journal_files import JournalFile, discard, list_files, read_block
from plantrc_protocol.blocks import MAX_SPAN_BITS, Block
from plantrc_protocol.frames import add_crc
from plantrc_protocol.messages import JOURNAL_HEADROOM_BYTES
from plantrc_protocol.packing import pack, unpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

    from plantrc_firmware.storage import Storage

# Kept free so that the board's state can always be saved.
RESERVE_BYTES = 32 * 1024

_FILE_BYTES = 16_300  # with littlefs's own pointers, four blocks
_AVERAGED_AT_ONCE_BYTES = 40_000
_FILES_KEPT_FINE = 2
# From this period on, a block is saved with so few rows that merging blocks makes room and loses nothing.
_SHORTEST_PERIOD_MERGED_MS = 2500
_SCRATCH_NAME = "journal.new"


class Journal:
    def __init__(self, storage: "Storage", field_types: str, period_ms: int, end_seq: int) -> None:
        """No stored sample reaches `end_seq`."""
        self._storage = storage
        self._field_types = field_types
        self._period_ms = period_ms
        self._files = list_files(storage, end_seq)
        # A power cut may have torn the end of the last file, so each boot starts a new one.
        self._room_bytes = 0
        self._bookmark = ("", 0, 0)  # the last block that was read: its file, its offset, and its seq
        self._averaging: Generator[None, None, None] | None = None
        self._check_room()

    @property
    def coarsest_span(self) -> int:
        return 1 << max([0] + [file.span_bits for file in self._files])

    def append(self, block: Block) -> bool:
        """False if there is no room, or the flash fails."""
        record = add_crc(block.encode())
        try:
            if len(record) > self._room_bytes:
                if self._check_room() < RESERVE_BYTES + _FILE_BYTES:
                    return False
                file = JournalFile(block.seq, 0, block.seq)
                self._storage.open(file.name, "wb").close()
                self._files.append(file)
                self._room_bytes = _FILE_BYTES
            with self._storage.open(self._files[-1].name, "ab") as stream:
                stream.write(record)
        except OSError:
            self._room_bytes = 0
            return False
        self._room_bytes -= len(record)
        self._files[-1].end_seq = block.end_seq
        return True

    def block_from(self, seq: int) -> Block | None:
        """The first block that reaches past `seq`."""
        for file in self._files:
            if file.end_seq > seq:
                name, offset, marked_seq = self._bookmark
                offset = offset if name == file.name and marked_seq <= seq else 0
                while found := read_block(self._storage, file.name, offset, len(self._field_types)):
                    block, next_offset = found
                    if block.end_seq > seq:
                        self._bookmark = (file.name, offset, block.seq)
                        return block
                    offset = next_offset
        return None

    def forget(self, stored_seq: int) -> None:
        """Delete the files that hold nothing from `stored_seq` on."""
        if self._files and self._files[0].end_seq <= stored_seq:
            self.close()
            while self._files and self._files[0].end_seq <= stored_seq:
                discard(self._storage, self._files.pop(0))
            if not self._files:
                self._room_bytes = 0
            self._check_room()

    def make_room(self) -> bool:
        """Do a moment's averaging, if any is needed. Returns whether there may be more to do."""
        if self._averaging is None:
            return False
        try:
            next(self._averaging)
        except StopIteration:
            self._averaging = None
            self._check_room()
        except OSError:
            self._averaging = None  # tried again when the next file is begun
        return True

    def close(self) -> None:
        """Abandon any averaging. The next one writes over its scratch file."""
        if self._averaging:
            self._averaging.close()
            self._averaging = None

    def _check_room(self) -> int:
        """Returns the free bytes. littlefs walks every file to count them, so this is called seldom."""
        self.free_bytes = free_bytes = self._storage.free_bytes()
        if (
            free_bytes < JOURNAL_HEADROOM_BYTES
            and not self._averaging
            and (sources := self._next_to_average())
        ):
            self._averaging = self._average(sources)
        return free_bytes

    def _next_to_average(self) -> list[JournalFile]:
        for level in range(MAX_SPAN_BITS // 2 + 1):
            files = [file for file in self._files if file.level == level]
            sources: list[JournalFile] = []
            size_bytes = 0
            for file in files[: None if level else -_FILES_KEPT_FINE]:
                sources.append(file)
                size_bytes += max(self._storage.size_bytes(file.name), _FILE_BYTES // 4)
                if size_bytes >= _AVERAGED_AT_ONCE_BYTES:
                    return sources
        return []

    def _average(self, sources: list[JournalFile]) -> "Generator[None, None, None]":
        """The new file is whole before it gets its name, and only then are its sources deleted."""
        storage, field_count = self._storage, len(self._field_types)
        level = max(sources[0].level + 1, 1 if self._period_ms >= _SHORTEST_PERIOD_MERGED_MS else 2)
        target = JournalFile(sources[0].seq, level, sources[-1].end_seq)
        averager = Averager(self._field_types, target.span_bits, self._period_ms)
        with storage.open(_SCRATCH_NAME, "wb") as out:

            def write_finished() -> "Generator[None, None, None]":
                while averager.finished:
                    packed = yield from pack(averager.finished.pop(0), field_count)
                    out.write(add_crc(packed.encode()))

            for source in sources:
                offset = 0
                while found := read_block(storage, source.name, offset, field_count):
                    block, offset = found
                    yield from averager.add((yield from unpack(block, field_count)))
                    yield from write_finished()
            averager.flush()
            yield from write_finished()
        storage.replace(_SCRATCH_NAME, target.name)
        first = self._files.index(sources[0])
        self._files[first : first + len(sources)] = [target]
        for source in sources:
            storage.remove(source.name)


def delete_journal(storage: "Storage") -> None:
    for name in storage.names():
        if name.startswith("journal"):
            storage.remove(name)
