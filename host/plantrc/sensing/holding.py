"""How seldom a blend may be computed. Kernels and trees are costly, and rows may be a second apart."""

from collections.abc import Mapping

import numpy as np

from plantrc.dataset.daytime import SECOND_US
from plantrc.dataset.table import BoolArray, is_present
from plantrc.sensing.sample import Sample
from plantrc.sensing.validation import Validated

_REFRESHES_US = tuple(seconds * SECOND_US for seconds in (2, 5, 10, 20, 60))
_MOST_ERROR_ADDED = 0.05


def longest_harmless_refresh_us(
    sample: Sample, step_us: int, validated: Mapping[str, Validated], trains: BoolArray
) -> int:
    """For how long the estimates of all `validated` targets may be held; 0 if not at all.

    The estimates are compared with later readings. The change between two readings would not do, as the
    instrument's noise is part of that, and costs a held estimate no more than a fresh one.
    """
    candidates_us = [refresh_us for refresh_us in _REFRESHES_US if refresh_us > 1.5 * step_us]
    for name, check in validated.items():
        if not candidates_us:
            break
        (readings,) = sample.data.read([name])
        read = np.flatnonzero(is_present(readings))
        read_us = sample.local_us[read]
        for place, refresh_us in enumerate(candidates_us):
            # A held estimate is half a refresh old on average. Sparse readings give a longer lag.
            later = np.searchsorted(read_us[:-1], sample.local_us[check.rows] + refresh_us // 2)
            kept = trains[read[later]] & (read[later] > check.rows)
            fresh, held = (
                np.sum((check.estimates - truth)[kept] ** 2) for truth in (check.truth, readings[read[later]])
            )
            if not held < (1 + _MOST_ERROR_ADDED) * fresh:
                del candidates_us[place:]
                break
    return max(candidates_us, default=0)
