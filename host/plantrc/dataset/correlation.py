"""The correlation of two series with holes, at every lag at once."""

import numpy as np

from plantrc.dataset.table import FloatArray


def lagged_correlation(first: FloatArray, second: FloatArray, most_lag: int) -> tuple[FloatArray, FloatArray]:
    """Of `first[t]` with `second[t + lag]`, for lags from -`most_lag` to `most_lag`; and the points compared.

    Both have mean 0, and NaN where they are missing. A lag with nothing to compare gives 0.
    """
    size = 1 << int(max(len(first), len(second), most_lag + 1) + most_lag).bit_length()
    (a, a_squared, a_present), (b, b_squared, b_present) = (
        [np.fft.rfft(each, size) for each in (np.nan_to_num(x), np.nan_to_num(x) ** 2, ~np.isnan(x))]
        for x in (first, second)
    )
    products, a_energy, b_energy, counts = (
        np.fft.irfft(x.conj() * y, size)[np.arange(-most_lag, most_lag + 1)]
        for x, y in ((a, b), (a_squared, b_present), (a_present, b_squared), (a_present, b_present))
    )
    # A flat overlap fits anything.
    is_known = (a_energy > max(1e-6 * a_energy.max(), 0)) & (b_energy > max(1e-6 * b_energy.max(), 0))
    return np.where(is_known, products / np.sqrt(np.where(is_known, a_energy * b_energy, 1)), 0), counts
