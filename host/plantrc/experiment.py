"""Uploading, starting and stopping, without ever losing a sample or ending an experiment by accident."""

from collections.abc import Callable
from pathlib import Path

from plantrc.board.client import BoardClient, connect
from plantrc.board.status import Status, read_status
from plantrc.errors import PlantrcError
from plantrc.schedule.compiling import compile_schedule
from plantrc.schedule.csv_format import read_schedule
from plantrc.schedule.model import Schedule

Notify = Callable[[str], None]


def upload(
    schedule: Schedule | Path | str,
    port: str | None = None,
    *,
    start: bool = False,
    replace: bool = False,
    notify: Notify = print,
) -> Status:
    """Check a schedule against the board's own rig and store it. See `start` for `replace`."""
    if not isinstance(schedule, Schedule):
        schedule = read_schedule(schedule)
    with connect(port) as board:
        table = compile_schedule(schedule, board.rig)
        _make_way(board, replace, notify)
        board.upload_schedule(table)
        if start:
            board.start(_stored_schedule_sha256(board))
        return read_status(board)


def start(port: str | None = None, *, replace: bool = False, notify: Notify = print) -> Status:
    """Start a new experiment on the stored schedule, joining it at the present time of day.

    A running experiment is ended only with `replace`. Samples that the last experiment left on the board
    are first saved to a folder in the working directory, which `notify` is told of.
    """
    with connect(port) as board:
        schedule_sha256 = _stored_schedule_sha256(board)
        _make_way(board, replace, notify)
        board.start(schedule_sha256)
        return read_status(board)


def stop(port: str | None = None) -> Status:
    """End the experiment, if one runs. The plant gets the holding programme; samples stay on the board."""
    with connect(port) as board:
        experiment = board.status().experiment
        if experiment and experiment.running:
            board.stop(experiment.id)
        return read_status(board)


def status(port: str | None = None) -> Status:
    with connect(port) as board:
        return read_status(board)


def _stored_schedule_sha256(board: BoardClient) -> str:
    schedule = board.status().schedule
    if schedule is None:
        raise PlantrcError("the board has no schedule; give it one with: plantrc upload FILE")
    return schedule.sha256


def _make_way(board: BoardClient, replace: bool, notify: Notify) -> None:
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

        saved = record_board(board, Path(f"unrecorded-{experiment.id}"))
        notify(f"Saved the last experiment's {saved.samples:,} unrecorded samples in {saved.run}")
