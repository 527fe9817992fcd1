"""Finding a stretch of input that was played several times, and how alike the state answered it.

Inputs have shape (n_cells,) and states (n_channels, n_cells). Both are standardised, evenly spaced in time,
and NaN where missing.
"""

from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray

MOST_CELLS = 20_000
_WINDOWS = (1560, 360, 132, 72, 24)
_N_TEMPLATES = 40
# A template must rise and fall, or every dawn would pass for a repeat. This is its path over its range.
_LEAST_WINDING, _PIECES_OF_A_PATH = 1.8, 12
# In standard deviations.
_SMALLEST_SWING, _LARGEST_MISMATCH = 0.3, 0.15
_AGREEMENT_CELLS = 5
# Chance matches are few and short.
_SMALLEST_SHARE_OF_RECORD = 0.15
_WASHOUT_SHARE = 0.25


@dataclass(frozen=True)
class Repeats:
    """The first cell of each play, and their common length. One may hang over an end of the record."""

    starts: IntArray
    length: int

    def of(self, series: FloatArray) -> FloatArray:
        """Shape (..., n_plays, length)."""
        cells = self.starts[:, None] + np.arange(self.length)
        return np.where(
            (cells >= 0) & (cells < series.shape[-1]), series.take(cells, axis=-1, mode="clip"), np.nan
        )


def find_repeats(inputs: FloatArray) -> Repeats | None:
    """Windows from all over the record are slid along it, and the one that recurs most is widened."""
    # A transform is fast for a length with only small factors.
    size = min(odd << (len(inputs) // odd).bit_length() for odd in (1, 3, 5))
    filled = np.nan_to_num(inputs)
    spectrum, squares = np.fft.rfft(filled, size), np.concatenate([[0], np.cumsum(filled**2)])
    for window in (window for window in _WINDOWS if 2 * window <= len(inputs)):
        firsts = np.linspace(0, len(inputs) - window, _N_TEMPLATES).astype(int)
        templates = _those_that_wind(inputs[firsts[:, None] + np.arange(window)])
        products = np.fft.irfft(spectrum * np.fft.rfft(templates, size).conj(), size)
        distances = squares[window:] - squares[:-window] - 2 * products[:, : len(inputs) - window + 1]
        limits = window * templates.var(axis=1) * _LARGEST_MISMATCH**2 - (templates**2).sum(axis=1)
        best = max(map(_closest_of_each_run, distances, limits), key=len, default=firsts[:0])
        if len(best) > 1 and (found := _widened(inputs, Repeats(best, window))):
            return found
    return None


def _those_that_wind(templates: FloatArray) -> FloatArray:
    n_templates, window = templates.shape
    pieces = templates[:, : window - window % _PIECES_OF_A_PATH].reshape(n_templates, _PIECES_OF_A_PATH, -1)
    paths = pieces.mean(axis=2)
    winds = np.abs(np.diff(paths)).sum(axis=1) > _LEAST_WINDING * np.ptp(paths, axis=1)
    return np.asarray(templates[winds & (templates.std(axis=1) > _SMALLEST_SWING)])


def _closest_of_each_run(distances: FloatArray, limit: float) -> IntArray:
    runs = np.flatnonzero(np.diff(distances < limit, prepend=False, append=False)).reshape(-1, 2)
    return np.array([start + distances[start:stop].argmin() for start, stop in runs.tolist()], np.int64)


def _widened(inputs: FloatArray, core: Repeats) -> Repeats | None:
    """Either way for as long as the plays agree, without one running into the next."""
    spacing = int(np.diff(core.starts).min())
    plays = Repeats(core.starts - spacing, 2 * spacing).of(inputs)
    steps = np.abs(np.diff(plays, axis=0))
    mismatch = np.nansum(steps, axis=0) / np.maximum(np.count_nonzero(~np.isnan(steps), axis=0), 1)
    # A jump that falls in the next cell in one play is no disagreement.
    lasting = np.convolve(mismatch > 2 * _LARGEST_MISMATCH, np.ones(_AGREEMENT_CELLS))[
        _AGREEMENT_CELLS // 2 :
    ]
    differs = lasting[: 2 * spacing] > _AGREEMENT_CELLS / 2
    after = int(np.append(differs[spacing:], True).argmax())
    before = min(int(np.append(differs[:spacing][::-1], True).argmax()), spacing - after)
    found = Repeats(core.starts - before, before + after)
    is_enough = len(found.starts) * found.length >= _SMALLEST_SHARE_OF_RECORD * len(inputs)
    return found if is_enough and found.length >= _PIECES_OF_A_PATH else None


def consistency(state: FloatArray, repeats: Repeats) -> float | None:
    """The mean correlation of a channel with itself in the next play.

    The start of a play still shows what came before, and is left out. The rest loses its own straight
    line, as a drifting sensor would otherwise agree with itself.
    """
    plays = repeats.of(state)[..., int(_WASHOUT_SHARE * repeats.length) :]
    seen = ~np.isnan(plays)

    def centred(values: FloatArray) -> FloatArray:
        filled = np.where(seen, values, 0)
        means = filled.sum(-1, keepdims=True) / np.maximum(seen.sum(-1, keepdims=True), 1)
        return np.asarray(seen * (filled - means))

    values, ramp = centred(plays), centred(np.arange(plays.shape[-1], dtype=np.float64))
    values -= ramp * (values * ramp).sum(-1, keepdims=True) / np.maximum((ramp**2).sum(-1, keepdims=True), 1)
    earlier, later = values[:, :-1] * seen[:, 1:], values[:, 1:] * seen[:, :-1]
    products = (earlier * later).sum(axis=(1, 2))
    scale = np.sqrt((earlier**2).sum(axis=(1, 2)) * (later**2).sum(axis=(1, 2)))
    is_known = scale > 1e-12
    return float((products[is_known] / scale[is_known]).mean()) if is_known.any() else None
