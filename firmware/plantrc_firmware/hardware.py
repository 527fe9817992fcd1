"""The rig's chips behind their drivers."""

from plantrc_firmware.drivers import load_driver
from plantrc_firmware.outputs import Outputs
from plantrc_firmware.sampler import Sampler
from plantrc_protocol.blocks import pack_row, row_format

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from plantrc_firmware.interfaces import BatteryClock, Config, OpenBus, Readings

_CLOCK_TRIES = 3


class Hardware:
    def __init__(self, rig: "Config", open_bus: "OpenBus", sleep_ms: "Callable[[int], None]") -> None:
        buses = {}
        for bus in rig["buses"]:
            buses[bus["number"]] = open_bus(bus["number"], bus["sda"], bus["scl"], bus["frequency_hz"])
        actuators = [load_driver(output, buses) for output in rig["outputs"]]
        self.outputs = Outputs(actuators, [output["limits"] for output in rig["outputs"]])
        sensors = [load_driver(sensor, buses) for sensor in rig["sensors"]]
        self._sampler = Sampler(sensors, len(rig["channels"]), sleep_ms)
        self._clock: BatteryClock | None = rig["clock"] and load_driver(rig["clock"], buses)
        self.readings: Readings = [None] * len(rig["channels"])
        # A row holds every channel, then the requested code of every output, then the applied codes.
        self.field_types = "".join([channel["type"] for channel in rig["channels"]]) + "HH" * len(actuators)
        self.row_format = row_format(self.field_types)

    def sample_row(self) -> bytes:
        self.readings = self._sampler.read()
        return pack_row(self.row_format, self.readings + self.outputs.requested + self.outputs.applied)

    def read_battery_clock_s(self) -> int | None:
        for _ in range(_CLOCK_TRIES):
            try:
                return self._clock.read_utc_s() if self._clock else None
            except OSError:
                pass
        return None

    def set_battery_clock(self, utc_s: int) -> None:
        try:
            if self._clock:
                self._clock.write_utc_s(utc_s)
        except OSError:
            pass  # an experiment can run without it, and the board's status shows that it is gone
