"""A photograph as the row of numbers that the cache holds: colours, a count of channels, and statistics."""

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float32]

_COLOUR_LEVELS = 8
_N_COLOURS = _COLOUR_LEVELS**3


def colour_shares(pixels: NDArray[np.uint8]) -> Numbers:
    """The share of the pixels in each box of the RGB cube. Cover and damage are sums of these."""
    red, green, blue = (pixels.reshape(-1, 3) // (256 // _COLOUR_LEVELS)).astype(np.intp).T
    boxes = (red * _COLOUR_LEVELS + green) * _COLOUR_LEVELS + blue
    return (np.bincount(boxes, minlength=_N_COLOURS) / len(boxes)).astype(np.float32)


def pack(pixels: NDArray[np.uint8], statistics: Numbers) -> Numbers:
    """`statistics` is (n_layers, 3, n_channels)."""
    return np.concatenate(
        [colour_shares(pixels), [statistics.shape[-1]], statistics.ravel()], dtype=np.float32
    )


def unpack(rows: Numbers) -> tuple[Numbers, Numbers]:
    """The colour shares and the statistics of several photographs, of which some may be all NaN."""
    n_channels = int(np.nanmax(rows[:, _N_COLOURS]))
    return rows[:, :_N_COLOURS], rows[:, _N_COLOURS + 1 :].reshape(len(rows), -1, 3, n_channels)
