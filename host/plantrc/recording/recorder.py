"""Fetching a board's samples into a run folder, for as long as asked."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from threading import Event

from plantrc.board.client import BoardClient, connect
from plantrc.board.ports import LinkError, find_port
from plantrc.board.sharing import SharedPort
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.files import lock_folder
from plantrc.recording.folder import check_run_folder, prepare_run_folder, stored_rig
from plantrc.recording.parts import merge_tail
from plantrc.recording.rows import RowDecoder
from plantrc.recording.session import Session
from plantrc.recording.updates import Recording, Watcher
from plantrc.run.manifest import MANIFEST_NAME, Manifest

# After a power cut the computer may be back before the board. Longer would hide a mistyped port.
_PATIENCE_S = 30


def record(
    run: Path | str,
    port: str | None = None,
    *,
    duration: str | None = None,
    plant: str | None = None,
    new_folder: bool = False,
    on_progress: Callable[[Recording], None] | None = None,
    stop: Event | None = None,
    watcher: Watcher | None = None,
    notify: Callable[[str], None] = print,
) -> Recording:
    """Record until the experiment is `duration` old, or else until its schedule ends; or until `stop` is set.

    An existing run is continued; only with `new_folder` may an experiment go on in a second one. A lost
    link or a full disk is waited out. The board goes on running afterwards.

    Left out, `port` is that of the attached board. `plant` describes the plant in the manifest.
    `on_progress` is called often; a `watcher`, such as a `Monitor`, also gets the rows and the board's
    status; and `notify` is told of a wait for the board at the start.
    """
    run = Path(run)
    duration_ms = parse_duration_ms(duration) if duration else None
    stop = stop or Event()
    give_up_s = time.monotonic() + _PATIENCE_S
    is_waiting = False
    while True:
        board_id = None
        if (run / MANIFEST_NAME).exists():
            manifest = Manifest.load(run)
            board_id = manifest.board_id
            with _lock(run):  # before the port, or a second recorder would be told only that that is busy
                merge_tail(run)
            if manifest.simulated and not port:
                raise PlantrcError(f"{run} is recorded from a virtual board; name that with --port")
        try:
            with (
                connect(port or find_port(board_id)) as board,
                closing(SharedPort(board.connection)) as shared,
            ):
                return record_board(
                    board,
                    run,
                    duration_ms,
                    plant=plant,
                    new_folder=new_folder,
                    on_progress=on_progress,
                    stop=stop,
                    watcher=watcher,
                    shared=shared,
                )
        except LinkError as error:
            if not (run / MANIFEST_NAME).exists() or time.monotonic() >= give_up_s:
                raise
            if not is_waiting:
                notify(f"Waiting up to {_PATIENCE_S} s for the board: {error}")
            is_waiting = True
            if stop.wait(1):
                raise


def record_board(
    board: BoardClient,
    run: Path,
    duration_ms: int | None = None,
    *,
    plant: str | None = None,
    new_folder: bool = False,
    on_progress: Callable[[Recording], None] | None = None,
    stop: Event | None = None,
    watcher: Watcher | None = None,
    shared: SharedPort | None = None,
) -> Recording:
    """`record` for a board that is already connected."""
    status = board.status()
    experiment = status.experiment
    if experiment is None:
        raise PlantrcError(
            "the board has no experiment to record; start one with: plantrc upload FILE --start"
        )
    check_run_folder(run, board, experiment, new_folder)
    with _lock(run):
        ends_ms = experiment.schedule_origin_ms + (status.schedule.end_ms if status.schedule else 0)
        prepare_run_folder(run, board, experiment, ends_ms, plant)
        decoder = RowDecoder(board.description, stored_rig(run, board))
        if watcher:
            watcher.begin(run, decoder.rig)
        until_ms = experiment.started_ms + duration_ms if duration_ms else ends_ms
        return Session(
            board, run, decoder, status, until_ms, stop or Event(), on_progress, watcher, shared
        ).run()


def _lock(run: Path) -> ExitStack:
    return lock_folder(run, f"another plantrc record is writing to {run}")
