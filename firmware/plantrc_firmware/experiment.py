"""An experiment's identity and progress, and how it finds its place again after a restart.

Times here are the board's reckoning of UTC: what it was told at the start, plus what it has counted.
"""

from plantrc_protocol.blocks import CLOCK_FROM_BATTERY, CLOCK_FROM_START, CLOCK_LOST
from plantrc_protocol.daylight import DAY_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.interfaces import Config

CHECKPOINT_INTERVAL_MS = 600_000
# Two readings of a clock with whole seconds differ from the truth by up to one. The rest is for drift,
# and for a checkpoint that came late.
_DOUBT_MS = 1500


class Experiment:
    def __init__(self, saved: "Config") -> None:
        self.id: str = saved["id"]
        self.schedule_sha256: str = saved["schedule_sha256"]
        self.period_ms: int = saved["period_ms"]
        self.schedule_origin_ms: int = saved["schedule_origin_ms"]
        self.started_ms: int = saved["started_ms"]
        self.running: bool = saved.get("running", True)
        self.clock: int = saved.get("clock", CLOCK_FROM_START)
        self.stored_seq: int = saved.get("stored_seq", 0)
        # At the last checkpoint; `orderly` means that nothing was sampled after it.
        self.next_seq: int = saved.get("next_seq", 0)
        self.checkpoint_ms: int = saved.get("checkpoint_ms", 0)
        self.orderly: bool = saved.get("orderly", False)
        self.storage_full: bool = saved.get("storage_full", False)
        # The battery clock's last reading at a time that was known.
        self.battery_s: int | None = saved.get("battery_s")
        self.battery_read_ms: int = saved.get("battery_read_ms", 0)

    def due_ms(self, seq: int) -> int:
        return self.started_ms + seq * self.period_ms

    def checkpoint(self, now_ms: int, battery_s: int | None, orderly: bool) -> None:
        self.checkpoint_ms = now_ms
        self.orderly = orderly
        if battery_s is not None and self.clock != CLOCK_LOST:
            self.battery_s = battery_s
            self.battery_read_ms = now_ms

    def time_by_battery_ms(self, battery_s: int | None) -> int | None:
        if battery_s is None or self.battery_s is None or battery_s < self.battery_s:
            return None
        return self.battery_read_ms + (battery_s - self.battery_s) * 1000

    def resume(self, battery_s: int | None) -> int:
        """Work out the time now, and move `next_seq` past any that may have been used before the restart."""
        sampled_until_ms = self.checkpoint_ms + (0 if self.orderly else CHECKPOINT_INTERVAL_MS)
        now_ms = self.time_by_battery_ms(battery_s)
        if now_ms is None:
            self.clock = CLOCK_LOST
            now_ms = sampled_until_ms
        else:
            if self.clock == CLOCK_LOST or battery_s != self.battery_s or not self.orderly:
                self.clock = CLOCK_FROM_BATTERY
            if self.battery_read_ms == self.checkpoint_ms:
                sampled_until_ms = min(sampled_until_ms, now_ms)
        if self.running and not self.orderly:
            unused_seq = (sampled_until_ms + _DOUBT_MS - self.started_ms) // self.period_ms + 1
            self.next_seq = max(self.next_seq, unused_seq)
        return now_ms


def new_experiment(experiment_id: str, schedule_sha256: str, rig: "Config", now_ms: int) -> Experiment:
    period_ms = rig["sample_period_ms"]
    return Experiment(
        {
            "id": experiment_id,
            "schedule_sha256": schedule_sha256,
            "period_ms": period_ms,
            # The last local midnight: the plant's dawn does not depend on when somebody pressed start.
            "schedule_origin_ms": now_ms - (now_ms + rig["utc_offset_ms"]) % DAY_MS,
            # A round time, so that rows line up with other loggers'.
            "started_ms": now_ms + -now_ms % period_ms,
        }
    )
