"""The whole loop on virtual boards: a week with the plant, a week of control, and their scores."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import Parallel, delayed

from plantrc.errors import PlantrcError
from plantrc.experiment import upload
from plantrc.files import holds_files
from plantrc.processes import start_in_processes
from plantrc.recording.recorder import record
from plantrc.recording.updates import Recording
from plantrc.report.html import write_report
from plantrc.rig.loading import load_rig, reference_rig_text
from plantrc.schedule.generators import random_schedule
from plantrc.schedule.model import Schedule
from plantrc.sim.virtual_board import VirtualBoard
from plantrc.study.full_study import run_study
from plantrc.study.results import Evaluation

REPORT_NAME = "report.html"

_SAMPLE_PERIOD = "60s"
# Fixed, so that a seed always gives the same numbers. The control is another week's, as in a real chamber.
_FIRST_DAYS = {"plant": datetime(2026, 3, 2, tzinfo=UTC), "control": datetime(2026, 3, 16, tzinfo=UTC)}


def unused_folder() -> Path:
    """`plantrc-demo`, numbered if an earlier demo has that name."""
    names = (Path(f"plantrc-demo-{number}" if number > 1 else "plantrc-demo") for number in count(1))
    return next(name for name in names if not (name.is_file() or holds_files(name)))


def simulate_run(
    run: Path,
    schedule: Schedule,
    *,
    control: bool,
    seed: int,
    sample_period: str = _SAMPLE_PERIOD,
    on_progress: Callable[[Recording], None] | None = None,
) -> None:
    """Play a whole schedule on a fresh virtual board, and record it."""
    utc_ms = int(_FIRST_DAYS["control" if control else "plant"].timestamp()) * 1000
    with TemporaryDirectory() as flash:
        rig_text = reference_rig_text(sample_period)
        VirtualBoard(flash, rig_text=rig_text, control=control, seed=seed, utc_ms=utc_ms).cut_power()
        upload(schedule, f"sim:{flash}", start=True)
        record(run, f"sim:{flash}", on_progress=on_progress)


def run_demo(
    out: Path | str, *, seed: int = 1, on_progress: Callable[[Recording], None] | None = None
) -> Evaluation:
    """Write the runs `out/plant` and `out/control`, and `out/report.html`.

    `seed` draws the plant, its clips and the schedule. `on_progress` follows the plant's recording.
    If it is interrupted, none of the three is left.
    """
    out = Path(out)
    for name in (*_FIRST_DAYS, REPORT_NAME):
        if (out / name).exists():
            raise PlantrcError(f"{out / name} already exists; choose another folder with --out")
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as unless_finished:
        # Hidden until they are whole, so that even a demo that was killed can be run again.
        with TemporaryDirectory(prefix=".unfinished-", dir=out, ignore_cleanup_errors=True) as scratch:
            _simulate_both(Path(scratch), seed, on_progress)
            for name in _FIRST_DAYS:
                unless_finished.callback(shutil.rmtree, Path(scratch, name).rename(out / name))
        study = run_study(out / "plant", control=out / "control")
        write_report(study, out / REPORT_NAME)
        unless_finished.pop_all()
    return study.evaluation


def _simulate_both(folder: Path, seed: int, on_progress: Callable[[Recording], None] | None) -> None:
    schedule = random_schedule(load_rig(), seed=seed)
    # The control is simulated meanwhile in another process, whose working directory may differ.
    control = delayed(simulate_run)(folder.absolute() / "control", schedule, control=True, seed=seed)
    with closing(start_in_processes(Parallel(n_jobs=2, return_as="generator"), [control])) as meanwhile:
        simulate_run(folder / "plant", schedule, control=False, seed=seed, on_progress=on_progress)
        list(meanwhile)
