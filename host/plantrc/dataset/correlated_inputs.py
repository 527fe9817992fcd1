"""Inputs that follow each other. A state that senses one seems to compute the other, or to remember it."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from plantrc.dataset.correlation import lagged_correlation
from plantrc.dataset.daytime import DAY_US, HOUR_US, MINUTE_US, find_light, format_span
from plantrc.dataset.grid import Grid
from plantrc.dataset.table import Dataset, FloatArray

_CORRELATED = 0.5
_LONGEST_LAG_US = 6 * HOUR_US
_FEWEST_CELLS = 30
_MOST_INPUTS_PAIRED = 12
_STANDARD_INPUTS = ("par", "air_temperature", "humidity", "co2")
_WEATHER_NAME = re.compile(
    r"(?<![a-z])(air_?t\w*|temp(erature)?|ta|rh|humidity|vpd|co2)(?![a-z])", re.IGNORECASE
)
_PLANT_NAME = re.compile("leaf|clip|stem|soil", re.IGNORECASE)


def likely_inputs(data: Dataset, names: Sequence[str]) -> tuple[str, ...]:
    """An instrument's standard columns, or else those of `names` that sound like the weather."""
    standard = [name for name in _STANDARD_INPUTS if name in data.copies and not data.columns[name].role]
    if len(standard) > 1:
        return tuple(standard)
    light = find_light(data, names, ())
    return tuple(n for n in names if n == light or (_WEATHER_NAME.search(n) and not _PLANT_NAME.search(n)))


def correlated_pairs(data: Dataset, inputs: Sequence[str]) -> Iterator[tuple[tuple[str, str], str]]:
    """Each with a message that says how strongly, and at what lag."""
    if len(inputs := inputs[:_MOST_INPUTS_PAIRED]) < 2:
        return
    grid = Grid.of(data, inputs)
    if data.has_time and grid.period_us < MINUTE_US and len(grid) * grid.period_us > DAY_US:
        grid = grid.coarser(MINUTE_US // grid.period_us)
    series = {name: found[0] for name in inputs if len(found := grid.standardised([name]))}
    most_lag = min(_LONGEST_LAG_US // grid.period_us, len(grid) // 10) if data.has_time else 0
    day = round(DAY_US / grid.period_us)
    for names in combinations(series, 2):
        first, second = (series[name] for name in names)
        correlations, counts = lagged_correlation(first, second, most_lag)
        # Where gaps leave only a few points to compare, those fit anything.
        is_sound = np.rint(counts) >= max(counts.max() / 4, _FEWEST_CELLS)
        best = int((np.abs(correlations) * is_sound).argmax())
        lag, strongest, at_once = best - most_lag, correlations[best], correlations[most_lag]
        if not is_sound[best] or abs(strongest) < _CORRELATED:
            continue
        message = f"r = {at_once:.2f}"
        if abs(strongest) > abs(at_once) + 0.01:
            later = f"{names[1 if lag > 0 else 0]} {format_span(abs(lag) * grid.period_us)} later"
            message += f", and {strongest:.2f} with {later}"
        if 1 < day <= len(grid) / 3:
            first, second = _without_daily_course(first, day), _without_daily_course(second, day)
            message += f"; {lagged_correlation(first, second, most_lag)[0][best]:.2f} without the daily cycle"
        yield names, message


def _without_daily_course(series: FloatArray, day: int) -> FloatArray:
    bins, seen = np.arange(len(series)) % day, ~np.isnan(series)
    course = np.bincount(bins[seen], series[seen], day) / np.maximum(np.bincount(bins[seen], None, day), 1)
    return np.asarray(np.round(series - course[bins], 9))
