"""The NARMA recurrence. For order k, and lags that are s samples long:

    y[i] = 0.3 y[i-1] + beta y[i-1] (y[i-s] + y[i-2s] + ... + y[i-ks]) + 1.5 u[i-ks] u[i-1] + 0.1

y is 0 before sample ks. The standard form has s = 1 and beta = 0.05. The paper's (Pieters et al. 2022) has
lags of a minute, and beta = 0.05 / k, which keeps every order stable.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from plantrc.dataset.table import FloatArray
from plantrc.errors import PlantrcError

NarmaForm = Literal["paper", "standard"]

# 0.3 to the power of a lag's samples must not underflow.
MOST_SAMPLES_IN_A_LAG = 300
# A stable series stays near or below 1, and one that passes this never comes back.
_DIVERGED = 10.0
# With fewer values than this in a lag, a call of NumPy costs more than Python takes to compute them.
_FEWEST_VALUES_BY_LAG = 25


class Narma:
    """Several orders at once, fed with one input in consecutive pieces."""

    def __init__(self, orders: Sequence[int], form: NarmaForm, samples_per_lag: int = 1) -> None:
        if min(orders) < 1 or not 1 <= samples_per_lag <= MOST_SAMPLES_IN_A_LAG:
            raise PlantrcError(
                f"NARMA needs an order of at least 1, and 1 to {MOST_SAMPLES_IN_A_LAG} samples in a lag"
            )
        self._orders, self._form, self._lag = np.array(orders), form, samples_per_lag
        self._betas = (0.05 / self._orders if form == "paper" else np.full(len(orders), 0.05))[:, None]
        self._past_inputs = np.zeros(max(orders) * samples_per_lag)
        self._past = np.zeros((len(orders), len(self._past_inputs)))
        self._n_fed = 0

    def feed(self, inputs: FloatArray) -> FloatArray:
        """The series for the next samples, shape (n_orders, len(inputs))."""
        depth, n_new = len(self._past_inputs), len(inputs)
        n_padded = -(-n_new // self._lag) * self._lag
        u = np.concatenate([self._past_inputs, inputs, np.zeros(n_padded - n_new)])
        drive = np.empty((len(self._orders), n_padded))
        for row, reach in zip(drive, (self._orders * self._lag).tolist(), strict=True):
            row[:] = 1.5 * u[depth - reach :][:n_padded] * u[depth - 1 :][:n_padded] + 0.1
            row[: max(reach - self._n_fed, 0)] = 0
        solve = self._by_lag if self._lag * len(drive) >= _FEWEST_VALUES_BY_LAG else self._by_sample
        with np.errstate(all="ignore"):
            series = solve(drive)[:, : depth + n_new]
        if (diverged := ~(np.abs(series) < _DIVERGED).all(axis=1)).any():
            advice = "choose a lower order, or the paper's form" if self._form == "standard" else "scale it"
            raise PlantrcError(
                f"the {self._form} NARMA of order {self._orders[diverged][0]} diverges on this input, "
                f"so it has no score; {advice}"
            )
        self._past_inputs, self._past = u[n_new : depth + n_new], series[:, n_new:]
        self._n_fed += n_new
        return series[:, depth:]

    def _by_sample(self, drive: FloatArray) -> FloatArray:
        """The past and the new series."""
        series, lag, depth = np.hstack([self._past, drive]), self._lag, self._past.shape[1]
        reaches, betas = (self._orders * lag).tolist(), self._betas[:, 0].tolist()
        for row, reach, beta in zip(series, reaches, betas, strict=True):
            y, sums = row.tolist(), row[depth - reach : depth].reshape(-1, lag).sum(axis=0).tolist()
            for i in range(depth, len(y)):
                y[i] += (0.3 + beta * sums[i % lag]) * y[i - 1]
                sums[i % lag] += y[i] - y[i - reach]
            row[:] = y
        return series

    def _by_lag(self, drive: FloatArray) -> FloatArray:
        """As `_by_sample`. Within one lag the sum is known, so the rest is linear."""
        n_orders, n_past = len(self._orders), int(self._orders.max())
        lags = np.hstack([self._past, drive]).reshape(n_orders, -1, self._lag).swapaxes(0, 1).copy()
        sums = np.array([lags[n_past - k : n_past, index].sum(0) for index, k in enumerate(self._orders)])
        flat = lags.reshape(-1, self._lag)
        oldest = (np.arange(n_past, len(lags))[:, None] - self._orders) * n_orders + np.arange(n_orders)
        # The factor on the sample before, which only the lags that enter and leave the sum change.
        betas = np.repeat(self._betas, self._lag, axis=1)
        factors = 0.3 + betas * sums
        for new, before, leaving in zip(lags[n_past:], lags[n_past - 1 :, :, -1:], oldest, strict=False):
            decay = np.multiply.accumulate(factors, axis=1)
            new /= decay
            np.add.accumulate(new, axis=1, out=new)
            new += before
            new *= decay
            factors += betas * (new - flat.take(leaving, axis=0))
        return lags.swapaxes(0, 1).reshape(n_orders, -1)


def narma(
    inputs: ArrayLike, order: int = 10, form: NarmaForm = "standard", samples_per_lag: int = 1
) -> FloatArray:
    """The NARMA series of evenly spaced inputs. A divergence raises PlantrcError.

    The standard form takes the inputs as they are. The paper's centres them, and scales them by 0.2 over
    their largest magnitude; at a sample each second it has 60 `samples_per_lag`.
    """
    u = np.asarray(inputs, np.float64)
    if u.ndim != 1 or not len(u) or not np.isfinite(u).all():
        raise PlantrcError("NARMA needs one series of inputs, with none missing")
    if form == "paper":
        u = 0.2 * (u - u.mean()) / (np.abs(u).max() or 1)
    return np.asarray(Narma([order], form, samples_per_lag).feed(u)[0])
