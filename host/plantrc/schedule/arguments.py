"""The public functions take a rig or a schedule as it is, or as the path of its file."""

from pathlib import Path

from plantrc.rig.loading import load_rig
from plantrc.rig.model import Rig
from plantrc.schedule.csv_format import read_schedule
from plantrc.schedule.model import Schedule

RigSource = Rig | Path | str
ScheduleSource = Schedule | Path | str


def as_rig(rig: RigSource) -> Rig:
    return rig if isinstance(rig, Rig) else load_rig(rig)


def as_schedule(schedule: ScheduleSource) -> Schedule:
    return schedule if isinstance(schedule, Schedule) else read_schedule(schedule)
