"""Calibration points, and what is written to the rig for them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean, linear_regression
from typing import Any

from plantrc.calibrating.rig_file import edit_rig_file, refuse_unless_known
from plantrc.errors import PlantrcError
from plantrc.rig.loading import load_rig
from plantrc.rig.model import Rig

PAR_UNIT = "µmol/m²/s"

# Points that are closer than this many times their noise may be the same shim twice.
_MIN_SEPARATION = 4


@dataclass(frozen=True)
class Point:
    counts: float
    value: float
    noise_counts: float = 0


@dataclass(frozen=True)
class Calibrated:
    """`off_line` is how far the worst point lies from the best straight line, in `unit`."""

    name: str
    unit: str
    points: list[list[float]]
    per_count: float
    off_line: float
    notices: list[str]


def calibrate_channel(rig: Path | str, channel: str, points: Sequence[Point]) -> Calibrated:
    """Write a channel's calibration to the rig file. Points with the same value are averaged."""
    loaded = load_rig(rig)
    refuse_unless_known("channels", channel, loaded)
    # A compensation is in the units of the calibrations that it was fitted with.
    stale = [
        name
        for name, each in loaded.channels.items()
        if each.compensation and channel in (name, each.compensation.channel)
    ]
    notices = [
        f"{name} has lost its temperature compensation; fit it again with plantrc calibrate compensation"
        for name in stale
    ]
    result = _describe(channel, loaded.channels[channel].unit, _merged(points), notices)
    changes: dict[tuple[str, str, str], Any] = {("channels", name, "compensation"): None for name in stale}
    edit_rig_file(Path(rig), {**changes, ("channels", channel, "calibration"): result.points})
    return result


def calibrate_output(rig: Path | str, output: str, points: Sequence[Point]) -> Calibrated:
    """Write an output's calibration, from codes and what the chamber made of them.

    For lamps, the points are numbers of lamps and PAR, and what is written is the PAR of one lamp.
    """
    loaded = load_rig(rig)
    refuse_unless_output(loaded, output)
    settings = loaded.outputs[output]
    if settings.whole_numbers:
        result = _describe(output, PAR_UNIT, _merged(points), [])
        edit_rig_file(Path(rig), {("outputs", output, "par_per_unit"): _tidy(result.per_count, 4)})
    else:
        result = _describe(output, settings.unit, _merged(points), [])
        edit_rig_file(Path(rig), {("outputs", output, "calibration"): result.points})
    return result


def refuse_unless_output(rig: Rig, name: str) -> None:
    refuse_unless_known("outputs", name, rig)
    if rig.outputs[name].whole_numbers and rig.outputs[name].controls != "light":
        raise PlantrcError(f"{name} only switches relays, so it has nothing to calibrate")


def _merged(points: Sequence[Point]) -> list[Point]:
    by_value: dict[float, list[Point]] = defaultdict(list)
    for point in points:
        if not (math.isfinite(point.counts) and math.isfinite(point.value)):
            raise PlantrcError(f"{point.counts} and {point.value} are not both numbers")
        by_value[point.value].append(point)
    merged = [
        Point(fmean(p.counts for p in same), value, max(p.noise_counts for p in same))
        for value, same in sorted(by_value.items())
    ]
    if len(merged) < 2:
        raise PlantrcError("a calibration needs points at two or more different values")
    rising = merged[-1].counts > merged[0].counts
    for low, high in pairwise(merged):
        gap = (high.counts - low.counts) * (1 if rising else -1)
        if gap < max(1, _MIN_SEPARATION * max(low.noise_counts, high.noise_counts)):
            fault = "out of order with the rest" if gap <= -1 else "too close to tell apart"
            raise PlantrcError(
                f"{low.value:g} gave {low.counts:.0f} counts and {high.value:g} gave {high.counts:.0f}, "
                f"which are {fault}; the rig is unchanged"
            )
    return merged


def _describe(name: str, unit: str, points: list[Point], notices: list[str]) -> Calibrated:
    slope, intercept = linear_regression([p.counts for p in points], [p.value for p in points])
    off_line = max(abs(p.value - intercept - slope * p.counts) for p in points)
    pairs = [[_tidy(round(p.counts, 1), 12), _tidy(p.value, 12)] for p in points]
    return Calibrated(name, unit, pairs, slope, off_line if len(points) > 2 else 0, notices)


def _tidy(number: float, digits: int) -> float:
    rounded = float(f"{number:.{digits}g}")
    return int(rounded) if rounded.is_integer() else rounded
