"""The readout and the day split as scikit-learn objects. Importing this module imports scikit-learn."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.importers.loading import dataset_from_frame
from plantrc.readout import ridge
from plantrc.readout.moments import Moments
from plantrc.readout.splits import TEST, TRAIN, Split, SplitRule, split_rows

_N_BLOCKS = 5


class RidgeReadout(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge with an intercept on the standardised state, as `StandardScaler` and `Ridge(alpha)` give it.

    With no `alpha`, each target gets the penalty that does best when each of the `groups` given to `fit` is
    left out in turn. Without groups those are 5 consecutive blocks, since neighbouring rows are too alike
    to test each other. `coef_` and `intercept_` are in the columns' own units, and `alpha_` is per target.
    """

    def __init__(self, alpha: float | None = None) -> None:
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        if self.alpha is not None and not 0 <= self.alpha < math.inf:
            raise ValueError(f"alpha must be None or a number from 0 up, not {self.alpha}")
        state, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        n_rows, n_features = state.shape
        block = np.arange(n_rows) * min(_N_BLOCKS, n_rows) // n_rows
        if groups is not None:
            block = np.unique(column_or_1d(groups), return_inverse=True)[1]
            if len(block) != n_rows:
                raise ValueError(f"groups has {len(block)} values for {n_rows} rows")
        fold = ridge.group_into_folds(block.max() + 1)[block]
        columns = [*state.T, *np.asarray(targets, np.float64).reshape(n_rows, -1).T]
        parts = [_selector(fold == number) for number in range(fold.max() + 1)]
        folds = Moments.stack([Moments.of([column[rows] for column in columns]) for rows in parts])

        alphas = np.full(
            len(columns) - n_features, ridge.ALPHA_WITHOUT_FOLDS if self.alpha is None else self.alpha
        )
        if self.alpha is None and len(folds) > 1:
            alphas = ridge.best_alphas(folds.all_but_each(), folds, n_features)
        train = folds.total()
        weights = ridge.fit(train, n_features, alphas[None, :]).weights[:, 0]
        means = train.origin + train.offset
        which = slice(None) if targets.ndim > 1 else 0
        self.alpha_, self.coef_ = alphas[which], weights.T[which]
        self.intercept_ = (means[n_features:] - means[:n_features] @ weights)[which]
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_.T + self.intercept_
        )


def _selector(is_chosen: NDArray[np.bool_]) -> slice | IntArray:
    """A slice where the rows are consecutive, as that copies nothing."""
    rows = np.flatnonzero(is_chosen)
    return slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] == len(rows) - 1 else rows


class DaySplit(BaseCrossValidator):  # type: ignore[misc]
    """The `days` split of `plantrc eval`: whole days, cut in the night, without their guards.

    There is one split, in which days alternate; with `leave_one_out`, each day in turn is the test. The
    times come from `groups`, or else from the index of a DataFrame `X`. Days are cut at midnight, unless
    `light` gives the light in each row.
    """

    def __init__(self, leave_one_out: bool = False, light: ArrayLike | None = None) -> None:
        self.leave_one_out = leave_one_out
        self.light = light

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[IntArray, IntArray]]:
        split = self._split(X, groups)
        if not self.leave_one_out:
            parts = split.parts()
            yield np.flatnonzero(parts == TRAIN), np.flatnonzero(parts == TEST)
            return
        cores = list(map(np.arange, split.blocks.core_starts, split.blocks.core_stops))
        for day, core in enumerate(cores):
            yield np.concatenate(cores[:day] + cores[day + 1 :]), core

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(self._split(X, groups).blocks.starts) if self.leave_one_out else 1

    def _split(self, X: Any, groups: Any) -> Split:
        times = getattr(X, "index", None) if groups is None else pd.Index(groups)
        if not isinstance(times, pd.DatetimeIndex):
            raise PlantrcError("DaySplit needs times: give X a DatetimeIndex, or pass the times as `groups`")
        if not times.is_monotonic_increasing:
            raise PlantrcError("DaySplit needs rows in time order, with no time missing")
        light = {} if self.light is None else {"light": np.asarray(self.light, np.float64)}
        if any(len(values) != len(times) for values in light.values()):
            raise PlantrcError(f"DaySplit needs one value of `light` for each of the {len(times)} rows")
        data = dataset_from_frame(pd.DataFrame({"time": times, **light}), source="X")
        return split_rows(data, SplitRule("days"), inputs=list(light))
