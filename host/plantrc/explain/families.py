"""The model families. Each is fitted by its library and then kept as plain arrays."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from plantrc.dataset.table import FloatArray
from plantrc.readout.blend import gaussian_bumps
from plantrc.readout.documents import StoredFloat64
from plantrc.readout.trees import Forest

_KERNEL_CELLS_AT_ONCE = 2**17
_MOST_DRAWS = 1000  # for one tree; the forest as a whole still sees every row
_RIDGE_PENALTIES_PER_ROW = np.logspace(-5, 1, 13)
_SVM_TUBE = 0.1  # of the target's standard deviation


class Predictor(Protocol):
    def predict(self, features: FloatArray) -> FloatArray:
        """Shape (n_rows, n_features) gives (n_rows,)."""


@dataclass(frozen=True)
class Capacity:
    """How much detail the families may learn."""

    forest_trees: int
    forest_leaf_rows: int
    boosting_rounds: int
    boosting_depth: int
    boosting_rate: float
    svm_penalty: float
    svm_sharpness: float  # the kernel's gamma, times the number of features


@dataclass(frozen=True, eq=False)
class Linear:
    weights: FloatArray
    offset: float

    def predict(self, features: FloatArray) -> FloatArray:
        return features @ self.weights + self.offset


@dataclass(frozen=True, eq=False)
class SupportVectors:
    """prediction = offset + sum(weights * exp(-|(features - centre) / width - vectors|^2))."""

    centre: StoredFloat64  # (n_features,)
    width: StoredFloat64  # (n_features,)
    vectors: StoredFloat64  # (n_vectors, n_features)
    weights: StoredFloat64  # (n_vectors,)
    offset: float

    def __post_init__(self) -> None:
        shapes = (self.centre.shape, self.width.shape, self.weights.shape)
        if self.vectors.shape != (self.weights.size, self.centre.size) or shapes != (
            (self.n_features,),
            (self.n_features,),
            (self.weights.size,),
        ):
            raise ValueError("the arrays of its support vectors differ in shape")
        if (self.width <= 0).any():
            raise ValueError("its kernel has no width")

    @property
    def n_features(self) -> int:
        return self.centre.size

    def predict(self, features: FloatArray) -> FloatArray:
        rows = (features - self.centre) / self.width
        sums = np.empty(len(rows))
        n_at_once = max(1, _KERNEL_CELLS_AT_ONCE // max(len(self.vectors), 1))
        for start in range(0, len(rows), n_at_once):
            batch = slice(start, start + n_at_once)
            sums[batch] = gaussian_bumps(rows[batch], self.vectors) @ self.weights
        return self.offset + sums


@dataclass(frozen=True)
class Examples:
    """`features` is (n_rows, n_features); `target` and `weights` are (n_rows,)."""

    features: FloatArray
    target: FloatArray
    weights: FloatArray

    def every(self, step: int) -> "Examples":
        return Examples(self.features[::step], self.target[::step], self.weights[::step].copy())

    def standard_features(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        return _standardise(self.features)

    def standard_target(self) -> tuple[FloatArray, float, float]:
        values, mean, scale = _standardise(self.target)
        return values, float(mean), float(scale)


def _standardise(values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The standardised values, their mean and their scale. Rounding noise in a constant stays small."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    scale = np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)
    return (values - mean) / scale, mean, scale


def fit_ridge(examples: Examples) -> Linear:
    from sklearn.linear_model import RidgeCV

    rows, mean, scale = examples.standard_features()
    fitted = RidgeCV(_RIDGE_PENALTIES_PER_ROW * len(rows)).fit(rows, examples.target, examples.weights)
    weights = fitted.coef_ / scale
    return Linear(weights, float(fitted.intercept_ - mean @ weights))


def fit_random_forest(examples: Examples, capacity: Capacity) -> Forest:
    """Breiman's forest. scikit-learn's takes longer to set a small tree up than to grow it."""
    import sklearn
    from sklearn.tree import DecisionTreeRegressor

    target, mean, scale = examples.standard_target()
    rows, (n_rows, n_features) = examples.features.astype(np.float32), examples.features.shape
    generator = np.random.RandomState(0)  # the kind that scikit-learn takes
    trees = []
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for _ in range(capacity.forest_trees):
            draws = np.bincount(generator.randint(n_rows, size=min(n_rows, _MOST_DRAWS)), minlength=n_rows)
            tree = DecisionTreeRegressor(
                max_features=(n_features + 1) // 2,
                min_samples_leaf=capacity.forest_leaf_rows,
                random_state=generator,
            )
            trees.append(tree.fit(rows, target, draws * examples.weights, check_input=False))
    return Forest.from_sklearn(trees).scaled(scale, mean)


def fit_xgboost(examples: Examples, capacity: Capacity) -> Forest:
    import xgboost

    target, mean, scale = examples.standard_target()
    settings = {
        "max_depth": capacity.boosting_depth,
        "eta": capacity.boosting_rate,
        "subsample": 0.7,
        "colsample_bynode": 0.5,
        "max_bin": 64,
        "base_score": 0.0,
        "nthread": 1,  # the tables are small, and threads would cost more than they save
        "seed": 0,
    }
    table = xgboost.DMatrix(examples.features, target, weight=examples.weights, nthread=1)
    booster = xgboost.train(settings, table, capacity.boosting_rounds)
    return Forest.from_xgboost(booster).scaled(scale, mean)


def fit_svm(examples: Examples, capacity: Capacity) -> SupportVectors:
    from sklearn.svm import SVR

    rows, centre, width = examples.standard_features()
    target, mean, scale = examples.standard_target()
    root_gamma = (capacity.svm_sharpness / rows.shape[1]) ** 0.5
    svm = SVR(C=capacity.svm_penalty, epsilon=_SVM_TUBE, gamma=1.0)
    svm.fit(rows * root_gamma, target, examples.weights)
    return SupportVectors(
        centre,
        width / root_gamma,
        svm.support_vectors_,
        scale * svm.dual_coef_[0],
        mean + scale * float(svm.intercept_[0]),
    )
