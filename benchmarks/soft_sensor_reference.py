"""The method of `--readout best` as a script on pandas and scikit-learn. Prints each target's NMSE as JSON.

    python benchmarks/soft_sensor_reference.py TABLE.parquet

It thins the training rows as plantrc does, and tests on the last quarter. It makes no intervals, baselines
or verdicts, and saves nothing.
"""

import json
import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

ALPHAS = np.logspace(-4, 6, 21)
MOST_ROWS, ROWS_FOR_A_TREE = 12_000, 1500


def views(table: pd.DataFrame) -> dict[str, Any]:
    state = table.filter(like="leaf_thickness")
    step_s = (table.index[1] - table.index[0]).total_seconds()
    constants_s = [each for each in 86_400 / 3.0 ** np.arange(16) if each >= 0.6 * step_s]
    changes = [
        state - state.ewm(alpha=-np.expm1(-step_s / each), adjust=False).mean() for each in constants_s
    ]
    changes += [state - state.rolling("24h").max(), state - state.rolling("24h").min()]
    angle = 2 * np.pi * np.arange(len(state)) * step_s / 86_400
    clock = [np.sin(angle), np.cos(angle)]
    everything = np.column_stack([state, *clock, *changes])
    n_state = state.shape[1]
    return {
        "linear": everything[:, :n_state],
        "present": everything[:, : n_state + 2],
        "drift-free": everything[:, n_state:],
        "level": everything,
        "trees": everything,
    }


def fit_and_predict(name: str, features: Any, targets: Any, unseen: Any, n_trees: int) -> Any:
    if name == "trees":
        trees = ExtraTreesRegressor(n_trees, min_samples_leaf=3, max_features=0.33, n_jobs=-1, random_state=0)
        trees.set_params(bootstrap=True, max_samples=min(ROWS_FOR_A_TREE, len(targets)))
        return np.column_stack([trees.fit(features, each).predict(unseen) for each in targets.T])
    kernel = Nystroem(
        gamma=0.55 / features.shape[1], n_components=150 if name == "present" else 300, random_state=0
    )
    steps = [StandardScaler(), *[kernel] * (name != "linear"), RidgeCV(ALPHAS, alpha_per_target=True)]
    return make_pipeline(*steps).fit(features, targets).predict(unseen)


def last_quarter_nmse(table: pd.DataFrame) -> dict[str, float]:
    table = table.set_index("time")
    names = [name for name in table.columns if not name.startswith("leaf_thickness")]
    targets, n_train = table[names].to_numpy(), len(table) * 3 // 4
    rows = np.arange(0, n_train, -(-n_train // MOST_ROWS))
    folds = [
        (rows[before], rows[fold])
        for before, fold in TimeSeriesSplit(4, test_size=len(rows) // 6).split(rows)
    ]
    forward, final = [], []
    for name, features in views(table).items():
        forward.append(
            np.vstack([fit_and_predict(name, features[a], targets[a], features[b], 12) for a, b in folds])
        )
        final.append(fit_and_predict(name, features[rows], targets[rows], features[n_train:], 48))
    checked, tested = targets[np.concatenate([fold for _, fold in folds])], targets[n_train:]
    scores = {}
    for index, name in enumerate(names):
        shares = nnls(np.array(forward)[:, :, index].T, checked[:, index])[0]
        errors = shares @ np.array(final)[:, :, index] - tested[:, index]
        scores[name] = float(np.mean(errors**2) / tested[:, index].var())
    return scores


if __name__ == "__main__":
    print(json.dumps(last_quarter_nmse(pd.read_parquet(sys.argv[1]))))
