"""A board's status in the user's terms and units."""

from dataclasses import dataclass
from typing import Literal

from plantrc.board.answers import RawStatus
from plantrc.board.client import BoardClient
from plantrc.board.endurance import full_rate_ms
from plantrc.durations import format_utc
from plantrc.rig.calibration import Points, to_units
from plantrc.run.columns import ESTIMATE_PREFIX

State = Literal["idle", "waiting", "playing", "finished", "stopped"]


@dataclass(frozen=True)
class Quantity:
    value: float | None
    unit: str


@dataclass(frozen=True)
class Status:
    """`waiting` and `finished` lie before and after the schedule: the board samples, and holds.

    With `schedule_recorded`, any unrecorded samples are from after the schedule's end, where `record` stops.
    `estimates` names the columns of a deployed model.
    """

    board_id: str
    firmware: str
    simulated: bool
    simulation: str | None
    rig: str
    sample_period_s: float
    board_utc: str | None
    battery_clock: bool
    free_bytes: int
    card: str | None
    alone_at_full_rate_s: float
    coarsest_period_s: float
    faults: list[str]
    trips: list[str]
    state: State
    running: bool
    schedule_sha256: str | None
    schedule_length_s: float | None
    schedule_position_s: float | None
    experiment_id: str | None
    started_utc: str | None
    elapsed_s: float | None
    samples: int
    unrecorded_samples: int
    schedule_recorded: bool
    setpoints: dict[str, Quantity]
    readings: dict[str, Quantity]
    estimates: list[str]


def read_status(board: BoardClient) -> Status:
    description, rig, raw = board.description, board.rig, board.status()
    experiment, schedule = raw.experiment, raw.schedule
    running = bool(experiment and experiment.running)
    position_ms = raw.utc_ms - experiment.schedule_origin_ms if experiment and running else None
    elapsed_ms = None
    if experiment:
        elapsed_ms = (
            raw.utc_ms - experiment.started_ms if running else experiment.next_seq * rig.sample_period_ms
        )
    return Status(
        board_id=description.board_id,
        firmware=description.firmware,
        simulated=description.simulation is not None,
        simulation=description.simulation,
        rig=rig.name,
        sample_period_s=rig.sample_period_ms / 1000,
        board_utc=format_utc(raw.utc_ms) if running or raw.battery_clock_s else None,
        battery_clock=raw.battery_clock_s is not None,
        free_bytes=raw.free_bytes,
        card=raw.card.state if raw.card else None,
        alone_at_full_rate_s=full_rate_ms(description, raw) / 1000,
        coarsest_period_s=(experiment.coarsest_span if experiment else 1) * rig.sample_period_ms / 1000,
        faults=raw.faults,
        trips=rig.active_trips(raw.trips),
        state=_state(raw, position_ms),
        running=running,
        schedule_sha256=schedule.sha256 if schedule else None,
        schedule_length_s=schedule.end_ms / 1000 if schedule else None,
        schedule_position_s=None if position_ms is None else position_ms / 1000,
        experiment_id=experiment.id if experiment else None,
        started_utc=format_utc(experiment.started_ms) if experiment else None,
        elapsed_s=None if elapsed_ms is None else max(elapsed_ms, 0) / 1000,
        samples=experiment.next_seq if experiment else 0,
        unrecorded_samples=experiment.next_seq - experiment.stored_seq if experiment else 0,
        schedule_recorded=is_schedule_recorded(raw, rig.sample_period_ms),
        estimates=[ESTIMATE_PREFIX + estimate.name for estimate in description.estimates],
        setpoints={
            name: _quantity(code, output.calibration, output.unit)
            for (name, output), code in zip(rig.outputs.items(), raw.applied, strict=True)
        },
        readings={
            name: _quantity(counts, channel.calibration, channel.unit)
            for (name, channel), counts in zip(rig.channels.items(), raw.readings, strict=True)
            if any(counts is not None for counts in raw.readings)
        },
    )


def is_schedule_recorded(raw: RawStatus, period_ms: int) -> bool:
    experiment, schedule = raw.experiment, raw.schedule
    if not (experiment and schedule and schedule.sha256 == experiment.schedule_sha256):
        return False
    recorded_until_ms = experiment.started_ms + experiment.stored_seq * period_ms
    return recorded_until_ms >= experiment.schedule_origin_ms + schedule.end_ms


def _state(raw: RawStatus, position_ms: int | None) -> State:
    if position_ms is None:
        return "stopped" if raw.experiment else "idle"
    if raw.schedule is None or position_ms >= raw.schedule.end_ms:
        return "finished"
    return "waiting" if position_ms < raw.schedule.start_ms else "playing"


def _quantity(counts: int | None, calibration: Points, unit: str) -> Quantity:
    return Quantity(None if counts is None else float(to_units(calibration, counts)), unit)
