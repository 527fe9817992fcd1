"""Mistakes in what is wired where. Each is given as `place: what is wrong`."""

from collections.abc import Iterator

from plantrc.rig.channels import AdcChannel, Ads1115Channel, SensorChannel
from plantrc.rig.chips import chip_facts
from plantrc.rig.model import Rig
from plantrc.rig.outputs import GpioOutput, LampOutput, PwmOutput

_PICO_PINS = {*range(23), 26, 27, 28}
# Not 12: a pull-up, as buses and cards have, sets the flash to 1.8 V, and the board would not start.
_ESP32_OUTPUT_PINS = {0, 2, 4, 5, *range(13, 20), 21, 22, 23, 25, 26, 27, 32, 33}
_ESP32_INPUT_PINS = {34, 35, 36, 39}
# Pulled up, toggled or read as a boot option while an ESP32 starts.
_ESP32_BOOT_PINS = {0, 2, 5, 14, 15}


def wiring_problems(rig: Rig) -> list[str]:
    return list(dict.fromkeys([*_buses(rig), *_pins(rig), *_pwm_slices(rig), *_chips(rig)]))


def _buses(rig: Rig) -> Iterator[str]:
    if len({bus.number for bus in rig.buses}) < len(rig.buses):
        yield f"buses.1.number: bus {rig.buses[1].number} is given twice"
    if rig.card and rig.card.spi == {"pico": 2, "esp32": 0}.get(rig.board):
        yield f"card.spi: the {rig.board} has no free SPI bus {rig.card.spi}"


def _pin_uses(rig: Rig) -> Iterator[tuple[str, int, str, int]]:
    """The place, the pin, what it is used as, and the number of its bus."""
    for index, bus in enumerate(rig.buses):
        yield from ((f"buses.{index}.{use}", getattr(bus, use), use, bus.number) for use in ("sda", "scl"))
    if card := rig.card:
        yield from (
            (f"card.{use}", getattr(card, use), use, card.spi) for use in ("sck", "mosi", "miso", "cs")
        )
    for place, contact in (("handover", rig.handover), ("pump", rig.pump)):
        if contact:
            yield f"{place}.pin", contact.pin, "an output", 0
    for name, output in rig.outputs.items():
        if isinstance(output, GpioOutput):
            yield from ((f"outputs.{name}.pins", pin, "an output", 0) for pin in output.pins)
        elif isinstance(output, PwmOutput):
            yield f"outputs.{name}.pin", output.pin, "an output", 0
    for name, channel in rig.channels.items():
        if isinstance(channel, AdcChannel):
            yield f"channels.{name}.pin", channel.pin, "an analogue input", 0


def _pico_pins(use: str, bus: int) -> set[int]:
    if use in ("sda", "scl"):
        return {pin for pin in _PICO_PINS if pin % 4 == 2 * bus + (use == "scl")}
    if use in ("miso", "sck", "mosi") and bus < 2:
        position = {"miso": 0, "sck": 2, "mosi": 3}[use]
        return {pin for pin in _PICO_PINS if pin % 4 == position and pin // 8 % 2 == bus}
    return {26, 27, 28} if use == "an analogue input" else _PICO_PINS


def _esp32_pins(use: str, bus: int) -> set[int]:
    return {
        "an analogue input": _ESP32_INPUT_PINS | {32, 33},
        "an output": _ESP32_OUTPUT_PINS - _ESP32_BOOT_PINS,
        "miso": _ESP32_OUTPUT_PINS | _ESP32_INPUT_PINS,
    }.get(use, _ESP32_OUTPUT_PINS)


def _pins(rig: Rig) -> Iterator[str]:
    pins_for = {"pico": _pico_pins, "esp32": _esp32_pins}.get(rig.board)
    taken: dict[int, str] = {}
    for place, pin, use, bus in _pin_uses(rig):
        if pin in taken:
            yield f"{place}: pin {pin} is used twice, here and for {taken[pin]}"
        elif pins_for and pin not in pins_for(use, bus):
            choices = ", ".join(map(str, sorted(pins_for(use, bus))))
            yield f"{place}: on the {rig.board}, pin {pin} can't be {use} here; choose from {choices}"
        taken.setdefault(pin, place)


def _pwm_slices(rig: Rig) -> Iterator[str]:
    """A Pico's pins share eight counters with two levels each."""
    pwms = [(name, output) for name, output in rig.outputs.items() if isinstance(output, PwmOutput)]
    for index, (name, output) in enumerate(pwms if rig.board == "pico" else []):
        for other_name, other in pwms[:index]:
            if abs(output.pin - other.pin) == 16:
                yield f"outputs.{name}.pin: on the pico it would carry the same PWM signal as {other_name}"
            elif output.pin // 2 % 8 == other.pin // 2 % 8 and output.frequency_hz != other.frequency_hz:
                yield f"outputs.{name}.frequency_hz: on the pico it must be the same as for {other_name}"


def _chip_uses(rig: Rig) -> Iterator[tuple[str, str, int, int, object]]:
    """The place, driver, bus, address and terminal."""
    for name, channel in rig.channels.items():
        if isinstance(channel, Ads1115Channel | SensorChannel):
            yield f"channels.{name}", channel.driver, channel.bus, channel.address, channel.input
    for name, output in rig.outputs.items():
        if isinstance(output, LampOutput):
            yield from ((f"outputs.{name}", output.driver, output.bus, *pin) for pin in output.terminals)
        elif not isinstance(output, GpioOutput | PwmOutput):
            yield f"outputs.{name}", output.driver, output.bus, output.address, output.output
    if rig.clock:
        yield "clock", rig.clock.driver, rig.clock.bus, rig.clock.address, None


def _chips(rig: Rig) -> Iterator[str]:
    frequencies_hz = {int(bus.number): bus.frequency_hz for bus in rig.buses}
    chips: dict[object, tuple[str, str]] = {}
    terminals: dict[object, str] = {}
    for place, driver, bus, address, terminal in _chip_uses(rig):
        facts = chip_facts(driver)
        assert facts
        first_place, first_driver = chips.setdefault((bus, address), (place, driver))
        if bus not in frequencies_hz:
            yield f"{place}: there is no bus {bus} under [[buses]]"
        elif driver != first_driver:
            yield f"{place}: address 0x{address:02X} is taken by the {first_driver} of {first_place}"
        elif (bus, address, terminal) in terminals:
            yield f"{place}: {terminals[bus, address, terminal]} is already wired to the same place"
        elif address not in facts.addresses:
            choices = ", ".join(f"0x{choice:02X}" for choice in facts.addresses)
            yield f"{place}: the {driver} can't have address 0x{address:02X}; it has {choices}"
        elif place == first_place and frequencies_hz[bus] > facts.max_bus_hz:
            yield f"{place}: the {driver} takes at most {facts.max_bus_hz} Hz, and bus {bus} is faster"
        terminals.setdefault((bus, address, terminal), place)
