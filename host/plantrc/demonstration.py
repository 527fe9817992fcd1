"""The whole loop on virtual boards: a week with the plant, a week of control, and their scores."""

from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from plantrc.errors import PlantrcError
from plantrc.experiment import upload
from plantrc.recording.recorder import Recording, record
from plantrc.report.html import write_report
from plantrc.rig.loading import load_rig, reference_rig_text
from plantrc.schedule.generators import random_schedule
from plantrc.sim.virtual_board import VirtualBoard
from plantrc.study.evaluation import evaluate
from plantrc.study.results import Evaluation

REPORT_NAME = "report.html"

_SAMPLE_PERIOD = "60s"
# Fixed, so that a seed always gives the same numbers. The control is another week's, as in a real chamber.
_FIRST_DAYS = {"plant": datetime(2026, 3, 2, tzinfo=UTC), "control": datetime(2026, 3, 16, tzinfo=UTC)}


def unused_folder() -> Path:
    """`plantrc-demo`, numbered if an earlier demo has that name."""
    names = (Path(f"plantrc-demo-{number}" if number > 1 else "plantrc-demo") for number in count(1))
    return next(name for name in names if not name.exists())


def run_demo(
    out: Path | str, *, seed: int = 1, on_progress: Callable[[Recording], None] | None = None
) -> Evaluation:
    """Write the runs `out/plant` and `out/control`, and `out/report.html`."""
    out = Path(out)
    for name in (*_FIRST_DAYS, REPORT_NAME):
        if (out / name).exists():
            raise PlantrcError(f"{out / name} already exists; choose another folder with --out")
    schedule = random_schedule(load_rig(), seed=seed)
    rig_text = reference_rig_text(_SAMPLE_PERIOD)
    for name, first_day in _FIRST_DAYS.items():
        with TemporaryDirectory() as flash:
            utc_ms = int(first_day.timestamp()) * 1000
            VirtualBoard(
                flash, rig_text=rig_text, control=name == "control", seed=seed, utc_ms=utc_ms
            ).cut_power()
            upload(schedule, f"sim:{flash}", start=True)
            record(out / name, f"sim:{flash}", on_progress=on_progress)
    evaluation = evaluate(out / "plant", control=out / "control")
    write_report(evaluation, out / REPORT_NAME)
    return evaluation
