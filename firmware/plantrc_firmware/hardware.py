"""The rig's chips behind their drivers, with what keeps the plant safe, and what of that outlasts a reset."""

from plantrc_firmware.drivers import Wiring
from plantrc_firmware.outputs import Outputs
from plantrc_firmware.sampler import Sampler
from plantrc_firmware.trips import Trips

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.interfaces import BatteryClock, Config, Readings
    from plantrc_firmware.storage import Storage

STATE_NAME = "safety.json"
_STATE_VERSION = 1
_NO_STATE: "Config" = {"clock_s": None, "trips": [], "outputs": None, "pump": None}

_CLOCK_TRIES = 3
_OUTPUT_TICK_MS = 1000
# At shorter sample periods, only one output is rewritten between two samples.
_ROOMY_PERIOD_MS = 100
# Saves that can wait come this far apart on average, and a few may come together.
_SAVE_INTERVAL_MS = 300_000
_SAVES_IN_A_BURST = 6
# The age of the last save tells a reset from an outage, after which the chamber is on its own programme.
# Without a battery clock, it bounds what a reset forgets of the time since the last dose.
_HEARTBEAT_MS = 900_000
_LONG_OUTAGE_MS = _HEARTBEAT_MS + 300_000


class Hardware:
    def __init__(self, rig: "Config", machine: "Any", uptime: "Uptime", storage: "Storage") -> None:
        self._rig = rig
        self._uptime = uptime
        self._storage = storage
        self._wiring = wiring = Wiring(rig["buses"], machine, uptime)
        self._clock: BatteryClock | None = rig["clock"] and wiring.load(rig["clock"])
        self.outputs = Outputs(wiring, rig)
        try:
            saved = storage.read_json(STATE_NAME)
            self._restore(saved if saved["version"] == _STATE_VERSION else _NO_STATE)
        except (OSError, ValueError, LookupError, TypeError):
            self._restore(_NO_STATE)
        self._sampler = Sampler(wiring, rig, self._trips.places)
        self._pump_places: list[int] = rig["pump_places"]
        self.readings: Readings = [None] * len(rig["channels"])
        # For the trips: the latest counts since they last looked.
        self._seen: dict[int, int | None] = {place: None for place in self._trips.places}  # noqa: C420
        self._has_sampled = False
        self._left_to_refresh = 0
        self._due_ms = 0
        self._look_due_ms: int | None = None
        self._saves_spent_until_ms = 0

    def request(self, codes: list[int], utc_ms: int) -> None:
        """What the schedule or the holding programme wants from now on."""
        self.outputs.request(codes)
        if not self.outputs.settled:
            self._due_ms = min(self._due_ms, self._uptime.now_ms() + _until_next(_OUTPUT_TICK_MS, utc_ms))

    def step(self, utc_ms: int) -> int:
        """Called at every turn of the loop. Returns the ms until it must be called again."""
        now_ms = self._uptime.now_ms()
        if now_ms >= self._due_ms:
            self._due_ms = self._work(now_ms, utc_ms)
        return max(self._due_ms - now_ms, 0)

    def sample(self) -> "Readings":
        self.readings = readings = self._sampler.read()
        for place in self._trips.places:
            if readings[place] is not None:
                self._seen[place] = readings[place]
        self._has_sampled = True
        if self._pump:
            has_run = self._pump.take_has_run()
            for place in self._pump_places:
                readings[place] = has_run
        return readings

    def clear_trips(self) -> None:
        """One whose cause is still there comes back after its usual wait."""
        if self.trips:
            self._trips.clear()
            self._follow_trips()
            self._save()
            self._due_ms = 0

    def shut_down(self, to_safe: bool = False) -> None:
        """Before a restart; or `to_safe`, before a stop of unknown length, as expanders keep their lamps."""
        if self._pump:
            self._pump.stop()
        if to_safe:
            self.outputs.set_tripped(True)
        self.outputs.hand_back()
        self._save()

    def read_battery_clock_s(self) -> int | None:
        for _ in range(_CLOCK_TRIES):
            try:
                return self._clock.read_utc_s() if self._clock else None
            except OSError:
                self._wiring.recover(self._rig["clock"]["bus"])
        return None

    def set_battery_clock(self, utc_s: int) -> None:
        if not self._clock:
            return
        if self._pump:
            self._save(with_clock=False)  # after a cut just now, the step must not pass for an outage
        try:
            self._clock.write_utc_s(utc_s)
        except OSError:
            pass  # an experiment can run without it, and the board's status shows that it is gone
        self._save()

    def _restore(self, saved: "Config") -> None:
        self._saved = saved
        now_s, then_s = self.read_battery_clock_s(), saved["clock_s"]
        elapsed_ms = None if now_s is None or then_s is None or now_s < then_s else (now_s - then_s) * 1000
        self._trips = Trips(self._rig["trips"], saved["trips"])
        self.trips = self._trips.mask  # a bit for each of the rig's trips that is active
        self._saved_ms = -(elapsed_ms or 0)
        outputs = saved["outputs"] if (elapsed_ms or 0) < _LONG_OUTAGE_MS else None
        self.outputs.restore(outputs, elapsed_ms, bool(self.trips))
        self._pump = None
        if self._rig["pump"]:
            from plantrc_firmware.pump import Pump  # most rigs have none, and the heap is small

            self._pump = Pump(self._wiring, self._rig, saved["pump"], elapsed_ms or 0)

    def _work(self, now_ms: int, utc_ms: int) -> int:
        """Work falls on round times, so that it follows a sample rather than getting in the way of one."""
        period_ms = self._rig["sample_period_ms"]
        if self._left_to_refresh:
            self.outputs.refresh_one(len(self.outputs.applied) - self._left_to_refresh)
            self._left_to_refresh -= 1
        if self._look_due_ms is None or now_ms >= self._look_due_ms:
            if self._look_due_ms is not None:
                self._look(now_ms)
                if period_ms >= _ROOMY_PERIOD_MS:
                    self.outputs.refresh()
                elif not self._left_to_refresh:
                    self._left_to_refresh = len(self.outputs.applied)
            # Not at boot: a board that hangs or crashes while it starts must leave the chamber alone.
            self.outputs.take_over()
            self._look_due_ms = now_ms + _until_next(self._trips.interval_ms, utc_ms)
        due_ms = self._sampler.wake(now_ms, self._look_due_ms)
        if self._left_to_refresh:
            due_ms = min(due_ms, now_ms + _until_next(period_ms, utc_ms))
        if not self.outputs.settled:
            self.outputs.advance()
        if not self.outputs.settled:
            due_ms = min(due_ms, now_ms + _until_next(_OUTPUT_TICK_MS, utc_ms))
        if self._pump:
            due_ms = self._pump.step(utc_ms, bool(self.trips & self._trips.pump_mask), self._save, due_ms)
        may_save = self._saves_spent_until_ms - now_ms < (_SAVES_IN_A_BURST - 1) * _SAVE_INTERVAL_MS
        if may_save and self._is_worth_saving(now_ms):
            self._saves_spent_until_ms = max(self._saves_spent_until_ms, now_ms) + _SAVE_INTERVAL_MS
            self._save()
        return due_ms

    def _look(self, now_ms: int) -> None:
        seen = self._seen
        if not self._has_sampled:
            readings = self._sampler.read_watched()
            for place in self._trips.places:
                seen[place] = readings[place]
        self._trips.look(seen, now_ms)
        for place in self._trips.places:
            seen[place] = None
        self._has_sampled = False
        if self._trips.mask != self.trips:
            self._follow_trips()
            if self.trips & ~self._trips.mask_of(self._saved["trips"]):
                self._save()

    def _follow_trips(self) -> None:
        self.trips = self._trips.mask
        self.outputs.set_tripped(bool(self.trips))

    def _is_worth_saving(self, now_ms: int) -> bool:
        return (
            self.outputs.is_worth_saving(self._saved["outputs"])
            or self._trips.mask_of(self._saved["trips"]) != self.trips
            or now_ms - self._saved_ms >= _HEARTBEAT_MS
        )

    def _save(self, with_clock: bool = True) -> bool:
        state = {
            "version": _STATE_VERSION,
            "clock_s": self.read_battery_clock_s() if with_clock else None,
            "trips": self._trips.active_names(),
            "outputs": self.outputs.to_save(),
            "pump": self._pump and self._pump.to_save(),
        }
        try:
            self._storage.write_json(STATE_NAME, state)
        except OSError:
            return False  # failing flash must not stop the schedule
        self._saved, self._saved_ms = state, self._uptime.now_ms()
        return True


def _until_next(interval_ms: int, utc_ms: int) -> int:
    return interval_ms - utc_ms % interval_ms
