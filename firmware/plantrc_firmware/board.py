"""The work that goes on with or without a host: play the schedule, sample, and save progress."""

import struct

from plantrc_firmware.backlog import Backlog
from plantrc_firmware.experiment import CHECKPOINT_INTERVAL_MS, Experiment, new_experiment
from plantrc_firmware.hardware import Hardware
from plantrc_firmware.journal import Journal
from plantrc_firmware.player import holding_setpoints, scheduled_setpoints
from plantrc_firmware.schedule_store import ScheduleStore
from plantrc_protocol.blocks import CLOCK_LOST, GAP_LATE, GAP_RESET, GAP_STORAGE_FULL, GAP_UNKNOWN, Block
from plantrc_protocol.messages import Refusal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.interfaces import Config, OpenBus
    from plantrc_firmware.storage import Storage

RIG_CONFIG_NAME = "rig.json"
RIG_SOURCE_NAME = "rig.toml"
_STATE_NAME = "state.json"
_STATE_VERSION = 1

# Outputs are rewritten at least this often, in case a chip was reset.
_OUTPUT_REFRESH_MS = 60_000
_OUTPUT_RETRY_MS = 1000
# A later sample is left out, rather than stamped with a time at which it was not taken.
_MAX_LATENESS_MS = 1000


class Board:
    def __init__(self, uptime: "Uptime", storage: "Storage", open_bus: "OpenBus") -> None:
        self.uptime = uptime
        self.storage = storage
        self.rig: Config = storage.read_json(RIG_CONFIG_NAME)
        self.hardware = Hardware(self.rig, open_bus, uptime.sleep_ms)
        self.schedules = ScheduleStore(storage, len(self.rig["outputs"]), self.rig["outputs_crc"])
        self._journal = Journal(storage, struct.calcsize(self.hardware.row_format))
        self.experiment: Experiment | None = None
        self.state_unreadable = False
        self.boot, experiment = self._load_state()
        battery_s = self.hardware.read_battery_clock_s()
        self.boot_utc_ms = (battery_s or 0) * 1000 - uptime.now_ms()
        if experiment:
            self._resume(experiment, battery_s)
        self._set_outputs(uptime.now_ms())
        self._checkpoint()

    @property
    def running(self) -> bool:
        return self.experiment is not None and self.experiment.running

    def step(self) -> int:
        """Do what is due, most urgent first. Returns the ms until something is due again."""
        uptime_ms = self.uptime.now_ms()
        if uptime_ms >= self._outputs_due_ms:
            self._set_outputs(uptime_ms)
        if self.running:
            if uptime_ms >= self.backlog.next_due_ms:
                self._sample(uptime_ms - self.backlog.next_due_ms)
            if uptime_ms >= self.backlog.save_due_ms:
                self.backlog.save()
        if self.experiment and uptime_ms >= self._checkpoint_due_ms:
            self._recover_lost_time(self.experiment)
            self._checkpoint()
        wake_ms = (
            min(self._outputs_due_ms, self._checkpoint_due_ms) if self.experiment else self._outputs_due_ms
        )
        if self.running:
            wake_ms = min(wake_ms, self.backlog.next_due_ms, self.backlog.save_due_ms)
        return max(wake_ms - self.uptime.now_ms(), 0)

    def start(self, experiment_id: str, schedule_sha256: str, utc_ms: int) -> None:
        schedule = self.schedules.current
        if schedule is None or schedule.sha256 != schedule_sha256:
            raise Refusal("no_schedule", "the board does not hold that schedule; upload it first")
        if not utc_ms and self.hardware.read_battery_clock_s() is None:
            raise Refusal("no_time", "the board does not know the time")
        uptime_ms = self.uptime.now_ms()
        now_ms = utc_ms or self.boot_utc_ms + uptime_ms
        experiment = new_experiment(experiment_id, schedule_sha256, self.rig, now_ms)
        if now_ms - experiment.schedule_origin_ms >= schedule.table.end_ms:
            raise Refusal(
                "schedule_over",
                "a schedule is joined at the present time of day, and this one is over by now",
            )
        self.boot_utc_ms = now_ms - uptime_ms
        if utc_ms:
            self.hardware.set_battery_clock(utc_ms // 1000)
        self._journal.clear()
        self._save_state(experiment)  # if this fails, nothing has started
        self._take_up(experiment, GAP_UNKNOWN)

    def stop(self, experiment: Experiment) -> None:
        self.backlog.save()
        experiment.running = False
        self._outputs_due_ms = 0
        self._save_state(self._up_to_date_experiment())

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
            self.backlog.save()
        self._checkpoint(orderly=True)
        self.schedules.close()

    def _resume(self, experiment: Experiment, battery_s: int | None) -> None:
        self.boot_utc_ms = experiment.resume(battery_s) - self.uptime.now_ms()
        self._take_up(experiment, GAP_STORAGE_FULL if experiment.storage_full else GAP_RESET)

    def _recover_lost_time(self, experiment: Experiment) -> None:
        """A battery clock that was silent at boot must not move the plant's dawn for good."""
        battery_s = self.hardware.read_battery_clock_s() if experiment.clock == CLOCK_LOST else None
        if experiment.time_by_battery_ms(battery_s) is not None:
            self.backlog.save()
            self._up_to_date_experiment()
            experiment.orderly = True
            self._resume(experiment, battery_s)

    def _take_up(self, experiment: Experiment, gap_cause: int) -> None:
        due_ms = experiment.due_ms(experiment.next_seq) - self.boot_utc_ms
        first = Block(experiment.clock, gap_cause, self.boot, experiment.next_seq, due_ms, 0, b"")
        self.backlog = Backlog(self._journal, experiment.period_ms, first)
        self.experiment = experiment
        self._outputs_due_ms = 0

    def _set_outputs(self, uptime_ms: int) -> None:
        now_ms = self.boot_utc_ms + uptime_ms
        experiment, schedule = self.experiment, self.schedules.current
        # The hash differs only if flash was damaged; the plant is then better off with the holding programme.
        if experiment and experiment.running and schedule and schedule.sha256 == experiment.schedule_sha256:
            codes, steady_ms = scheduled_setpoints(
                self.rig, now_ms, schedule.table, experiment.schedule_origin_ms
            )
        else:
            codes, steady_ms = holding_setpoints(self.rig, now_ms)
        self.hardware.outputs.apply(codes)
        refresh_ms = _OUTPUT_RETRY_MS if None in self.hardware.outputs.applied else _OUTPUT_REFRESH_MS
        self._outputs_due_ms = uptime_ms + min(steady_ms, refresh_ms)

    def _sample(self, lateness_ms: int) -> None:
        period_ms = self.rig["sample_period_ms"]
        allowed_ms = min(period_ms, _MAX_LATENESS_MS)
        if lateness_ms < allowed_ms:
            self.backlog.add(self.hardware.sample_row())
        else:
            self.backlog.skip((lateness_ms - allowed_ms) // period_ms + 1, GAP_LATE)

    def _load_state(self) -> tuple[int, Experiment | None]:
        """The number of this boot, and the last experiment."""
        try:
            if _STATE_NAME in self.storage.names():
                state = self.storage.read_json(_STATE_NAME)
                return state["boot"] + 1, state["experiment"] and Experiment(state["experiment"])
        except (OSError, ValueError, KeyError, TypeError):
            self.state_unreadable = True  # failing to boot would leave the plant with frozen outputs
        return 1, None

    def _checkpoint(self, orderly: bool = False) -> None:
        try:
            self._save_state(self._up_to_date_experiment(), orderly)
        except OSError:
            pass  # failing flash must not stop the schedule

    def _up_to_date_experiment(self) -> Experiment | None:
        if self.experiment:
            self.experiment.next_seq = self.backlog.next_seq
            self.experiment.storage_full = self.backlog.storage_full
        return self.experiment

    def _save_state(self, experiment: Experiment | None, orderly: bool = False) -> None:
        uptime_ms = self.uptime.now_ms()
        self._checkpoint_due_ms = uptime_ms + CHECKPOINT_INTERVAL_MS
        if experiment:
            experiment.checkpoint(self.boot_utc_ms + uptime_ms, self.hardware.read_battery_clock_s(), orderly)
        elif self.state_unreadable:
            return  # so that the fault is still reported after the next boot
        state = {
            "version": _STATE_VERSION,
            "boot": self.boot,
            "experiment": experiment and experiment.__dict__,
        }
        self.storage.write_json(_STATE_NAME, state)
        self.state_unreadable = False
