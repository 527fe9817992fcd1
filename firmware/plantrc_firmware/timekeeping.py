"""The board's reckoning of UTC: counted by its crystal, and carried over a restart by the battery clock."""

from plantrc_protocol.blocks import CLOCK_LOST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.experiment import Experiment
    from plantrc_firmware.hardware import Hardware

_INTERVAL_MS = 600_000
_POLL_MS = 4
_LEAD_MS = 80  # more than a poor crystal drifts in an interval
# Sampling may keep the board from looking. A second that began within a longer blind spell is let go.
_MAX_BLIND_MS = 60
_PATIENCE_MS = 3000


class Timekeeper:
    """`boot_utc_ms` is what the board takes UTC to have been at board time 0."""

    def __init__(self, hardware: "Hardware", uptime: "Uptime") -> None:
        self.boot_utc_ms = 0
        self.is_lost = True
        self.ticks = BatteryTicks(hardware.read_battery_clock_s, uptime)
        self._hardware = hardware
        self._uptime = uptime

    def now_ms(self) -> int:
        return self.boot_utc_ms + self._uptime.now_ms()

    def reckon_from(self, utc_ms: int, is_lost: bool = False) -> None:
        self.boot_utc_ms = utc_ms - self._uptime.now_ms()
        self.is_lost = is_lost

    def estimate(self, experiment: "Experiment | None") -> None:
        """At once after a boot, by the battery clock's whole seconds."""
        battery_s = self._hardware.read_battery_clock_s()
        if experiment is None:
            self.reckon_from((battery_s or 0) * 1000, battery_s is None)
        elif (second_ms := experiment.time_of_second_ms(battery_s)) is None:
            self.reckon_from(experiment.lease_ms, True)
        else:
            self.reckon_from(second_ms + 500)

    def resume(self, experiment: "Experiment") -> None:
        """After `estimate`, to a few milliseconds, which takes up to a second."""
        if not self.is_lost:
            self.ticks.wait_for_one()
        now_ms = experiment.resume(self.by_battery_ms(experiment))
        self.reckon_from(now_ms, experiment.clock == CLOCK_LOST)

    def by_battery_ms(self, experiment: "Experiment") -> int | None:
        second, board_time_ms = self.ticks.latest or (None, 0)
        second_ms = experiment.time_of_second_ms(second)
        return None if second_ms is None else second_ms + self._uptime.now_ms() - board_time_ms

    def set(self, utc_ms: int) -> None:
        """Also sets the battery clock."""
        self.reckon_from(utc_ms)
        if self._hardware.read_battery_clock_s() != utc_ms // 1000:
            self._hardware.set_battery_clock(utc_ms // 1000)
        self.ticks.forget()

    def checkpoint(self, experiment: "Experiment", orderly: bool) -> None:
        """Note in the experiment what the next boot needs to find the time."""
        now_ms = self.now_ms()
        battery_s = self._hardware.read_battery_clock_s()
        if self.ticks.latest and not self.is_lost:
            experiment.tick_s = self.ticks.latest[0]
            experiment.tick_ms = self.boot_utc_ms + self.ticks.latest[1]
        elif battery_s is not None and not self.is_lost:
            experiment.tick_s, experiment.tick_ms = battery_s, now_ms - now_ms % 1000
        experiment.checkpoint(now_ms, battery_s is not None and not self.is_lost, orderly)


class BatteryTicks:
    """The battery clock shows whole seconds, so the board watches for one to begin.

    `latest` is such a second, and the board time at which it began.
    """

    def __init__(self, read_s: "Callable[[], int | None]", uptime: "Uptime") -> None:
        self.latest: tuple[int, int] | None = None
        self.due_ms = 0
        self._read_s = read_s
        self._uptime = uptime
        self._seen: tuple[int, int] | None = None
        self._give_up_ms = 0

    def set(self, second: int, board_time_ms: int) -> None:
        # The second tick comes sooner: until then the host knows nothing of the crystal's rate.
        self.due_ms = board_time_ms + (_INTERVAL_MS if self.latest else _INTERVAL_MS // 2) - _LEAD_MS
        self.latest = (second, board_time_ms)
        self._seen = None

    def forget(self) -> None:
        """After the clock may have been set."""
        self.latest, self._seen, self.due_ms = None, None, 0

    def wants_a_look(self, now_ms: int) -> bool:
        """While a second is awaited, any chance will do: a sample may be about to block the view."""
        return now_ms > self._seen[1] if self._seen else now_ms >= self.due_ms

    def look(self) -> bool:
        """Returns whether `latest` is new."""
        now_ms = self._uptime.now_ms()
        second = self._read_s()
        if self._seen is None:
            self._give_up_ms = now_ms + _PATIENCE_MS
        if second is None or now_ms > self._give_up_ms:
            self._seen, self.due_ms = None, now_ms + _INTERVAL_MS
            return False
        seen_s, seen_ms = self._seen or (second, now_ms)
        if second == seen_s + 1 and now_ms - seen_ms <= _MAX_BLIND_MS:
            self.set(second, (seen_ms + now_ms + 1) // 2 if now_ms - seen_ms > _POLL_MS else now_ms)
            return True
        self._seen, self.due_ms = (second, now_ms), now_ms + _POLL_MS
        return False

    def wait_for_one(self) -> None:
        """Takes up to a second, if the clock works."""
        while not self.look() and self._seen:
            self._uptime.sleep_ms(1)
