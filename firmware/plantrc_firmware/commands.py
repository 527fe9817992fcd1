"""What the board does for each request. Repeating a request changes nothing further."""

from binascii import hexlify

from plantrc_firmware.backlog import memory_span_ms
from plantrc_firmware.board import RIG_SOURCE_NAME
from plantrc_firmware.card_log import FOREIGN, MISSING
from plantrc_firmware.readout_store import READOUT_NAME
from plantrc_firmware.schedule_store import SCHEDULE_NAME
from plantrc_protocol import RELEASE, messages
from plantrc_protocol.frames import PROTOCOL_VERSION
from plantrc_protocol.messages import Refusal, encode_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from plantrc_firmware.board import Board
    from plantrc_firmware.experiment import Experiment
    from plantrc_firmware.interfaces import Config

_FILES = {messages.RIG_FILE: RIG_SOURCE_NAME, messages.SCHEDULE_FILE: SCHEDULE_NAME}
# Well below what a frame allows: an answer is copied several times on its way out, and the heap is small.
_ANSWER_BYTES = 2048


def _hex(data: bytes) -> str:
    return hexlify(data).decode()


class Commands:
    def __init__(
        self,
        board: "Board",
        simulation: str | None = None,
        simulated_utc_ms: "Callable[[], int] | None" = None,
    ) -> None:
        """On a virtual board, `simulation` says what is simulated, and `simulated_utc_ms` gives true time."""
        self.exit_requested = False
        self._board = board
        self._simulated_utc_ms = simulated_utc_ms
        self._simulation = simulation
        self._handlers: dict[int, Callable[..., bytes | None]] = {
            messages.DESCRIBE: self._describe,
            messages.STATUS: self._status,
            messages.READ_FILE: self._read_file,
            messages.BEGIN_UPLOAD: self._begin_upload,
            messages.UPLOAD_CHUNK: board.upload.write,
            messages.COMMIT_UPLOAD: self._commit_upload,
            messages.START: self._start,
            messages.STOP: self._stop,
            messages.FETCH: self._fetch,
            messages.EXIT: self._exit,
            messages.SET_TIME: self._set_time,
            messages.CLEAR_TRIPS: board.clear_trips,
            messages.ERASE_CARD: self._erase_card,
            messages.COMMIT_READOUT: self._commit_readout,
            messages.READ_CLOCK: self._read_clock,
            messages.READ_SENSORS: self._read_sensors,
        }

    def carry_out(self, kind: int, payload: bytes) -> bytes:
        fields = messages.decode_request(kind, payload)
        return self._handlers[kind](*fields) or b""

    def _describe(self) -> bytes:
        board, rig = self._board, self._board.rig
        return encode_json(
            {
                "protocol": PROTOCOL_VERSION,
                "firmware": RELEASE,
                "board_id": board.id,
                "simulation": self._simulation,
                "rig_sha256": rig["sha256"],
                "sample_period_ms": rig["sample_period_ms"],
                "channels": board.channel_names.split(),
                "outputs": [output["name"] for output in rig["outputs"]],
                "estimates": board.readout.estimates,
                "field_types": board.field_types,
                "memory_span_ms": memory_span_ms(len(board.field_types), rig["sample_period_ms"]),
                "outputs_crc": rig["outputs_crc"],
            }
        )

    def _status(self) -> bytes:
        board, hardware = self._board, self._board.hardware
        schedule = board.schedules.current
        if board.card and board.card.state in (MISSING, FOREIGN) and not board.running:
            board.card.mount()
        uptime_ms = board.uptime.now_ms()
        return encode_json(
            {
                "boot": board.state.boot,
                "board_time_ms": uptime_ms,
                "utc_ms": board.time.boot_utc_ms + uptime_ms,
                "battery_clock_s": hardware.read_battery_clock_s(),
                "free_bytes": board.backlog.journal.free_bytes
                if board.running
                else board.storage.free_bytes(),
                "card": board.card and {"state": board.card.state, "free_blocks": board.card.free_blocks},
                "schedule": schedule
                and {
                    "sha256": schedule.sha256,
                    "start_ms": schedule.table.start_ms,
                    "end_ms": schedule.table.end_ms,
                },
                "experiment": board.experiment and self._progress(board.experiment),
                "faults": self._faults(),
                "trips": hardware.trips,
                "readings": hardware.readings,
                "requested": hardware.outputs.requested,
                "applied": hardware.outputs.applied,
            }
        )

    def _read_clock(self) -> bytes:
        """Short, so that the answer takes about as long on the link as the request."""
        board = self._board
        return encode_json(
            [
                board.state.boot,
                board.uptime.now_ms(),
                board.time.ticks.latest,
                board.time.is_lost,
                self._simulated_utc_ms and self._simulated_utc_ms(),
            ]
        )

    def _read_sensors(self) -> bytes:
        """An experiment's samples are not disturbed by one in between."""
        hardware = self._board.hardware
        return encode_json(hardware.readings if self._board.running else hardware.sample())

    def _true_time_ms(self, host_utc_ms: int) -> int:
        """A virtual board may run thousands of times as fast as its host, whose word is then stale."""
        if self._simulated_utc_ms:
            return self._simulated_utc_ms()
        if not messages.FIRST_UTC_MS <= host_utc_ms < messages.END_UTC_MS:
            raise Refusal("no_time", "the host's clock is not between the years 2020 and 2100")
        return host_utc_ms

    def _faults(self) -> list[str]:
        board = self._board
        faults = {
            "state_unreadable": board.state.unreadable or (board.experiment and board.experiment.salvaged),
            "time_lost": board.time.is_lost,
            "storage_full": board.experiment and board.backlog.storage_full,
        }
        return [name for name in faults if faults[name]]

    def _progress(self, experiment: "Experiment") -> "Config":
        backlog = self._board.backlog
        return {
            "id": experiment.id,
            "running": experiment.running,
            "schedule_sha256": experiment.schedule_sha256,
            "schedule_origin_ms": experiment.schedule_origin_ms,
            "started_ms": experiment.started_ms,
            "stored_seq": experiment.stored_seq,
            "next_seq": backlog.next_seq,
            "saved_bytes": backlog.saved_bytes,
            "saved_samples": backlog.saved_samples,
            "coarsest_span": backlog.journal.coarsest_span,
        }

    def _read_file(self, which: int, offset: int) -> bytes:
        if which not in _FILES:
            raise Refusal("malformed", "there is no such file")
        with self._board.storage.open(_FILES[which]) as file:
            file.seek(min(offset, self._board.storage.size_bytes(_FILES[which])))
            return file.read(_ANSWER_BYTES)

    def _begin_upload(self, size_bytes: int) -> None:
        self._refuse_unless_free()
        self._board.upload.begin(size_bytes)

    def _commit_upload(self, sha256: bytes) -> None:
        self._refuse_unless_free()
        self._board.upload.commit(SCHEDULE_NAME, _hex(sha256), self._board.schedules.install)

    def _commit_readout(self, sha256: bytes) -> None:
        self._refuse_unless_free()
        self._board.upload.commit(READOUT_NAME, _hex(sha256), self._board.install_readout)

    def _set_time(self, utc_ms: int) -> None:
        self._board.take_time(self._true_time_ms(utc_ms))

    def _erase_card(self) -> None:
        card = self._board.card
        if card:
            card.mount(erase=True)
        if not card or card.state == MISSING:
            raise Refusal("no_card", "no SD card answers" if card else "the rig has no SD card")

    def _start(self, experiment_id: bytes, schedule_sha256: bytes, utc_ms: int) -> None:
        if self._board.experiment and self._board.experiment.id == _hex(experiment_id):
            return
        self._refuse_unless_free()
        self._board.start(_hex(experiment_id), _hex(schedule_sha256), self._true_time_ms(utc_ms))

    def _stop(self, experiment_id: bytes) -> None:
        self._board.stop(self._experiment(experiment_id))

    def _fetch(self, experiment_id: bytes, from_seq: int, stored_seq: int) -> bytes:
        experiment = self._experiment(experiment_id)
        if not stored_seq <= from_seq <= self._board.backlog.next_seq:
            raise Refusal("bad_seq", "the host claims samples that the board has not taken")
        self._board.forget(experiment, stored_seq)
        blocks, complete = self._board.backlog.read(from_seq, _ANSWER_BYTES)
        progress = messages.MORE_WAITING
        if complete:
            progress = messages.CAUGHT_UP if experiment.running else messages.ENDED
        return b"".join([bytes((progress,))] + [block.encode() for block in blocks])

    def _exit(self) -> None:
        if self._board.running:
            raise Refusal("running", "an experiment is running")
        self.exit_requested = True

    def _experiment(self, experiment_id: bytes) -> "Experiment":
        experiment = self._board.experiment
        if experiment is None or experiment.id != _hex(experiment_id):
            raise Refusal("other_experiment", "the board does not hold that experiment")
        return experiment

    def _refuse_unless_free(self) -> None:
        experiment = self._board.experiment
        if self._board.running:
            raise Refusal("running", "an experiment is running")
        if experiment and experiment.stored_seq < self._board.backlog.next_seq:
            raise Refusal("unrecorded", "the last experiment has samples that no host has stored")
