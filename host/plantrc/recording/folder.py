"""Making a run folder for a board's experiment, or checking that an existing one belongs to it."""

from dataclasses import replace
from pathlib import Path

from plantrc.board.answers import Progress
from plantrc.board.client import BoardClient
from plantrc.durations import format_utc
from plantrc.errors import PlantrcError
from plantrc.files import holds_files, write_text
from plantrc.recording.rows import describe_columns
from plantrc.rig.loading import RIG_FILE_NAME, parse_rig, read_rig_text
from plantrc.rig.model import Rig
from plantrc.run.manifest import MANIFEST_NAME, Manifest
from plantrc.schedule.compiling import decompile_schedule
from plantrc.schedule.csv_format import format_schedule

_SCHEDULE_NAME = "schedule.csv"


def check_run_folder(run: Path, board: BoardClient, experiment: Progress, new_folder: bool) -> None:
    """Changes nothing."""
    if (run / MANIFEST_NAME).exists():
        manifest = Manifest.load(run)
        if (manifest.board_id, manifest.experiment_id) != (board.description.board_id, experiment.id):
            raise PlantrcError(
                f"{run} holds experiment {manifest.experiment_id} of board {manifest.board_id}, but this is "
                f"experiment {experiment.id} of board {board.description.board_id}; record it to a new folder"
            )
    elif run.exists() and (not run.is_dir() or holds_files(run)):
        raise PlantrcError(f"{run} exists and is not a run folder; choose a new name")
    elif not experiment.running and experiment.stored_seq >= experiment.next_seq:
        raise PlantrcError(
            "the board's experiment has ended and has no samples left to record; start a new one"
        )
    elif experiment.stored_seq and not new_folder:
        raise PlantrcError(
            f"this experiment is being recorded to another folder than {run}. Name that one to continue it, "
            "or add --new-folder to keep the rest apart"
        )


def prepare_run_folder(
    run: Path, board: BoardClient, experiment: Progress, schedule_ends_ms: int, plant: str | None
) -> None:
    """The manifest comes first, so that a folder left half made by a crash is recognised and completed."""
    description, rig = board.description, board.rig
    if not (run / MANIFEST_NAME).exists():
        Manifest(
            experiment_id=experiment.id,
            board_id=description.board_id,
            firmware=description.firmware,
            simulated=description.simulation is not None,
            started_utc=format_utc(experiment.started_ms),
            sample_period_ms=description.sample_period_ms,
            utc_offset_s=rig.utc_offset_ms // 1000,
            rig_sha256=description.rig_sha256,
            schedule_sha256=experiment.schedule_sha256,
            plant="",
            columns=describe_columns(description, rig),
            simulation=description.simulation,
            schedule_ends_utc=format_utc(schedule_ends_ms),
        ).save(run)
    if plant is not None:
        replace(Manifest.load(run), plant=plant).save(run)
    if not (run / RIG_FILE_NAME).exists():
        write_text(run / RIG_FILE_NAME, board.rig_text)
    if not (run / _SCHEDULE_NAME).exists():
        played = decompile_schedule(board.read_schedule(experiment.schedule_sha256), rig)
        write_text(run / _SCHEDULE_NAME, format_schedule(played))


def stored_rig(run: Path, board: BoardClient) -> Rig:
    """The run's own copy, so that a run that was recalibrated goes on with its new calibration."""
    text = read_rig_text(run / RIG_FILE_NAME)
    if text == board.rig_text:
        return board.rig
    rig, description = parse_rig(text, str(run / RIG_FILE_NAME)), board.description
    layout = (list(rig.channels), list(rig.outputs), rig.sample_period_ms)
    if layout != (description.channels, description.outputs, description.sample_period_ms):
        raise PlantrcError(
            f"{run / RIG_FILE_NAME} no longer has the board's channels, outputs and sample period"
        )
    return rig
