"""A board's requests as methods."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from hashlib import sha256

from plantrc.board.answers import ClockReading, Description, RawStatus
from plantrc.board.connection import Connection
from plantrc.board.ports import find_port, open_transport
from plantrc.board.sharing import visit_recorder
from plantrc.durations import now_utc_ms
from plantrc.errors import PlantrcError
from plantrc.rig.loading import parse_rig
from plantrc.rig.model import Rig
from plantrc_protocol import messages
from plantrc_protocol.blocks import Block, decode_blocks


class BoardClient:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    @cached_property
    def description(self) -> Description:
        return Description.model_validate_json(self.connection.request(messages.DESCRIBE))

    @cached_property
    def rig_text(self) -> str:
        return self._read_file(messages.RIG_FILE, self.description.rig_sha256, "rig").decode()

    @cached_property
    def rig(self) -> Rig:
        return parse_rig(self.rig_text, "the board's rig")

    def status(self) -> RawStatus:
        return RawStatus.model_validate_json(self.connection.request(messages.STATUS))

    def read_clock(self) -> ClockReading:
        # On Windows, before Python 3.13, the monotonic clock moves in steps of 16 ms.
        sent_ns, sent_utc_ns = time.perf_counter_ns(), time.time_ns()
        answer = self.connection.request(messages.READ_CLOCK)
        round_trip_ns = time.perf_counter_ns() - sent_ns
        boot, board_time_ms, tick, time_lost, simulated_utc_ms = json.loads(answer)
        return ClockReading(
            boot=boot,
            board_time_ms=board_time_ms,
            tick=tick,
            time_lost=time_lost,
            host_utc_ms=simulated_utc_ms or (sent_utc_ns + round_trip_ns // 2) // 1_000_000,
            round_trip_ms=0 if simulated_utc_ms else round_trip_ns // 1_000_000,
        )

    def utc_ms(self) -> int:
        """A virtual board lives in its simulation's time, not in this computer's."""
        return self.read_clock().host_utc_ms if self.description.simulation else now_utc_ms()

    def read_sensors(self) -> list[int | None]:
        """Raw counts: fresh ones, or during an experiment its latest sample."""
        return list(json.loads(self.connection.request(messages.READ_SENSORS)))

    def give_time(self) -> None:
        """Only a board that has lost the time takes it."""
        self.connection.request(messages.SET_TIME, now_utc_ms())

    def clear_trips(self) -> None:
        self.connection.request(messages.CLEAR_TRIPS)

    def erase_card(self) -> None:
        self.connection.request(messages.ERASE_CARD)

    def leave_to_prompt(self) -> None:
        """The board restarts into MicroPython's prompt, with no watchdog."""
        self.connection.request(messages.EXIT)

    def read_schedule(self, expected_sha256: str) -> bytes:
        return self._read_file(messages.SCHEDULE_FILE, expected_sha256, "schedule")

    def upload_schedule(self, table: bytes) -> None:
        self._upload(table, messages.COMMIT_UPLOAD)

    def upload_readout(self, readout: bytes) -> None:
        """No bytes remove the board's readout."""
        self._upload(readout, messages.COMMIT_READOUT)
        vars(self).pop("description", None)

    def start(self, schedule_sha256: str) -> None:
        experiment_id = secrets.token_bytes(8)
        self.connection.request(messages.START, experiment_id, bytes.fromhex(schedule_sha256), now_utc_ms())

    def stop(self, experiment_id: str) -> None:
        self.connection.request(messages.STOP, bytes.fromhex(experiment_id))

    def fetch(self, experiment_id: str, from_seq: int, stored_seq: int) -> tuple[int, list[Block]]:
        """MORE_WAITING, CAUGHT_UP or ENDED, and samples. The board forgets those below `stored_seq`."""
        field_count = len(self.description.field_types)
        answer = self.connection.request(messages.FETCH, bytes.fromhex(experiment_id), from_seq, stored_seq)
        try:
            return answer[0], decode_blocks(answer[1:], field_count)
        except (ValueError, IndexError) as error:
            raise PlantrcError(f"the board sent samples that cannot be read: {error}") from error

    def reopen(self, port: str | None = None) -> None:
        self.close()
        self.connection.port = port or self.connection.port
        self.connection.transport = open_transport(self.connection.port)

    def close(self) -> None:
        with suppress(OSError):  # a port that has vanished
            self.connection.transport.close()

    def _upload(self, content: bytes, commit: int) -> None:
        self.connection.request(messages.BEGIN_UPLOAD, len(content))
        for offset in range(0, len(content), messages.MAX_CHUNK_BYTES):
            chunk = content[offset : offset + messages.MAX_CHUNK_BYTES]
            self.connection.request(messages.UPLOAD_CHUNK, offset, data=chunk)
        self.connection.request(commit, sha256(content).digest())

    def _read_file(self, which: int, expected_sha256: str, name: str) -> bytes:
        content = bytearray()
        while chunk := self.connection.request(messages.READ_FILE, which, len(content)):
            content += chunk
        if sha256(content).hexdigest() != expected_sha256:
            raise PlantrcError(f"the {name} in the board's flash does not match its hash")
        return bytes(content)


@contextmanager
def connect(port: str | None = None, *, through_recorder: bool = False) -> Iterator[BoardClient]:
    """Left out, `port` is that of the one attached board.

    If a recorder holds it, `through_recorder` allows looking and stopping all the same.
    """
    port = port or find_port()
    guest = visit_recorder(port)
    with closing(BoardClient(Connection(guest or open_transport(port), port))) as board:
        if guest and not through_recorder:
            raise PlantrcError(f"plantrc record is using {port}; end that with Ctrl-C first")
        yield board
