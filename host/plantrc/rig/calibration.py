"""Raw counts to units and back, along straight lines between calibration points."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = Sequence[Sequence[float]]


def to_units(points: Points, counts: ArrayLike) -> NDArray[np.float64]:
    """Beyond the outer points the lines go on: a clamped reading would look like a real one."""
    known_counts, known_values = np.array(sorted(map(tuple, points)), dtype=np.float64).T
    line = np.searchsorted(known_counts[1:-1], counts)
    slopes = np.diff(known_values) / np.diff(known_counts)
    return np.asarray(known_values[line] + (np.asarray(counts) - known_counts[line]) * slopes[line])


def to_counts(points: Points, values: ArrayLike) -> NDArray[np.float64]:
    return to_units([[value, counts] for counts, value in points], values)
