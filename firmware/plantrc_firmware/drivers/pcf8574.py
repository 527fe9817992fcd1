"""PCF8574 expanders that each switch eight lamps. The code is the number of lamps that are on."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from plantrc_firmware.interfaces import Bus, Config


class Driver:
    def __init__(self, bus: "Bus", config: "Config") -> None:
        self._bus = bus
        self._addresses: list[int] = config["addresses"]

    def write(self, code: int) -> None:
        failure = None
        for index, address in enumerate(self._addresses):
            lamps_on = min(max(code - 8 * index, 0), 8)
            try:
                # Low is on: the pins can only sink current, and they are high at power-up.
                self._bus.writeto(address, bytes((0xFF << lamps_on & 0xFF,)))
            except OSError as error:
                failure = error  # the other expanders must still go dark at dusk
        if failure:
            raise failure
