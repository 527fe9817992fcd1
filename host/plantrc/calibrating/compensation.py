"""Fitting how much of a clip's reading is its own temperature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from plantrc.calibrating.rig_file import edit_rig_file, refuse_unless_same
from plantrc.calibrating.stored_runs import run_rig
from plantrc.dataset.selection import as_list
from plantrc.dataset.table import Dataset, FloatArray
from plantrc.durations import DAY_MS
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.importers.run_folder import load_samples
from plantrc.rig.calibration import to_units
from plantrc.rig.loading import load_rig
from plantrc.rig.model import Rig
from plantrc.run.columns import RAW_PREFIX
from plantrc.run.manifest import Manifest

# Of the temperature around its trend in time. With less, a clip's creep would be taken for its warming.
MIN_SPREAD_K = 0.5
_MIN_ROWS = 100
_OUTLIER_DEVIATIONS = 6
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class FittedCompensation:
    """`before` and `after` are the standard deviations of the reading around its trend, in `unit`."""

    channel: str
    thermometer: str
    unit: str
    per_kelvin: float
    before: float
    after: float
    rows: int


def fit_compensation(
    run: Path | str,
    rig: Path | str,
    *,
    channels: str | Sequence[str] = (),
    thermometer: str | None = None,
    reference_c: float = 20.0,
) -> list[FittedCompensation]:
    """Fit each clip's temperature coefficient on a run with the clips on shims, and write it to the rig.

    `channels` are names or globs; left out, the state. Each is fitted against `thermometer`, or else the one
    that it has already, or else the auxiliary channel in °C with its number. The rig keeps the id of this
    experiment, so that its own rows are never given this compensation.
    """
    run, loaded = Path(run), load_rig(rig)
    manifest = Manifest.load(run)
    if manifest.simulation == "plant":
        raise PlantrcError(f"in {run} the clips were on the plant, whose response would be taken away too")
    pairs = {name: thermometer or _thermometer(loaded, name) for name in _chosen(loaded, as_list(channels))}
    names = list(dict.fromkeys([*pairs, *pairs.values()]))
    recorded_with = run_rig(run)
    for name in names:
        refuse_unless_same("channels", name, loaded, recorded_with, str(run))
    samples = load_samples(run)
    fits = [
        _fit(*pair, loaded.channels[pair[0]].unit, _read(samples, loaded, pair)) for pair in pairs.items()
    ]
    changes = {
        ("channels", fit.channel, "compensation"): {
            "channel": fit.thermometer,
            "coefficient": fit.per_kelvin,
            "reference": reference_c,
            "fitted_on": manifest.experiment_id,
        }
        for fit in fits
    }
    edit_rig_file(Path(rig), changes)
    return fits


def _chosen(rig: Rig, patterns: Sequence[str]) -> list[str]:
    found = {p: [name for name in rig.channels if fnmatchcase(name, p)] for p in patterns}
    refuse_if_any([f"the rig has no channel {pattern!r}" for pattern, names in found.items() if not names])
    state = [name for name, channel in rig.channels.items() if channel.role == "state"]
    if not (patterns or state):
        raise PlantrcError("the rig has no state channels; name the clips with --channel")
    return list(dict.fromkeys(name for names in found.values() for name in names)) or state


def _thermometer(rig: Rig, name: str) -> str:
    if compensation := rig.channels[name].compensation:
        return compensation.channel
    matching = [
        other
        for other, channel in rig.channels.items()
        if (channel.role, channel.unit) == ("auxiliary", "°C")
        and re.findall("[0-9]+", other) == re.findall("[0-9]+", name)
    ]
    if len(matching) != 1:
        raise PlantrcError(f"it is not clear which thermometer goes with {name}; name it with --thermometer")
    return matching[0]


def _read(samples: Dataset, rig: Rig, names: Sequence[str]) -> FloatArray:
    """The days and each channel, uncompensated, in the rows that have them all. One pair spares memory."""
    columns = [(samples.time_us - samples.time_us[0]) / (DAY_MS * 1000)]
    for name in names:
        columns.append(to_units(rig.channels[name].calibration, samples.read([RAW_PREFIX + name])[0]))
    return np.compress(~np.isnan(sum(columns)), columns, axis=1)


def _fit(name: str, thermometer: str, unit: str, columns: FloatArray) -> FittedCompensation:
    """Least squares on temperature and a steady creep, then again without gross outliers."""
    for last in (False, True):
        if columns.shape[1] < _MIN_ROWS:
            raise PlantrcError(f"the run has fewer than {_MIN_ROWS} rows with both {name} and {thermometer}")
        time, reading, warmth = columns - columns.mean(axis=1, keepdims=True)
        warmth, reading = (each - time * (time @ each) / (time @ time) for each in (warmth, reading))
        if warmth.std() < MIN_SPREAD_K:
            raise PlantrcError(
                f"{thermometer} varies by only {warmth.std():.2f} K around its trend; "
                "record a run in which the temperature goes up and down by several degrees"
            )
        slope = float(warmth @ reading / (warmth @ warmth))
        residual = reading - slope * warmth
        if not last:
            distance = np.abs(residual - np.median(residual))
            is_near = distance <= _OUTLIER_DEVIATIONS * _MAD_TO_DEVIATION * np.median(distance)
            columns = columns.compress(is_near, axis=1)
    return FittedCompensation(
        name, thermometer, unit, float(f"{slope:.5g}"), float(reading.std()), float(residual.std()), len(time)
    )
