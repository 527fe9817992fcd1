"""Mistakes that lie between the parts of a rig. Each is given as `place: what is wrong`."""

from collections import Counter
from collections.abc import Iterator

from plantrc.durations import HOUR_MS, format_duration
from plantrc.rig.model import SCHEDULE_COLUMNS, Rig, code_limits, setpoint_problem
from plantrc.run.columns import BOOKKEEPING_COLUMNS, RESERVED_PREFIXES


def find_problems(rig: Rig) -> list[str]:
    return [*_names(rig), *_buses(rig), *_chips(rig), *_outputs(rig), *_holding(rig), *_period(rig)]


def _names(rig: Rig) -> Iterator[str]:
    for name in rig.channels:
        if name in BOOKKEEPING_COLUMNS or name.startswith(RESERVED_PREFIXES):
            yield f"channels.{name}: runs use this name for a column of their own"
    for name in rig.outputs:
        if name in SCHEDULE_COLUMNS:
            yield f"outputs.{name}: schedules use this name for a column of their own"


def _buses(rig: Rig) -> Iterator[str]:
    for kind, uses in (
        ("bus number", [bus.number for bus in rig.buses]),
        ("pin", [pin for bus in rig.buses for pin in (bus.sda, bus.scl)]),
    ):
        yield from (f"buses: {kind} {number} is used twice" for number, n in Counter(uses).items() if n > 1)


def _chips(rig: Rig) -> Iterator[str]:
    uses: list[tuple[str, str, int, int, object]] = []  # place, driver, bus, address, terminal
    uses += [(f"channels.{n}", c.driver, c.bus, c.address, c.input) for n, c in rig.channels.items()]
    uses += [
        (f"outputs.{n}", o.driver, o.bus, a, o.output) for n, o in rig.outputs.items() for a in o.addresses
    ]
    if rig.clock:
        uses.append(("clock", rig.clock.driver, rig.clock.bus, rig.clock.address, None))
    chips: dict[object, tuple[str, str]] = {}
    terminals: dict[object, str] = {}
    for place, driver, bus, address, terminal in uses:
        first_place, first_driver = chips.setdefault((bus, address), (place, driver))
        if all(bus != known.number for known in rig.buses):
            yield f"{place}: there is no bus {bus} under [[buses]]"
        elif driver != first_driver:
            yield f"{place}: address 0x{address:02X} is taken by the {first_driver} of {first_place}"
        elif (bus, address, terminal) in terminals:
            yield f"{place}: {terminals[bus, address, terminal]} is already wired to the same place"
        terminals.setdefault((bus, address, terminal), place)


def _outputs(rig: Rig) -> Iterator[str]:
    for name, output in rig.outputs.items():
        lowest, highest = code_limits(output)
        if not 0 <= lowest <= highest <= output.max_code:
            yield f"outputs.{name}.limits: need codes {lowest} to {highest}, not in 0 to {output.max_code}"


def _holding(rig: Rig) -> Iterator[str]:
    if rig.holding.dawn_ms == rig.holding.dusk_ms:
        yield "holding: dawn and dusk are at the same time"
    for part, setpoints in (("day", rig.holding.day), ("night", rig.holding.night)):
        yield from (f"holding.{part}: no value for {name}" for name in rig.outputs if name not in setpoints)
        for name, value in setpoints.items():
            problem = setpoint_problem(rig.outputs[name], value) if name in rig.outputs else "no such output"
            if problem:
                yield f"holding.{part}.{name}: {problem}"


def _period(rig: Rig) -> Iterator[str]:
    channels = rig.channels.values()
    rounds = max(
        Counter((c.bus, c.address) for c in channels if not c.converts_all_at_once).values(), default=1
    )
    # A conversion also moves about 14 bytes of 9 bits over its bus.
    frequencies_hz = {int(bus.number): bus.frequency_hz for bus in rig.buses}
    bus_ms = sum(14 * 9 * 1000 / frequencies_hz[c.bus] for c in channels if c.bus in frequencies_hz)
    scan_ms = rounds * max(channel.conversion_ms for channel in channels) + round(bus_ms)
    if not scan_ms < rig.sample_period_ms <= HOUR_MS:
        yield f"sample_period: must be over the {format_duration(scan_ms)} that sensors take, and at most 1h"
