"""A board's status, in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from plantrc.durations import DAY_MS, format_duration, format_time_of_day

if TYPE_CHECKING:
    from plantrc.board.status import Quantity, Status

_STATES = {
    "idle": "none; the plant has the holding programme",
    "waiting": "sampling, with the holding programme until the schedule's first row",
    "playing": "running",
    "finished": "its schedule is over; still sampling, with the holding programme",
    "stopped": "stopped; the plant has the holding programme",
}
_CARDS = {
    None: "in flash",
    "ready": "on the SD card",
    "full": "in flash, as the SD card is full",
    "missing": "in flash, as no SD card answers",
    "foreign": "in flash, as the SD card holds other data (plantrc erase-card gives it to the board)",
}
_FAULTS = {
    "state_unreadable": "the board could not read its saved state, so any experiment that it ran has ended; "
    "plantrc record NEW --new-folder fetches the samples left in its flash",
    "time_lost": "the board does not know the time of day; plantrc status or record tells it",
    "storage_full": "the board's storage is full, and new samples are being lost; record now",
}


def describe_status(status: "Status", with_readings: bool = False) -> str:
    lines = [*_lines(status), *(_readings(status) if with_readings else ())]
    return "\n".join(f"{label:<12}{text}" for label, text in lines)


def _readings(status: "Status") -> Iterator[tuple[str, str]]:
    width = max(map(len, status.readings), default=0)
    for index, (name, reading) in enumerate(status.readings.items()):
        yield "" if index else "Readings", f"{name:<{width}}  {_quantity(reading, 4)}"


def _lines(status: "Status") -> Iterator[tuple[str, str]]:
    mark = f" (SIMULATED {status.simulation})" if status.simulated else ""
    yield "Board", f"{status.board_id}{mark}, firmware {status.firmware}"
    clock = "" if status.battery_clock else ", no working battery clock"
    yield "Rig", f"{status.rig}, sampling every {_duration(status.sample_period_s)}{clock}"
    schedule = f"{_duration(status.schedule_length_s)} long" if status.schedule_length_s else "none"
    if status.schedule_position_s is not None:
        position_ms = int(status.schedule_position_s) * 1000
        schedule += f", now at day {position_ms // DAY_MS + 1}, {format_time_of_day(position_ms)}"
    yield "Schedule", schedule
    yield "Experiment", ": ".join(filter(None, [status.experiment_id, _STATES[status.state]]))
    if status.elapsed_s is not None:
        yield "Started", f"{status.started_utc}, {_duration(status.elapsed_s)} of sampling"
        unrecorded = f", of which {status.unrecorded_samples:,} are not yet recorded"
        recorded = "; all of the schedule's are recorded" if status.schedule_recorded else unrecorded
        yield "Samples", f"{status.samples:,}{recorded}"
    alone = _duration(round(status.alone_at_full_rate_s / 60) * 60)
    yield "Alone", f"about {alone} at full rate {_CARDS[status.card]}; then older samples are averaged"
    if status.coarsest_period_s > status.sample_period_s and status.card != "ready":
        yield "", f"the oldest are already averaged over {_duration(status.coarsest_period_s)}"
    yield "Setpoints", ", ".join(f"{name} {_quantity(value, 3)}" for name, value in status.setpoints.items())
    if status.estimates:
        yield "Estimates", ", ".join(status.estimates)
    if status.trips:
        yield "TRIPPED", f"{', '.join(status.trips)}; the outputs are at their safe values"
    yield from (("WARNING", _FAULTS.get(fault, fault)) for fault in status.faults)


def _duration(duration_s: float) -> str:
    return format_duration(round(duration_s * 1000), max_terms=2)


def _quantity(quantity: "Quantity", digits: int) -> str:
    return "no answer" if quantity.value is None else f"{quantity.value:.{digits}g} {quantity.unit}"
