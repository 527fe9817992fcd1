"""One module per chip, named as in the rig file, each with a class `Driver(wiring, config)`.

The driver of an I2C chip also has a `CHIP` table of plain values, from which the host checks rigs.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.interfaces import Bus, Config

# A stuck bus costs this much a transfer; the longest transfer has about 100 bits.
_TIMEOUT_BITS = 200
# An ESP32 rounds the timeout down to its ticks of 10 ms, the first of which may be nearly over.
_TIMEOUT_MARGIN_US = 30_000 if sys.platform == "esp32" else 1000
_RECOVERY_INTERVAL_MS = 5000
_BITS_IN_A_BYTE_AND_ITS_ANSWER = 9


class Wiring:
    """What drivers reach their chips through."""

    def __init__(self, buses: "list[Config]", machine: "Any", uptime: "Uptime") -> None:
        self.machine = machine
        self.uptime = uptime
        # By bus and address: the pins of expanders, which several outputs may share.
        self.latches: dict[tuple[int, int], bytearray] = {}
        self._configs = {bus["number"]: bus for bus in buses}
        self._recovery_due_ms = {bus["number"]: 0 for bus in buses}
        self.buses = {bus["number"]: self._open(bus) for bus in buses}

    def load(self, config: "Config") -> "Any":
        """Imports on demand, so that chips which a rig lacks cost no memory."""
        module = __import__("plantrc_firmware.drivers." + config["driver"], None, None, ["Driver"])
        return module.Driver(self, config)

    def output_pin(self, number: int, level: int) -> "Any":
        return self.machine.Pin(number, self.machine.Pin.OUT, value=level)

    def recover(self, number: int | None) -> None:
        """After a failure on that bus. Drivers keep their bus: MicroPython has one object for each."""
        now_ms = self.uptime.now_ms()
        if number is not None and now_ms >= self._recovery_due_ms[number]:
            self._recovery_due_ms[number] = now_ms + _RECOVERY_INTERVAL_MS
            self._open(self._configs[number])

    def _open(self, config: "Config") -> "Bus":
        pin, frequency_hz = self.machine.Pin, config["frequency_hz"]
        sda = pin(config["sda"], pin.OPEN_DRAIN, pin.PULL_UP, value=1)
        scl = pin(config["scl"], pin.OPEN_DRAIN, pin.PULL_UP, value=1)
        if not sda():
            # A chip that was cut off in the middle of a byte holds the line until it is clocked to the end.
            for _ in range(_BITS_IN_A_BYTE_AND_ITS_ANSWER):
                if not sda():
                    scl(0)
                    scl(1)
            sda(0)
            sda(1)  # a start and a stop, which every chip takes as the end of a transfer
        timeout_us = _TIMEOUT_BITS * 1_000_000 // frequency_hz + _TIMEOUT_MARGIN_US
        bus: Bus = self.machine.I2C(config["number"], sda=sda, scl=scl, freq=frequency_hz, timeout=timeout_us)
        return bus
