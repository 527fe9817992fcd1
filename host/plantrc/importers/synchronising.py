"""The offset between two clocks, from a signal that both sides measured.

Changes of the signal are correlated, not its levels: every day's light looks like every other's.
"""

from dataclasses import dataclass

import numpy as np

from plantrc.dataset.correlation import lagged_correlation
from plantrc.dataset.daytime import HOUR_US, SECOND_US, usual_step_us
from plantrc.dataset.resampling import Resampler
from plantrc.dataset.selection import find_columns, match_columns
from plantrc.dataset.table import Dataset, FloatArray, is_present
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, load_dataset

_MAX_OFFSET_US = 13 * HOUR_US
_MOST_POINTS = 1 << 20
_LEAST_CORRELATION = 0.5
# A second peak leaves at least this many times the best one's misfit, or the two cannot be told apart.
_LEAST_LEAD = 1.5
# In standard errors. Among so many lags, chance alone reaches 5.
_LEAST_SIGNIFICANCE = 7
# The same, counting only the changes that agree: one or two switches of a lamp look like any others.
_LEAST_SUPPORT = 2
_FEWEST_CHANGES = 12
# A smooth, noisy signal shows its changes only over several steps.
_SCALES = (1, 8, 64)


@dataclass(frozen=True)
class ClockOffset:
    """Add `offset_us` to the times of the record. `correlation` is that of the two signals' changes."""

    offset_us: int
    correlation: float


def has_signal(data: Dataset, signal: str) -> bool:
    return bool(find_columns(data, _signal_names(data, signal)[1]))


def estimate_offset(reference: Data, data: Data, signal: str = "par") -> ClockOffset:
    """How far the clock of `data` is behind that of `reference`; each is what `load_dataset` takes.

    `signal` names the column in both, or in each as `REFERENCE=OTHER`.
    """
    reference, data = load_dataset(reference), load_dataset(data)
    sides = []
    for side, name in zip((reference, data), _signal_names(data, signal), strict=True):
        if len(matches := match_columns(side, name, "--sync")) > 1:
            raise PlantrcError(f"--sync {name!r} matches {len(matches)} columns of {side.source}; name one")
        (values,) = side.read(matches)
        sides.append((side.time_us[is_present(values)], values[is_present(values)]))
    problem = f"cannot find the clock offset of {data.source} from {signal!r}"
    advice = "check --tz, choose another signal with --sync, or give the offset with --offset"
    if min(len(time_us) for time_us, _ in sides) <= _FEWEST_CHANGES:
        raise PlantrcError(f"{problem}: it has too few readings; {advice}")
    from_us = max(time_us[0] for time_us, _ in sides) - _MAX_OFFSET_US
    to_us = min(time_us[-1] for time_us, _ in sides) + _MAX_OFFSET_US
    if to_us <= from_us + _MAX_OFFSET_US:
        raise PlantrcError(f"{problem}: it lies more than 13 hours from {reference.source}; {advice}")
    fine_us, coarse_us = sorted(usual_step_us(time_us) for time_us, _ in sides)
    step_us = max(min(fine_us, coarse_us // 3), coarse_us // 30, -(-(to_us - from_us) // _MOST_POINTS))
    grid_us = np.arange(from_us, to_us, step_us)
    signals = [Resampler(time_us, grid_us)(values) for time_us, values in sides]

    reason = "the two signals do not change together"
    for scale in _SCALES:
        width = scale * max(1, round(coarse_us / step_us))
        first, second = (_changes(values, width) for values in signals)
        correlations, counts = lagged_correlation(second, first, _MAX_OFFSET_US // step_us)
        # A short overlap fits anything.
        correlations[counts < max(counts.max() / 4, _FEWEST_CHANGES * width)] = 0
        peak = int(correlations.argmax())
        if (best := float(correlations[peak])) < _LEAST_CORRELATION or peak in (0, len(correlations) - 1):
            continue
        strength = np.arctanh(min(best, 0.95))
        if strength * np.sqrt(counts[peak] / width) < _LEAST_SIGNIFICANCE:
            continue
        n_changes = _count_changes(first, second, peak - len(correlations) // 2) / width
        too_few = strength * np.sqrt(n_changes) < _LEAST_SUPPORT
        if too_few or 1 - _best_rival(correlations, peak) < _LEAST_LEAD * max(1 - best, 0.02):
            reason = "several offsets fit about as well, as the signal repeats itself or changes too seldom"
            continue
        before, after = correlations[peak - 1], correlations[peak + 1]
        between = (before - after) / (2 * min(before - 2 * best + after, -1e-12))
        lag = peak - len(correlations) // 2 + between
        resolution_us = SECOND_US // 10 if coarse_us < 10 * SECOND_US else SECOND_US
        return ClockOffset(round(lag * step_us / resolution_us) * resolution_us, min(best, 1.0))
    raise PlantrcError(f"{problem}: {reason}; {advice}")


def _signal_names(data: Dataset, signal: str) -> list[str]:
    return [signal, signal] if signal in data.columns or "=" not in signal else signal.split("=", 1)


def _changes(values: FloatArray, width: int) -> FloatArray:
    """The mean of the next `width` points less that of the last, or NaN where any is missing."""
    missing = np.isnan(values)
    if missing.all() or len(values) <= 2 * width:
        return np.full(2, np.nan)
    sums = np.cumsum(np.where(missing, 0, values - np.nanmean(values)))
    holes = np.cumsum(missing)
    changes = sums[2 * width :] - 2 * sums[width:-width] + sums[: -2 * width]
    return np.where(holes[2 * width :] > holes[: -2 * width], np.nan, changes)


def _count_changes(first: FloatArray, second: FloatArray, lag: int) -> float:
    """Over about how many points the agreement at `lag` is spread."""
    first, second = first[max(lag, 0) :], second[max(-lag, 0) :]
    products = np.nan_to_num(first[: len(second)] * second[: len(first)])
    return float(products.sum() ** 2 / (products**2).sum())


def _best_rival(correlations: FloatArray, peak: int) -> float:
    """The highest correlation beyond the peak's own slopes."""
    low = np.flatnonzero(correlations < correlations[peak] / 2)
    start, stop = low[low < peak].max(initial=0), low[low > peak].min(initial=len(correlations))
    return float(max(correlations[:start].max(initial=0), correlations[stop:].max(initial=0)))
