"""`state.json`: the number of the boot, and the last experiment.

Without it the samples in flash and on the card could not be fetched, so there is a spare.
"""

import struct
from binascii import hexlify

from plantrc_firmware.experiment import Experiment, new_experiment
from plantrc_firmware.journal_files import list_files, read_block

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.interfaces import Config
    from plantrc_firmware.storage import Storage

_NAME = "state.json"
_SPARE_NAME = "spare-state.json"
_VERSION = 1
_END_OF_SEQS = 1 << 32


class StateFile:
    def __init__(self, storage: "Storage") -> None:
        self._storage = storage
        self.boot = 1
        self.experiment: Experiment | None = None
        # A state that is absent was removed on purpose, which the spare must not undo.
        self.unreadable = _NAME in storage.names() and not (self._load(_NAME) or self._load(_SPARE_NAME))

    def save(self, experiment: Experiment | None) -> None:
        if experiment or not self.unreadable:  # otherwise the fault would be gone after the next boot
            state = {"version": _VERSION, "boot": self.boot, "experiment": experiment and experiment.__dict__}
            self._storage.write_json(_SPARE_NAME, state)  # first, so that it is never the older one
            self._storage.write_json(_NAME, state)
            self.unreadable = False

    def salvage(self, rig: "Config", field_count: int, schedule_sha256: str) -> Experiment | None:
        """With both files lost: an ended experiment under a new id, by which the journal can be fetched."""
        files, last = list_files(self._storage, _END_OF_SEQS), None
        try:
            while files and not last:
                file, offset = files.pop(), 0
                while found := read_block(self._storage, file.name, offset, field_count):
                    last, offset = found
        except ValueError:
            return None  # rows of another layout, as after the loss of the readout too
        if not last:
            return None
        started_ms = last.utc_ms - last.seq * rig["sample_period_ms"]
        new_id = hexlify(struct.pack(">q", started_ms)).decode()
        experiment = new_experiment(new_id, schedule_sha256, rig, started_ms)
        experiment.started_ms, experiment.running, experiment.salvaged = started_ms, False, True
        experiment.stored_seq, experiment.next_seq = (files[0] if files else file).seq, last.end_seq
        self.boot = last.boot + 1
        return experiment

    def _load(self, name: str) -> bool:
        try:
            state = self._storage.read_json(name)
            self.boot = state["boot"] + 1
            self.experiment = state["experiment"] and Experiment(state["experiment"])
        except (OSError, ValueError, KeyError, TypeError):
            return False  # failing to boot would leave the plant with frozen outputs
        return True
