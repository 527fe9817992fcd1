"""What a careful user of another library would write for one subset of the clips; prints each target's NMSE.

    python benchmarks/reference_eval.py scikit-learn|reservoirpy TABLE

All targets are fitted at once, for 20 penalties, leaving out each training day. It does not compute the
baselines, intervals, verdicts or last-quarter scores that plantrc adds.
"""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

ALPHAS = np.logspace(-2, 7.5, 20)

# From a penalty, the training state and targets, and another state: the estimates for that one.
Estimate = Callable[[float, Any, Any, Any], Any]


def ridge_of(library: str) -> Estimate:
    if library == "reservoirpy":
        from reservoirpy.nodes import Ridge as Node

        return lambda alpha, state, targets, other: Node(ridge=alpha).fit(state, targets).run(other)
    from sklearn.linear_model import Ridge

    return lambda alpha, state, targets, other: Ridge(alpha).fit(state, targets).predict(other)


def standardised(train: Any, other: Any) -> tuple[Any, Any]:
    mean, deviation = train.mean(axis=0), train.std(axis=0)
    return (train - mean) / deviation, (other - mean) / deviation


def evaluate(path: str, estimate: Estimate) -> dict[str, float]:
    frame = pd.read_parquet(path)
    target_names = list(frame.filter(like="target").columns)
    state, targets = frame.filter(like="clip").to_numpy(), frame[target_names].to_numpy()
    day, day_share = np.divmod(((frame["time"] - frame["time"][0]) / pd.Timedelta(days=1)).to_numpy(), 1)
    in_core = (day_share >= 2 / 24 - 1e-9) & (day_share < 22 / 24 - 1e-9)
    trains, tests = in_core & (day % 2 == 0), in_core & (day % 2 == 1)
    train_state, train_targets = state[trains], targets[trains]

    # Neighbouring days share a fold where there are more than 10, as in plantrc.
    n_days = int(day[trains].max()) // 2 + 1
    folds = day[trains] // 2 * min(n_days, 10) // n_days
    errors = np.zeros((len(ALPHAS), len(target_names)))
    for fold in np.unique(folds):
        fold_state, left_out_state = standardised(train_state[folds != fold], train_state[folds == fold])
        fold_targets, left_out_targets = train_targets[folds != fold], train_targets[folds == fold]
        for index, alpha in enumerate(ALPHAS):
            predicted = estimate(alpha, fold_state, fold_targets, left_out_state)
            errors[index] += ((predicted - left_out_targets) ** 2).sum(axis=0)

    best, nmse = ALPHAS[errors.argmin(axis=0)], np.empty(len(target_names))
    train_state, test_state = standardised(train_state, state[tests])
    for alpha in np.unique(best):
        truth = targets[tests][:, best == alpha]
        predicted = estimate(alpha, train_state, train_targets[:, best == alpha], test_state)
        nmse[best == alpha] = ((predicted.reshape(truth.shape) - truth) ** 2).mean(axis=0) / truth.var(axis=0)
    return dict(zip(target_names, nmse.tolist(), strict=True))


if __name__ == "__main__":
    found = evaluate(sys.argv[2], ridge_of(sys.argv[1]))
    print(json.dumps({"scores": [{"task": task, "nmse": nmse} for task, nmse in found.items()]}))
