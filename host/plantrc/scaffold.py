"""The files that a new experiment starts from."""

from pathlib import Path

from plantrc.files import refuse_to_overwrite, write_text
from plantrc.rig.loading import RIG_FILE_NAME, local_utc_offset, parse_rig, reference_rig_text
from plantrc.schedule.csv_format import format_schedule
from plantrc.schedule.generators import random_schedule


def init(
    folder: Path | str, *, board: str = "pico", preset: str = "strawberry", overwrite: bool = False
) -> tuple[Path, Path]:
    """Write the reference rig, at this computer's standard time, and an 8-day random schedule for it.

    `board` chooses the pins, and `preset` the plant whose limits apply.
    """
    rig_path, schedule_path = Path(folder, RIG_FILE_NAME), Path(folder, "schedule.csv")
    refuse_to_overwrite(rig_path, overwrite)
    refuse_to_overwrite(schedule_path, overwrite)
    rig_text = reference_rig_text(utc_offset=local_utc_offset(), board=board, plant=preset)
    write_text(rig_path, rig_text)
    write_text(schedule_path, format_schedule(random_schedule(parse_rig(rig_text, str(rig_path)))))
    return rig_path, schedule_path
