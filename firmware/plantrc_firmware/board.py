"""The work that goes on with or without a host: play the schedule, sample, and save progress."""

from plantrc_firmware.backlog import Backlog
from plantrc_firmware.card_log import CardLog
from plantrc_firmware.clock import small
from plantrc_firmware.drivers.sdcard import SdCard
from plantrc_firmware.experiment import Experiment, new_experiment
from plantrc_firmware.hardware import Hardware
from plantrc_firmware.journal import Journal, delete_journal
from plantrc_firmware.player import holding_setpoints, scheduled_setpoints
from plantrc_firmware.readout_store import ReadoutStore
from plantrc_firmware.schedule_store import ScheduleStore
from plantrc_firmware.state_file import StateFile
from plantrc_firmware.timekeeping import Timekeeper
from plantrc_firmware.uploads import Upload
from plantrc_protocol import blocks
from plantrc_protocol.blocks import Block
from plantrc_protocol.messages import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.interfaces import Config
    from plantrc_firmware.storage import Storage

RIG_CONFIG_NAME = "rig.json"
RIG_SOURCE_NAME = "rig.toml"

# A sample that is a period late is left out, rather than stamped with a time at which it was not taken. The
# lower bound lets a fast rig catch up after a garbage collection.
_LATENESS_BOUNDS_MS = (40, 1000)
_MAX_WORK_MS = 20  # between looks at the link


class Board:
    def __init__(self, uptime: "Uptime", storage: "Storage", machine: "Any", board_id: str) -> None:
        """`machine` is MicroPython's module of that name, or what stands in for it."""
        self.id = board_id
        self.uptime = uptime
        self.storage = storage
        self.rig: Config = storage.read_json(RIG_CONFIG_NAME)
        self.hardware = Hardware(self.rig, machine, uptime, storage)
        try:
            self._start_up(machine)
        except KeyboardInterrupt:
            self.hardware.shut_down(to_safe=True)  # or the lamps would stay on at the prompt
            raise

    def _start_up(self, machine: "Any") -> None:
        storage, uptime = self.storage, self.uptime
        # Most of the rig is of use only to the drivers as they start, and the heap is small.
        channels = self.rig.pop("channels")
        self.channel_names = " ".join([channel["name"] for channel in channels])
        self._channel_types = "".join([channel["type"] for channel in channels])
        del channels, self.rig["sensors"]
        self._setpoints_due_ms = self._hardware_due_ms = self._checkpoint_due_ms = 0
        self.state = StateFile(storage)
        self.experiment = self.state.experiment
        self.schedules = ScheduleStore(storage, len(self.rig["outputs"]), self.rig["outputs_crc"])
        self.upload = Upload(storage)
        self.time = Timekeeper(self.hardware, uptime)
        self.rejoin()
        self.readout = ReadoutStore(storage, self.rig["sha256"])
        self.card = self.rig["card"] and CardLog(SdCard(machine, self.rig["card"], uptime), self.id)
        if self.state.unreadable:
            schedule = self.schedules.current
            sha256 = schedule.sha256 if schedule else ""
            self.experiment = self.state.salvage(self.rig, len(self.field_types), sha256)
        if self.experiment:
            full = self.experiment.storage_full
            self._take_up(self.experiment, blocks.GAP_STORAGE_FULL if full else blocks.GAP_RESET)
        elif self.card:
            self.card.mount()
        self._checkpoint()

    @property
    def running(self) -> bool:
        return self.experiment is not None and self.experiment.running

    @property
    def field_types(self) -> str:
        """A row holds the channels, estimates, requested codes, applied codes, and the active trips."""
        return self._channel_types + "h" * len(self.readout.estimates) + "HH" * len(self.rig["outputs"]) + "H"

    def rejoin(self) -> None:
        """Find the time after a boot. The setpoints come first, since the exact time can take a second."""
        self.time.estimate(self.experiment)
        self.request_setpoints(self.uptime.now_ms())
        if self.experiment:
            self.time.resume(self.experiment)

    def step(self) -> int:
        """Do what is due, most urgent first. Returns the ms until something is due again."""
        uptime_ms = self.uptime.now_ms()
        if uptime_ms >= self._setpoints_due_ms:
            self.request_setpoints(uptime_ms)
        experiment = self.experiment
        if experiment and self.time.ticks.wants_a_look(uptime_ms):
            self._watch_battery_clock(experiment)
        if experiment and experiment.running and uptime_ms >= self.backlog.next_due_ms:
            self._sample(uptime_ms - self.backlog.next_due_ms)
        uptime_ms = self.uptime.now_ms()
        if uptime_ms >= self._hardware_due_ms:
            self._hardware_due_ms = small(uptime_ms + self.hardware.step(self.time.boot_utc_ms + uptime_ms))
        wake_ms = min(self._hardware_due_ms, self._setpoints_due_ms)
        if experiment:
            if uptime_ms >= self._checkpoint_due_ms:
                self._checkpoint()
            wake_ms = min(wake_ms, self._checkpoint_due_ms, self.time.ticks.due_ms)
            if experiment.running:
                wake_ms = min(wake_ms, self.backlog.next_due_ms)
                if self._work_until(min(wake_ms, uptime_ms + _MAX_WORK_MS)):
                    return 0
                wake_ms = min(wake_ms, self.backlog.save_due_ms)
        return max(wake_ms - self.uptime.now_ms(), 0)

    def request_setpoints(self, uptime_ms: int) -> None:
        now_ms = self.time.boot_utc_ms + uptime_ms
        experiment, schedule = self.experiment, self.schedules.current
        # The hash differs only if flash was damaged; the plant is then better off with the holding programme.
        if experiment and experiment.running and schedule and schedule.sha256 == experiment.schedule_sha256:
            codes, steady_ms = scheduled_setpoints(
                self.rig, now_ms, schedule.table, experiment.schedule_origin_ms
            )
        else:
            codes, steady_ms = holding_setpoints(self.rig, now_ms)
        self.hardware.request(codes, now_ms)
        self._setpoints_due_ms = small(uptime_ms + steady_ms)
        self._hardware_due_ms = 0

    def start(self, experiment_id: str, schedule_sha256: str, utc_ms: int) -> None:
        schedule = self.schedules.current
        if schedule is None or schedule.sha256 != schedule_sha256:
            raise Refusal("no_schedule", "the board does not hold that schedule; upload it first")
        experiment = new_experiment(experiment_id, schedule_sha256, self.rig, utc_ms)
        if utc_ms - experiment.schedule_origin_ms >= schedule.table.end_ms:
            raise Refusal(
                "schedule_over",
                "a schedule is joined at the present time of day, and this one is over by now",
            )
        self._set_clocks(utc_ms)
        self.upload.discard()
        self._drop_journal()
        self._save(experiment)  # if this fails, nothing has started
        self.readout.load()
        self._take_up(experiment, blocks.GAP_UNKNOWN)

    def stop(self, experiment: Experiment) -> None:
        self.backlog.save_all()
        experiment.running = False
        self._setpoints_due_ms = 0
        self._note_progress(experiment)
        self._save(experiment)

    def clear_trips(self) -> None:
        self.hardware.clear_trips()
        self._hardware_due_ms = 0

    def install_readout(self, name: str) -> None:
        """Rows change their layout, so the last experiment, whose samples are all stored, is forgotten."""
        self.readout.check(name)
        self.state.save(None)
        self._drop_journal()
        self.experiment = None
        self.readout.install(name)

    def take_time(self, utc_ms: int) -> None:
        """Only a board that has lost the time takes it: nobody steps a clock that is counting truly."""
        if self.time.is_lost:
            self._set_clocks(utc_ms)
            if self.experiment:
                self._go_on_at_true_time(self.experiment, blocks.CLOCK_FROM_HOST)

    def forget(self, experiment: Experiment, stored_seq: int) -> None:
        """The host has every sample below `stored_seq` on its disk."""
        if stored_seq > experiment.stored_seq:
            experiment.stored_seq = stored_seq
            self.backlog.forget(stored_seq)
            if not experiment.running:
                self._checkpoint()

    def shut_down(self) -> None:
        """Save everything, so that the next boot loses no sample that was taken."""
        if self.running:
            self.backlog.save_all()
        self._checkpoint(orderly=True)
        self.hardware.shut_down()
        self.close()

    def close(self) -> None:
        self.upload.close()
        self.schedules.close()
        if self.experiment:
            self.backlog.journal.close()

    def _drop_journal(self) -> None:
        if self.experiment:
            self.backlog.journal.close()
        delete_journal(self.storage)

    def _watch_battery_clock(self, experiment: Experiment) -> None:
        is_first = self.time.ticks.latest is None
        if not self.time.ticks.look():
            return
        # A battery clock that was silent at boot must not move the plant's dawn for good.
        if self.time.is_lost and (now_ms := self.time.by_battery_ms(experiment)):
            self.time.reckon_from(now_ms)
            self._go_on_at_true_time(experiment, blocks.CLOCK_FROM_BATTERY)
        elif is_first:
            self._checkpoint_due_ms = 0

    def _set_clocks(self, utc_ms: int) -> None:
        self.time.set(utc_ms)
        self._setpoints_due_ms = 0

    def _go_on_at_true_time(self, experiment: Experiment, clock: int) -> None:
        self._setpoints_due_ms = 0
        experiment.next_seq = self.backlog.next_seq
        experiment.regain_time(self.time.now_ms(), clock)
        self.backlog.go_on_with(self._next_block(experiment, blocks.GAP_RESET))
        self._checkpoint()

    def _take_up(self, experiment: Experiment, gap_cause: int) -> None:
        types, period_ms = self.field_types, experiment.period_ms
        self._row_format = blocks.row_format(types)
        self._row_values: list[int | None] = []  # reused, to spare the heap
        if self.card:
            self.card.take_up(experiment.id, len(types))
        journal = Journal(self.storage, types, period_ms, experiment.next_seq)
        first = self._next_block(experiment, gap_cause)
        self.backlog = Backlog(journal, self.card, len(types), period_ms, first)
        self.experiment = experiment
        self._setpoints_due_ms = 0

    def _next_block(self, experiment: Experiment, gap_cause: int) -> Block:
        seq, tick = experiment.next_seq, self.time.ticks.latest
        due_ms = experiment.due_ms(seq)
        board_time_ms = small(due_ms - self.time.boot_utc_ms)
        return Block(experiment.clock, self.state.boot, seq, board_time_ms, due_ms, tick, gap_cause)

    def _work_until(self, until_ms: int) -> bool:
        """Save and average samples in the time to spare. Returns whether there is more to do."""
        uptime_ms = self.uptime.now_ms()
        while self.backlog.work(uptime_ms):
            if (uptime_ms := self.uptime.now_ms()) >= until_ms:
                return True
        return False

    def _sample(self, lateness_ms: int) -> None:
        hardware, estimator, period_ms = self.hardware, self.readout.estimator, self.rig["sample_period_ms"]
        allowed_ms = min(max(period_ms, _LATENESS_BOUNDS_MS[0]), _LATENESS_BOUNDS_MS[1])
        if lateness_ms >= allowed_ms:
            count = (lateness_ms - allowed_ms) // period_ms + 1
            self.backlog.skip(count, blocks.GAP_LATE)
            if estimator:
                estimator.skip(count)
            return
        readings, values = hardware.sample(), self._row_values
        values[:] = readings
        if estimator:
            values += estimator.update(readings)
        values += hardware.outputs.requested
        values += hardware.outputs.applied
        values.append(hardware.trips)
        self.backlog.add(blocks.pack_row(self._row_format, values), self.time.ticks.latest)

    def _checkpoint(self, orderly: bool = False) -> None:
        if self.experiment:
            self._note_progress(self.experiment)
        try:
            self._save(self.experiment, orderly)
        except OSError:
            pass  # failing flash must not stop the schedule

    def _note_progress(self, experiment: Experiment) -> None:
        experiment.next_seq = self.backlog.next_seq
        experiment.storage_full = self.backlog.storage_full

    def _save(self, experiment: Experiment | None, orderly: bool = False) -> None:
        if experiment:
            self.time.checkpoint(experiment, orderly)
            self._checkpoint_due_ms = small(experiment.lease_ms - self.time.boot_utc_ms)
        self.state.save(experiment)
