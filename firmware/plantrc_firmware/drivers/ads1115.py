"""ADS1115: four single-ended 16-bit inputs, converted one at a time."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.drivers import Wiring
    from plantrc_firmware.interfaces import Config, Readings

# Its faster mode has to be switched on in each transfer, which MicroPython does not do.
CHIP = {"addresses": (0x48, 0x49, 0x4A, 0x4B), "max_bus_hz": 400_000}

_RESULT_REGISTER = 0
_CONFIG_REGISTER = 1
_RANGES_MV = (6144, 4096, 2048, 1024, 512, 256)
_RATES_HZ = (8, 16, 32, 64, 128, 250, 475, 860)
# A conversion, with the 10 % by which the chip's oscillator may be slow. Sleeps are whole milliseconds, so
# at the two fastest rates the rest is spent asking the chip.
_WAITS_MS = (138, 69, 35, 18, 9, 5, 2, 0)
_MAX_POLLS = 48  # longer than the fastest conversion, even on the fastest bus
# Start, input against ground, single shot, no comparator. Continuous mode would return the previous input
# after a switch.
_SINGLE_SHOT = 0x8000 | 0x4000 | 0x0100 | 0x0003


class Driver:
    def __init__(self, wiring: "Wiring", config: "Config") -> None:
        self._bus = wiring.buses[config["bus"]]
        self._address: int = config["address"]
        self._word = bytearray(2)
        self._places: list[int] = []
        self._settings: list[bytes] = []
        self.waits_ms: list[int] = []
        for channel in config["channels"]:
            rate = _RATES_HZ.index(channel["rate_hz"])
            word = (
                _SINGLE_SHOT | channel["input"] << 12 | _RANGES_MV.index(channel["range_mv"]) << 9 | rate << 5
            )
            self._places.append(channel["place"])
            self._settings.append(word.to_bytes(2, "big"))
            self.waits_ms.append(_WAITS_MS[rate])

    def start(self, turn: int) -> None:
        self._bus.writeto_mem(self._address, _CONFIG_REGISTER, self._settings[turn])

    def collect(self, turn: int, readings: "Readings") -> None:
        bus, address, word = self._bus, self._address, self._word
        bus.readfrom_into(address, word)  # the chip still points at its config register
        polls_left = _MAX_POLLS
        while word[0] < 0x80 and polls_left:
            polls_left -= 1
            bus.readfrom_into(address, word)
        # Reads back as written only when idle and not reset since; otherwise the result is another input's.
        if word != self._settings[turn]:
            raise OSError("conversion not finished")
        bus.readfrom_mem_into(address, _RESULT_REGISTER, word)
        readings[self._places[turn]] = ((word[0] << 8 | word[1]) ^ 0x8000) - 0x8000
