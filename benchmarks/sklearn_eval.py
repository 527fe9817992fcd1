"""What a careful user of scikit-learn would write for `plantrc eval TABLE`; prints each target's NMSE.

All targets are fitted at once, for 20 penalties, leaving out each training day. It does not compute the
baselines, intervals, verdicts or last-quarter scores that plantrc adds.
"""

import json
import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.preprocessing import StandardScaler

ALPHAS = np.logspace(-2, 7.5, 20)


def evaluate(path: str) -> dict[str, float]:
    frame = pd.read_csv(path, engine="pyarrow") if path.endswith(".csv") else pd.read_parquet(path)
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
    for fitted, left_out in LeaveOneGroupOut().split(train_state, groups=folds):
        scaler = StandardScaler()
        fold_state, fold_targets = scaler.fit_transform(train_state[fitted]), train_targets[fitted]
        left_out_state, left_out_targets = scaler.transform(train_state[left_out]), train_targets[left_out]
        for index, alpha in enumerate(ALPHAS):
            predicted = Ridge(alpha).fit(fold_state, fold_targets).predict(left_out_state)
            errors[index] += ((predicted - left_out_targets) ** 2).sum(axis=0)

    scaler = StandardScaler()
    ridge = Ridge(ALPHAS[errors.argmin(axis=0)]).fit(scaler.fit_transform(train_state), train_targets)
    squared_errors = (ridge.predict(scaler.transform(state[tests])) - targets[tests]) ** 2
    nmse = squared_errors.mean(axis=0) / targets[tests].var(axis=0)
    return dict(zip(target_names, nmse.tolist(), strict=True))


if __name__ == "__main__":
    scores = [{"task": task, "nmse": nmse} for task, nmse in evaluate(sys.argv[1]).items()]
    print(json.dumps({"scores": scores}))
