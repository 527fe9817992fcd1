"""Uploading, starting and stopping, without ever losing a sample or ending an experiment by accident.

Everywhere, `port` is a device, a pyserial URL, `sim` or `sim:FOLDER`; left out, the one attached board's.
"""

from collections.abc import Callable
from pathlib import Path

from plantrc.board.answers import StoredSchedule
from plantrc.board.client import BoardClient, connect
from plantrc.board.ports import sim_folder
from plantrc.board.status import Status, is_schedule_recorded, read_status
from plantrc.durations import DAY_MS, format_time_of_day
from plantrc.errors import PlantrcError
from plantrc.rig.loading import RIG_FILE_NAME, checked_rig_text, read_rig_text
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.csv_format import read_schedule
from plantrc.schedule.model import Schedule
from plantrc_protocol.messages import END_UTC_MS

Notify = Callable[[str], None]


def upload(
    schedule: Schedule | Path | str,
    port: str | None = None,
    *,
    start: bool = False,
    replace: bool = False,
    notify: Notify = print,
) -> Status:
    """Check a schedule against the rig of the board at `port`, store it there, and perhaps `start` it.

    `replace` and `notify` are as for the function `start`.
    A virtual board that does not exist yet is made with the `rig.toml` beside the schedule, if there is one.
    """
    if not isinstance(schedule, Schedule):
        schedule = read_schedule(schedule)
    rig_path = Path(schedule.source).with_name(RIG_FILE_NAME)
    own_rig = rig_path if Path(schedule.source).is_file() and rig_path.is_file() else None
    if own_rig and (folder := sim_folder(port)) and not folder.exists():
        from plantrc.sim.virtual_board import VirtualBoard

        VirtualBoard(folder, rig_text=checked_rig_text(own_rig)).cut_power()
    with connect(port) as board:
        if own_rig and not board.rig_text.startswith(read_rig_text(own_rig)):
            notify(f"{own_rig} is not the rig that this board has. The board's own limits and period apply.")
        table = compile_schedule(schedule, board.rig)
        if start:
            _refuse_if_over(board, schedule.rows[-1].time_ms)
        make_way(board, replace, notify)
        board.upload_schedule(table)
        if start:
            board.start(_stored_schedule(board).sha256)
        return read_status(board)


def start(port: str | None = None, *, replace: bool = False, notify: Notify = print) -> Status:
    """Start a new experiment on the schedule stored at `port`, joining it at the present time of day.

    A running experiment is ended only with `replace`. Samples that the last experiment left on the board
    are first saved to a folder in the working directory, which `notify` is told of.
    """
    with connect(port) as board:
        schedule = _stored_schedule(board)
        _refuse_if_over(board, schedule.end_ms)
        make_way(board, replace, notify)
        board.start(schedule.sha256)
        return read_status(board)


def stop(port: str | None = None) -> Status:
    """End any experiment at `port`. The plant gets the holding programme; samples stay on the board."""
    with connect(port, through_recorder=True) as board:
        board.give_time()  # for the holding programme's dawn
        experiment = board.status().experiment
        if experiment and experiment.running:
            board.stop(experiment.id)
        return read_status(board)


def status(port: str | None = None) -> Status:
    """What the board at `port` is doing. Also tells it the time, if it has lost that."""
    with connect(port, through_recorder=True) as board:
        board.give_time()
        return read_status(board)


def clear_trips(port: str | None = None) -> Status:
    """Hand the outputs of the board at `port` back to the schedule. A trip whose cause remains comes back."""
    with connect(port, through_recorder=True) as board:
        board.clear_trips()
        return read_status(board)


def erase_card(port: str | None = None) -> Status:
    """Give the board at `port` its SD card, whose files are lost. One that is its own is untouched."""
    with connect(port) as board:
        board.erase_card()
        return read_status(board)


def discard_samples(board: BoardClient) -> None:
    """End the experiment, if one runs, and let the board forget its samples."""
    if experiment := board.status().experiment:
        board.stop(experiment.id)
    if experiment := board.status().experiment:
        board.fetch(experiment.id, experiment.next_seq, experiment.next_seq)


def _stored_schedule(board: BoardClient) -> StoredSchedule:
    schedule = board.status().schedule
    if schedule is None:
        raise PlantrcError("the board has no schedule; give it one with: plantrc upload FILE")
    return schedule


def _refuse_if_over(board: BoardClient, end_ms: int) -> None:
    """The board would refuse as well, but only after the running experiment had been ended."""
    time_of_day_ms = (board.utc_ms() + board.rig.utc_offset_ms) % DAY_MS
    if time_of_day_ms >= end_ms:
        now, end = format_time_of_day(time_of_day_ms // 1000 * 1000), format_time_of_day(end_ms)
        raise PlantrcError(
            f"a schedule is joined at the present time of day, {now}, and this one ends at {end}"
        )


def make_way(board: BoardClient, replace: bool, notify: Notify) -> None:
    """Leave the board with no running experiment and no unrecorded samples."""
    experiment = board.status().experiment
    if experiment and experiment.running:
        if not replace:
            raise PlantrcError(
                f"experiment {experiment.id} is running; end it with plantrc stop, or add --replace"
            )
        board.stop(experiment.id)
        experiment = board.status().experiment
    if experiment and experiment.stored_seq < experiment.next_seq:
        from plantrc.recording.recorder import record_board  # pyarrow is slow to import

        period_ms = board.description.sample_period_ms
        when = ", all from after its schedule's end," * is_schedule_recorded(board.status(), period_ms)
        whole_ms = END_UTC_MS - experiment.started_ms  # after a loss of the time, seq does not tell its age
        saved = record_board(board, Path(f"unrecorded-{experiment.id}"), whole_ms, new_folder=True)
        notify(f"Saved the last experiment's {saved.samples:,} unrecorded samples{when} in {saved.run}")
