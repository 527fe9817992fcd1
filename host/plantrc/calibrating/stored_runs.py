"""Converting a stored run's raw counts anew."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantrc.calibrating.rig_file import edited, refuse_unless_same
from plantrc.dataset.arrays import from_floats
from plantrc.durations import format_utc, now_utc_ms
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.recording.rewriting import rewrite_samples
from plantrc.rig.calibration import channels_to_units
from plantrc.rig.loading import RIG_FILE_NAME, load_rig, parse_rig, read_rig_text
from plantrc.rig.model import Rig
from plantrc.run.columns import RAW_PREFIX
from plantrc.run.events import append_events
from plantrc.run.manifest import Manifest

Floats = NDArray[np.float64]

_CONVERSION = {"calibration", "compensation"}


@dataclass(frozen=True)
class Recalibrated:
    """`outputs` are those whose calibration differs too. Their setpoints stay as they were asked for."""

    run: str
    rows: int
    channels: list[str]
    outputs: list[str]


def run_rig(run: Path) -> Rig:
    return load_rig(run / RIG_FILE_NAME)


def apply_calibration(run: Path | str, rig: Path | str) -> Recalibrated:
    """Convert a run's raw counts anew, with the calibrations and compensations of a rig file's channels.

    The raw counts stay, and the run's events keep the calibrations that were replaced.
    """
    run, wanted = Path(run), load_rig(rig)
    manifest, old_text, old = Manifest.load(run), read_rig_text(run / RIG_FILE_NAME), run_rig(run)
    shared = [name for name in old.channels if name in wanted.channels]
    if not shared:
        raise PlantrcError(f"{rig} has none of the channels of {run}")
    before, after = (
        {name: each.channels[name].model_dump(include=_CONVERSION, exclude_none=True) for name in shared}
        for each in (old, wanted)
    )
    changed = [name for name in shared if before[name] != after[name]]
    problems = []
    for name in changed:
        refuse_unless_same("channels", name, wanted, old, str(run))
        channel = wanted.channels[name]
        if channel.unit != old.channels[name].unit:
            problems.append(
                f"{name} is in {old.channels[name].unit} in {run}, and in {channel.unit} in {rig}"
            )
        if channel.compensation and channel.compensation.fitted_on == manifest.experiment_id:
            raise PlantrcError(
                f"the compensation of {name} was fitted on this very experiment, so its rows could no "
                "longer be scored honestly; apply it only to other runs"
            )
    refuse_if_any(problems)
    changes = {
        ("channels", name, key): after[name].get(key) for name in changed for key in sorted(_CONVERSION)
    }
    new_text = edited(old_text, changes, str(run / RIG_FILE_NAME))
    new = parse_rig(new_text, str(run / RIG_FILE_NAME))

    def convert(table: pa.Table) -> pa.Table:
        """Every channel: an interrupted rewrite, with whatever rig, is then put right too."""
        counts = {name: _floats(table, RAW_PREFIX + name) for name in new.channels}
        for name, values in channels_to_units(new, counts).items():
            table = table.set_column(table.column_names.index(name), name, from_floats(values))
        return table

    rows = rewrite_samples(run, convert, new_text)
    if changed:
        now = format_utc(now_utc_ms())
        append_events(run, [{"kind": "recalibrated", "time": now, "before": {n: before[n] for n in changed}}])
    outputs = [
        name
        for name, output in old.outputs.items()
        if wanted.outputs.get(name, output).calibration != output.calibration
    ]
    return Recalibrated(str(run), rows, changed, outputs)


def _floats(table: pa.Table, name: str) -> Floats:
    return np.asarray(table[name].cast(pa.float64()).to_numpy(), np.float64)
