"""Reads every channel once, with all chips converting at the same time."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from plantrc_firmware.interfaces import Readings, Sensor


class Sampler:
    def __init__(
        self, sensors: "list[Sensor]", channel_count: int, sleep_ms: "Callable[[int], None]"
    ) -> None:
        self._channel_count = channel_count
        self._sleep_ms = sleep_ms
        self._rounds = []
        for turn in range(max([sensor.rounds for sensor in sensors])):
            taking_part = [sensor for sensor in sensors if turn < sensor.rounds]
            self._rounds.append((turn, taking_part, max([sensor.conversion_ms for sensor in taking_part])))

    def read(self) -> "Readings":
        """Raw counts. A chip that fails gives None, never an old value, and is tried again next time."""
        readings: Readings = [None] * self._channel_count
        for turn, sensors, conversion_ms in self._rounds:
            started = []
            for sensor in sensors:
                try:
                    sensor.start(turn)
                    started.append(sensor)
                except OSError:
                    pass
            self._sleep_ms(conversion_ms)
            for sensor in started:
                try:
                    sensor.collect(turn, readings)
                except OSError:
                    pass
        return readings
