"""An experiment's identity and progress, and how it finds its place again after a restart.

Times here are the board's reckoning of UTC: what it was told at the start, plus what it has counted.
"""

from plantrc_protocol.blocks import CLOCK_FROM_BATTERY, CLOCK_FROM_START, CLOCK_LOST
from plantrc_protocol.daylight import DAY_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.interfaces import Config

# A board that has lost the time resumes where its next checkpoint was due, so without a battery clock
# they are frequent.
_CHECKPOINT_INTERVAL_MS = 600_000
_CHECKPOINT_INTERVAL_WITHOUT_BATTERY_MS = 50_000
# For drift since the battery clock's last tick, and for a checkpoint that came late.
_DOUBT_MS = 500
_STARTING_MS = 500  # to save the new experiment and find the card, which a fast rig has no slack for


class Experiment:
    def __init__(self, saved: "Config") -> None:
        self.id: str = saved["id"]
        self.schedule_sha256: str = saved["schedule_sha256"]
        self.period_ms: int = saved["period_ms"]
        self.schedule_origin_ms: int = saved["schedule_origin_ms"]
        self.started_ms: int = saved["started_ms"]
        self.running: bool = saved.get("running", True)
        # Made up from the journal, since the board's state was lost.
        self.salvaged: bool = saved.get("salvaged", False)
        self.clock: int = saved.get("clock", CLOCK_FROM_START)
        self.stored_seq: int = saved.get("stored_seq", 0)
        # Seqs that were set aside in a restart beyond what the outage turned out to need.
        self.spare_seqs: int = saved.get("spare_seqs", 0)
        # At the last checkpoint. Nothing is sampled after `lease_ms` before there is another.
        self.next_seq: int = saved.get("next_seq", 0)
        self.checkpoint_ms: int = saved.get("checkpoint_ms", 0)
        self.lease_ms: int = saved.get("lease_ms", 0)
        self.storage_full: bool = saved.get("storage_full", False)
        # A second of the battery clock, and when it began.
        self.tick_s: int | None = saved.get("tick_s")
        self.tick_ms: int = saved.get("tick_ms", 0)

    @property
    def orderly(self) -> bool:
        """Whether the board shut down, and sampled nothing after its last checkpoint."""
        return self.lease_ms == self.checkpoint_ms

    def due_ms(self, seq: int) -> int:
        return self.started_ms + (seq - self.spare_seqs) * self.period_ms

    def checkpoint(self, now_ms: int, has_battery: bool, orderly: bool) -> None:
        interval_ms = _CHECKPOINT_INTERVAL_MS if has_battery else _CHECKPOINT_INTERVAL_WITHOUT_BATTERY_MS
        self.checkpoint_ms = now_ms
        self.lease_ms = now_ms + (0 if orderly else interval_ms)

    def time_of_second_ms(self, battery_s: int | None) -> int | None:
        """When that second of the battery clock began; None if the clock can't be believed."""
        if battery_s is None or self.tick_s is None or battery_s < self.tick_s:
            return None
        return self.tick_ms + (battery_s - self.tick_s) * 1000

    def resume(self, now_ms: int | None) -> int:
        """Move `next_seq` past any that may have been used before a restart. Returns the time to go on at.

        `now_ms` is the time by the battery clock, if that is known.
        """
        # A reckoning that was lost may have run ahead of the battery clock's.
        known = now_ms is not None and self.clock != CLOCK_LOST
        sampled_until_ms = min(self.lease_ms, now_ms) if now_ms and known else self.lease_ms
        if self.running and not self.orderly:
            self.next_seq = max(self.next_seq, self._first_seq_from(sampled_until_ms + _DOUBT_MS))
        if now_ms is None:
            self.clock = CLOCK_LOST
            return self.lease_ms
        if known:
            self.clock = CLOCK_FROM_BATTERY
            self._skip_to(now_ms)
        else:
            self.regain_time(now_ms, CLOCK_FROM_BATTERY)
        return now_ms

    def regain_time(self, now_ms: int, clock: int) -> None:
        """Sampling goes on at once, whether the reckoning was behind or ahead."""
        self.clock = clock
        self.spare_seqs += max(self.next_seq - self._first_seq_from(now_ms), 0)
        self._skip_to(now_ms)

    def _skip_to(self, now_ms: int) -> None:
        if self.running:
            self.next_seq = max(self.next_seq, self._first_seq_from(now_ms))

    def _first_seq_from(self, time_ms: int) -> int:
        return self.spare_seqs - (self.started_ms - time_ms) // self.period_ms


def new_experiment(experiment_id: str, schedule_sha256: str, rig: "Config", now_ms: int) -> Experiment:
    period_ms = rig["sample_period_ms"]
    earliest_ms = now_ms + (_STARTING_MS if period_ms < 1000 else 0)
    return Experiment(
        {
            "id": experiment_id,
            "schedule_sha256": schedule_sha256,
            "period_ms": period_ms,
            # The last local midnight: the plant's dawn does not depend on when somebody pressed start.
            "schedule_origin_ms": now_ms - (now_ms + rig["utc_offset_ms"]) % DAY_MS,
            # A round time, so that rows line up with other loggers'.
            "started_ms": earliest_ms + -earliest_ms % period_ms,
        }
    )
