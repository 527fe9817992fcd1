"""A rig's chips on their buses, connected to the simulated world, on a simulated clock.

The bench is built as the rig describes it, so the rig's calibrations are exact.
"""

import math
from bisect import bisect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from itertools import cycle, product

from plantrc.errors import PlantrcError
from plantrc.rig.calibration import Points
from plantrc.rig.channels import AdcChannel, Ads1115Channel, SensorChannel
from plantrc.rig.loading import parse_rig, reference_rig_text
from plantrc.rig.model import Rig
from plantrc.rig.outputs import GpioOutput, LampOutput, Output, PwmOutput
from plantrc.rig.protection import Contact
from plantrc.sim import chips
from plantrc.sim.chips.microcontroller import Machine
from plantrc.sim.chips.sensors import Signal
from plantrc.sim.physics.air import CO2_UMOL_MOL
from plantrc.sim.physics.chamber import LAMPS, OWN_PROGRAMME, PAR_PER_LAMP_UMOL_M2_S
from plantrc.sim.physics.plant import FREE_LEAVES
from plantrc.sim.physics.world import World
from plantrc.sim.sd_card import SdCardModel
from plantrc_firmware.clock import TICKS_MASK

# The tick counter starts just short of its wrap, so that every simulated run crosses one.
_FIRST_TICKS_MS = TICKS_MASK - 30_000
_SIGNALS_BY_UNIT = {"°C": "air_temperature", "%": "humidity", "µmol/m²/s": "par"}


def with_gas_exchange(rig_text: str) -> str:
    """The rig with the virtual instrument on two free ADS1115 inputs; as it is if there is no room."""
    template = files(__package__).joinpath("gas_exchange.toml").read_text(encoding="utf-8")
    for bus, address in product((1, 0), range(0x48, 0x4C)):
        text = rig_text + template.format(bus=bus, address=address)
        with suppress(PlantrcError):
            parse_rig(text, "the rig")
            return text
    return rig_text


@cache
def _virtual_reference_rig() -> Rig:
    return parse_rig(with_gas_exchange(reference_rig_text()), "the virtual rig")


class Bench:
    def __init__(
        self, world: World, utc_ms: int, card: SdCardModel, crystal_ppm: float = 0, rig: Rig | None = None
    ) -> None:
        self.world = world
        self.card = card
        self.crystal_ppm = crystal_ppm
        self.rig = rig = rig or _virtual_reference_rig()
        self.utc_ms = utc_ms
        self.buses = [chips.I2cBus({}, self.sleep_ms) for _ in range(2)]
        self.machine = Machine(self.buses, card)
        self._powered_ms = utc_ms
        self._dead_chips: dict[tuple[int, int], chips.Chip] = {}
        self._overheating_k = 0.0
        self._ignores_setpoints = False
        self._readers = {name: self._wire_output(output) for name, output in rig.outputs.items()}
        self._wire_channels()
        for bus in rig.buses:
            self.machine.data_lines[bus.sda] = self.machine.clock_lines[bus.scl] = self.buses[bus.number]
        if rig.clock:
            self.buses[rig.clock.bus].chips[rig.clock.address] = chips.Ds3231(self._now_ms)
        if rig.card:
            self.machine.listeners[rig.card.cs] = card.select
        if rig.handover:
            self.machine.listeners[rig.handover.pin] = self._command_chamber

    def ticks_ms(self) -> int:
        elapsed_ms = self.utc_ms - self._powered_ms
        return (_FIRST_TICKS_MS + elapsed_ms + int(elapsed_ms * self.crystal_ppm / 1e6)) & TICKS_MASK

    def sleep_ms(self, duration_ms: int) -> None:
        self.utc_ms += duration_ms
        self.world.advance(duration_ms / 1000)

    def output_values(self) -> dict[str, float]:
        """What the chips and pins are putting out, in each output's unit."""
        return {name: read() for name, read in self._readers.items()}

    def is_closed(self, contact: Contact) -> bool:
        return self.machine.levels.get(contact.pin) == (not contact.active_low)

    def kill_chip(self, bus: int, address: int) -> None:
        self._dead_chips[bus, address] = self.buses[bus].chips.pop(address)

    def revive_chip(self, bus: int, address: int) -> None:
        self.buses[bus].chips[address] = self._dead_chips.pop((bus, address))

    def jam_bus(self, bus: int, *, for_good: bool = False) -> None:
        """A chip holds the data line low: until it is clocked free, or `for_good`, like a short circuit."""
        self.buses[bus].jammed_for_pulses = math.inf if for_good else 7

    def overheat(self, by_k: float) -> None:
        """The chamber settles this far above its setpoint; 0 mends it."""
        self._overheating_k = by_k
        self._command_chamber()

    def ignore_setpoints(self, ignores: bool = True) -> None:
        """The chamber runs its own programme, whatever the board says."""
        self._ignores_setpoints = ignores
        self._command_chamber()

    def _now_ms(self) -> int:
        return self.utc_ms

    def _command_chamber(self, _level: int = 0) -> None:
        rig = self.rig
        obeys = not self._ignores_setpoints and (rig.handover is None or self.is_closed(rig.handover))
        lamps, temperature_c, humidity_pct = OWN_PROGRAMME
        for name, output in rig.outputs.items():
            if output.controls == "light":
                lamps += self._readers[name]() * _lamps_per_unit(output)
            elif obeys and output.controls == "temperature":
                temperature_c = self._readers[name]()
            elif obeys and output.controls == "humidity":
                humidity_pct = self._readers[name]()
        self.world.command(
            lamps_on=lamps, temperature_c=temperature_c + self._overheating_k, humidity_pct=humidity_pct
        )

    def _wire_output(self, output: Output) -> Signal:
        machine, on_change = self.machine, self._command_chamber
        if isinstance(output, GpioOutput):
            machine.listeners |= dict.fromkeys(output.pins, on_change)
            return lambda: sum(machine.levels.get(pin) == (not output.active_low) for pin in output.pins)
        in_units = _along(output.calibration)
        if isinstance(output, PwmOutput):
            machine.listeners[output.pin] = on_change
            return lambda: in_units(round(machine.duties.get(output.pin, 0) * output.max_code))
        on_bus = self.buses[output.bus].chips
        if isinstance(output, LampOutput):
            masks: dict[chips.Pcf8574, int] = {}
            for address, pin in output.terminals:
                expander = on_bus.setdefault(address, chips.Pcf8574(on_change))
                assert isinstance(expander, chips.Pcf8574)
                masks[expander] = masks.get(expander, 0) | 1 << pin
            return lambda: sum([(mask & ~expander.pins).bit_count() for expander, mask in masks.items()])
        model = chips.Gp8403 if output.driver == "gp8403" else chips.Mcp4728
        dac = on_bus.setdefault(output.address, model(on_change))
        assert isinstance(dac, chips.Gp8403 | chips.Mcp4728)
        return lambda: in_units(round(dac.volts[output.output] * dac.CODES_PER_V))

    def _wire_channels(self) -> None:
        air = (self.world.sensor("air_temperature"), self.world.sensor("humidity"))
        models: dict[str, Callable[[], chips.Chip]] = {
            "sht4x": partial(chips.Sht4x, self._now_ms, *air),
            "sht3x": partial(chips.Sht3x, self._now_ms, *air),
            "scd4x": partial(chips.Scd4x, self._now_ms, lambda: CO2_UMOL_MOL, *air),
        }
        clips = cycle(range(1, FREE_LEAVES + 1))
        inputs: dict[tuple[int, int], dict[int, Signal]] = {}
        for name, channel in self.rig.channels.items():
            if isinstance(channel, Ads1115Channel):
                volts = _transducer(
                    self._signal(name, clips), channel.calibration, channel.range_mv / 32768e3
                )
                inputs.setdefault((channel.bus, channel.address), {})[channel.input] = volts
            elif isinstance(channel, AdcChannel):
                share = _transducer(self._signal(name, clips), channel.calibration, 1 / 65535)
                self.machine.analogue_inputs[channel.pin] = share
            elif isinstance(channel, SensorChannel) and channel.driver in models:
                self.buses[channel.bus].chips[channel.address] = models[channel.driver]()
        for (bus, address), terminals in inputs.items():
            self.buses[bus].chips[address] = chips.Ads1115(self._now_ms, terminals)

    def _signal(self, name: str, clips: Iterator[int]) -> Signal:
        """By the channel's name, else by its role or unit; what the world lacks reads as constant."""
        channel = self.rig.channels[name]
        if name in self.world.signal_names:
            return self.world.sensor(name)
        if channel.role == "state":
            return self.world.sensor(f"leaf_thickness_{next(clips)}")
        if channel.unit in _SIGNALS_BY_UNIT:
            return self.world.sensor(_SIGNALS_BY_UNIT[channel.unit])
        middle = (channel.calibration[0][1] + channel.calibration[-1][1]) / 2
        return lambda: middle


def _lamps_per_unit(output: Output) -> float:
    """In the simulated chamber's own lamps."""
    if output.par_per_unit:
        return output.par_per_unit / PAR_PER_LAMP_UMOL_M2_S
    return 1 if output.whole_numbers else LAMPS / (output.limits[1] or 1)


def _along(points: Points) -> Callable[[float], float]:
    """What `to_units` does, for one number at a time, where NumPy would cost most of a sample."""
    xs, ys = zip(*sorted(map(tuple, points)), strict=True)

    def convert(x: float) -> float:
        right = bisect(xs, x, 1, len(xs) - 1)
        return float(ys[right] + (x - xs[right]) * (ys[right] - ys[right - 1]) / (xs[right] - xs[right - 1]))

    return convert


def _transducer(read: Signal, calibration: Points, per_count: float) -> Signal:
    """A sensor whose output the calibration would turn back into the reading."""
    convert = _along([[value, counts * per_count] for counts, value in calibration])
    if len(calibration) > 2:
        return lambda: convert(read())
    at_zero, slope = convert(0), convert(1) - convert(0)
    return lambda: at_zero + slope * read()
