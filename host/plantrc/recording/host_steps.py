"""Telling a step of the host's clock from drift, and deciding on which side of it the host was right."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from plantrc.dataset.table import BoolArray, FloatArray
from plantrc.durations import DAY_MS, MINUTE_MS
from plantrc.recording.drift import Comparisons, Rate, fit_drift

_SLACK_MS = 30
# Steps are nearly always corrections. So the latest setting is believed once it has lasted this long, or
# longer than any other.
_PROVEN_AFTER_MS = DAY_MS
# A wrong clock still shows drift, if its error was measured within this time of a right reading.
_BRIDGE_MS = 30 * MINUTE_MS


@dataclass
class _Setting:
    """The host's clock is back at it when the steps since it was left add up to nothing."""

    readings: BoolArray
    last_reading: int = 0
    lasted_ms: float = 0
    away_ms: float = 0
    doubt_ms: float = 0


def without_steps(readings: Comparisons, max_drift: FloatArray, expected: Rate) -> Comparisons:
    """The readings as the host's believed setting would have given them.

    `max_drift` is the fastest that the clock they are compared with can have drifted, at each reading.
    """
    at_ms, ahead_ms, error_ms = readings
    indices = np.arange(len(at_ms))
    jumps_ms = np.diff(ahead_ms, prepend=ahead_ms[0])
    drifts_ms = np.maximum(max_drift[:-1], max_drift[1:]) * np.diff(at_ms)
    doubts_ms = np.r_[0, error_ms[:-1] + error_ms[1:] + _SLACK_MS + drifts_ms]
    steps = np.flatnonzero(abs(jumps_ms) > doubts_ms)
    if not len(steps):
        return readings
    stretches = list(pairwise([0, *steps, len(at_ms)]))
    settings: list[_Setting] = []
    for first, end in stretches:
        for setting in settings:
            setting.away_ms += jumps_ms[first]
            setting.doubt_ms += doubts_ms[first]
        returned_to = [setting for setting in settings if abs(setting.away_ms) <= setting.doubt_ms]
        if not returned_to:
            settings.append(_Setting(np.zeros(len(at_ms), np.bool_)))
        setting = min(returned_to or settings[-1:], key=lambda each: abs(each.away_ms))
        setting.away_ms = setting.doubt_ms = 0
        setting.readings[first:end], setting.last_reading = True, end - 1
        setting.lasted_ms += at_ms[end - 1] - at_ms[first]
    believed = max(
        settings, key=lambda each: (min(each.lasted_ms, _PROVEN_AFTER_MS), each.last_reading)
    ).readings

    wrong_by_ms = at_ms + ahead_ms - fit_drift(readings.take(believed), expected)(at_ms)
    usable, mended_ms = believed.copy(), ahead_ms.copy()
    for first, end in stretches:
        for edge, beside in ((first, first - 1), (end - 1, end)):
            bridged = 0 <= beside < len(at_ms) and abs(at_ms[edge] - at_ms[beside]) <= _BRIDGE_MS
            if bridged and believed[beside] and not usable[edge]:
                near = indices[first:end][abs(at_ms[first:end] - at_ms[edge]) <= _BRIDGE_MS]
                usable[first:end] = True
                mended_ms[first:end] -= np.median(wrong_by_ms[near])
    return Comparisons(at_ms, mended_ms, error_ms).take(usable)
