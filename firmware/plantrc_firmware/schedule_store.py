"""The schedule in flash. An upload goes to a second file and takes its place only when whole and valid."""

from binascii import hexlify
from hashlib import sha256

from plantrc_firmware.journal import RESERVE_BYTES
from plantrc_protocol.messages import Refusal
from plantrc_protocol.schedule_table import ScheduleTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from plantrc_firmware.storage import Storage

SCHEDULE_NAME = "schedule.bin"
_UPLOAD_NAME = "schedule.new"
_HASH_CHUNK_BYTES = 1024


class StoredSchedule:
    """An open schedule file. ValueError if it is not a table for this rig's outputs."""

    def __init__(self, storage: "Storage", name: str, output_count: int, outputs_crc: int) -> None:
        self._file = storage.open(name)
        try:
            digest = sha256()
            while chunk := self._file.read(_HASH_CHUNK_BYTES):
                digest.update(chunk)
            self.sha256 = hexlify(digest.digest()).decode()
            self.table = ScheduleTable(self._read_at, storage.size_bytes(name))
            if (self.table.output_count, self.table.outputs_crc) != (output_count, outputs_crc):
                raise ValueError("the schedule was compiled for other outputs than this rig's")
        except Exception:
            self.close()
            raise

    def _read_at(self, offset: int, count: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(count)

    def close(self) -> None:
        self._file.close()


class ScheduleStore:
    def __init__(self, storage: "Storage", output_count: int, outputs_crc: int) -> None:
        self._storage = storage
        self._output_count = output_count
        self._outputs_crc = outputs_crc
        self._upload: BinaryIO | None = None
        self._received_bytes = 0
        self._expected_bytes = 0
        self._open_current()

    def begin(self, size_bytes: int) -> None:
        self._close_upload()
        upload = self._storage.open(_UPLOAD_NAME, "wb")  # first, to free what an abandoned upload took
        if size_bytes > self._storage.free_bytes() - RESERVE_BYTES:
            upload.close()
            raise Refusal("no_room", "the schedule does not fit in the board's storage")
        self._upload = upload
        self._received_bytes = 0
        self._expected_bytes = size_bytes

    def write(self, offset: int, data: bytes) -> None:
        end = offset + len(data)
        if self._upload is None or offset > self._received_bytes or end > self._expected_bytes:
            raise Refusal("upload_failed", "the upload was interrupted; the old schedule is untouched")
        if end > self._received_bytes:
            self._upload.write(data[self._received_bytes - offset :])
            self._received_bytes = end

    def commit(self, expected_sha256: str) -> None:
        if self._upload is None:
            if self.current and self.current.sha256 == expected_sha256:
                return  # the same request again
            raise Refusal("upload_failed", "the upload was interrupted; the old schedule is untouched")
        self._close_upload()
        try:
            uploaded = self._open(_UPLOAD_NAME)
        except ValueError as error:
            raise Refusal("bad_schedule", str(error))
        uploaded.close()
        if uploaded.sha256 != expected_sha256:
            raise Refusal(
                "upload_failed", "the upload does not match its hash; the old schedule is untouched"
            )
        self.close()
        try:
            self._storage.replace(_UPLOAD_NAME, SCHEDULE_NAME)
        finally:
            self._open_current()

    def close(self) -> None:
        self._close_upload()
        if self.current:
            self.current.close()

    def _open(self, name: str) -> StoredSchedule:
        return StoredSchedule(self._storage, name, self._output_count, self._outputs_crc)

    def _open_current(self) -> None:
        self.current: StoredSchedule | None = None
        try:
            self.current = self._open(SCHEDULE_NAME)
        except (OSError, ValueError):
            pass  # none yet, or one for an earlier rig

    def _close_upload(self) -> None:
        upload, self._upload = self._upload, None
        if upload:
            upload.close()
