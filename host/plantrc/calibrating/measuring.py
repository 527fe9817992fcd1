"""Taking calibration points with a board."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from statistics import fmean, stdev

from plantrc.board.client import BoardClient
from plantrc.calibrating.points import PAR_UNIT, Point, refuse_unless_output
from plantrc.calibrating.rig_file import Section, refuse_unless_known, refuse_unless_same
from plantrc.durations import DAY_MS, HOUR_MS, SECOND_MS
from plantrc.errors import PlantrcError
from plantrc.experiment import Notify, discard_samples, make_way
from plantrc.rig.calibration import to_units
from plantrc.rig.climate import climate_outputs, driest_humidity_pct, vpd_kpa
from plantrc.rig.model import Rig
from plantrc.rig.outputs import setpoint_problem
from plantrc.rig.timing import reading_interval_ms
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.model import Row, Schedule
from plantrc_protocol.daylight import day_or_night

READINGS = 16
# If the host goes away, the plant is back on its holding programme after this.
LONGEST_POINT_MS = 2 * HOUR_MS

_READING_GAP_MS = 100
_SLEW_POLL_MS = 5 * SECOND_MS
_LAMP_SETTLING_MS = 60 * SECOND_MS
_RAILS = {"h": (-32768, 32767), "H": (0, 65535)}


def refuse_unless_ready(board: BoardClient, rig: Rig, section: Section, name: str) -> None:
    refuse_unless_same(section, name, rig, board.rig, "the board")
    experiment = board.status().experiment
    if experiment and experiment.running:
        raise PlantrcError(
            f"experiment {experiment.id} is running, and calibrating would spoil it; end it with plantrc stop"
        )


def measure_point(board: BoardClient, channel: str, value: float, readings: int = READINGS) -> Point:
    """The mean and the noise of a channel's raw counts, while what it senses is `value`."""
    refuse_unless_known("channels", channel, board.rig)
    place, found = board.description.channels.index(channel), list[int]()
    status = board.status()
    running = status.experiment is not None and status.experiment.running
    # During an experiment the board gives its latest sample, and a slow sensor is missing from most.
    gap_ms = max(_READING_GAP_MS, board.rig.sample_period_ms * running)
    silent_ms, patience_ms = 0, 3 * max(gap_ms, min(reading_interval_ms(board.rig, channel), 10 * SECOND_MS))
    while len(found) < max(readings, 2):
        counts = board.read_sensors()[place]
        silent_ms = silent_ms + gap_ms if counts is None else 0
        if silent_ms > patience_ms:
            raise PlantrcError(f"{channel} does not answer; check its wiring")
        if counts in _RAILS[board.description.field_types[place]]:
            raise PlantrcError(f"{channel} reads {counts}, the end of its range, so this point is unknown")
        found += [] if counts is None else [counts]
        wait(board, gap_ms)
    return Point(fmean(found), value, stdev(found))


def wait(board: BoardClient, duration_ms: int, progress: Callable[[int, int], None] | None = None) -> None:
    """In the board's time, which on a virtual board is not this computer's."""
    from_ms = board.read_clock().board_time_ms
    while 0 <= (done_ms := board.read_clock().board_time_ms - from_ms) < duration_ms:
        if progress:
            progress(done_ms, duration_ms)
        board.connection.transport.wait_for_board(duration_ms - done_ms)


def default_setpoints(rig: Rig, output: str) -> list[float]:
    """Well apart, and well inside the limits, since the calibration in force may be wrong."""
    lowest, highest = rig.outputs[output].limits
    if rig.outputs[output].whole_numbers:
        return sorted({lowest, (lowest + highest) // 2, highest})
    return [float(f"{lowest + share * (highest - lowest):.3g}") for share in (0.2, 0.5, 0.8)]


def settling_ms(rig: Rig, output: str) -> int:
    return _LAMP_SETTLING_MS if rig.outputs[output].controls == "light" else rig.outputs[output].settling_ms


def measured_unit(rig: Rig, output: str) -> str:
    return PAR_UNIT if rig.outputs[output].whole_numbers else rig.outputs[output].unit


class OutputDriver:
    """Holds one output at a setpoint, by a short schedule, so that all of the board's safety applies."""

    def __init__(self, board: BoardClient, output: str) -> None:
        self._board, self._output = board, output
        self._place = board.description.outputs.index(output)
        self._started = False

    def check(self, rig: Rig, setpoints: Sequence[float], measuring_after_ms: int | None) -> None:
        """Refuses at once what would otherwise fail only hours later."""
        if len(set(setpoints)) < 2:
            raise PlantrcError("a calibration needs two or more different setpoints")
        for setpoint in setpoints:
            self._table_for(setpoint)
        if measuring_after_ms is not None:
            refuse_unless_same(
                "channels", measuring_channel(rig, self._output), rig, self._board.rig, "the board"
            )
            if measuring_after_ms > LONGEST_POINT_MS * 3 // 4:
                raise PlantrcError("a point is held for only 2 h, so settling can take at most 90m")

    def _table_for(self, setpoint: float) -> bytes:
        """Refuses a setpoint that the board's rig does not allow."""
        rig, output = self._board.rig, self._output
        if problem := setpoint_problem(rig.outputs[output], setpoint):
            raise PlantrcError(f"{output}: {problem}")
        local_ms = self._board.utc_ms() + rig.utc_offset_ms
        is_day, _ = day_or_night(rig.holding.dawn_ms, rig.holding.dusk_ms, local_ms)
        values = {**(rig.holding.day if is_day else rig.holding.night), output: setpoint}
        _, temperature, humidity = climate_outputs(rig)
        if rig.plant and humidity and output == temperature:
            needed_pct = float(driest_humidity_pct(setpoint, rig.plant.max_vpd_kpa)) + 0.5
            values[humidity] = min(max(values[humidity], needed_pct), rig.outputs[humidity].limits[1])
        elif rig.plant and temperature and output == humidity:
            coolest_c = rig.outputs[temperature].limits[0]
            while (
                values[temperature] > coolest_c
                and vpd_kpa(values[temperature], setpoint) > rig.plant.max_vpd_kpa
            ):
                values[temperature] = max(values[temperature] - 1, coolest_c)
        start_ms = local_ms % DAY_MS // SECOND_MS * SECOND_MS
        rows = [Row(start_ms, values), Row(start_ms + LONGEST_POINT_MS, action="end")]
        return compile_schedule(Schedule(tuple(rig.outputs), rows, f"{output} at {setpoint:g}"), rig)

    def go_to(self, setpoint: float) -> None:
        """Returns once the output has slewed there."""
        board, table = self._board, self._table_for(setpoint)
        self.release()
        board.upload_schedule(table)
        schedule = board.status().schedule
        assert schedule
        self._started = True
        board.start(schedule.sha256)
        for _ in range(LONGEST_POINT_MS // 4 // _SLEW_POLL_MS):
            wait(board, _SLEW_POLL_MS)
            if self._steady_code() is not None:
                return
        raise PlantrcError(f"{self._output} does not reach {setpoint:g}; check its wiring")

    def point(self, value: float) -> Point:
        """For the code that the output has now, of which the chamber has made `value`."""
        if (code := self._steady_code()) is None:
            raise PlantrcError(f"{self._output} is no longer at its setpoint, so this point is not kept")
        return Point(code, value)

    def measure(self, rig: Rig) -> float:
        """By the channel that `rig` names for that, with `rig`'s calibration of it."""
        channel = measuring_channel(rig, self._output)
        readings = min(READINGS, 60 * SECOND_MS // self._board.rig.sample_period_ms)
        counts = measure_point(self._board, channel, 0, readings).counts
        return round(float(to_units(rig.channels[channel].calibration, counts)), 2)

    def release(self) -> None:
        """Back to the holding programme. The samples of a calibration point are of no use."""
        if self._started:
            discard_samples(self._board)
            self._started = False

    def _steady_code(self) -> int | None:
        status = self._board.status()
        if trips := self._board.rig.active_trips(status.trips):
            raise PlantrcError(f"the board has tripped ({', '.join(trips)}) and holds its safe values")
        experiment, schedule = status.experiment, status.schedule
        if not (experiment and schedule) or status.utc_ms >= experiment.schedule_origin_ms + schedule.end_ms:
            raise PlantrcError("a point is held for only 2 h, and the holding programme is back; start again")
        code = status.applied[self._place]
        return code if code == status.requested[self._place] else None


def measuring_channel(rig: Rig, output: str) -> str:
    channel = rig.outputs[output].measured_by
    if channel is None:
        raise PlantrcError(f"the rig names no channel that measures {output}; give it `measured_by`")
    unit = measured_unit(rig, output)
    if rig.channels[channel].unit != unit:
        raise PlantrcError(f"{channel} does not measure in {unit}, so it can't calibrate {output}")
    return channel


@contextmanager
def driving(board: BoardClient, rig: Rig, output: str, notify: Notify = print) -> Iterator[OutputDriver]:
    """Afterwards the board has its own schedule back, and plays the holding programme."""
    refuse_unless_output(rig, output)
    refuse_unless_ready(board, rig, "outputs", output)
    make_way(board, False, notify)
    stored = board.status().schedule
    table = board.read_schedule(stored.sha256) if stored else None
    driver = OutputDriver(board, output)
    try:
        yield driver
    finally:
        driver.release()
        if table and board.status().schedule != stored:
            board.upload_schedule(table)
