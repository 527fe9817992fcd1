"""Times `explain` beside scikit-learn's permutation importance.

With the argument `drivers`, it counts how often `explain` finds known drivers instead.
scikit-learn gets as few rows as `explain` samples, the same folds, and models of the same size.
"""

import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from timing import print_table, seconds
from xgboost import XGBRegressor

from plantrc.explain.sensors import FAMILIES, explain_target
from plantrc.importers.loading import dataset_from_frame

N_DAYS, N_RECORDS = 8, 20


def record(step_s: int, seed: int, n_noise: int = 5) -> pd.DataFrame:
    """The target follows `b`, and a signal that `a1` and `a2` both see. Noise has memories up to two days."""
    generator, n_rows = np.random.default_rng(seed), N_DAYS * 86_400 // step_s

    def signal(memory_s: float) -> Any:
        kept = np.exp(-step_s / memory_s)
        return lfilter([np.sqrt(1 - kept**2)], [1, -kept], generator.normal(size=n_rows))

    a, b = signal(3600), signal(7200)
    columns = {"a1": a + 0.2 * signal(1), "a2": a + 0.2 * signal(1), "b": b}
    columns |= {
        f"noise{index}": signal(memory_s) for index, memory_s in enumerate(np.geomspace(1, 172_800, n_noise))
    }
    times = pd.date_range("2025-01-01", periods=n_rows, freq=f"{step_s}s")
    return pd.DataFrame({"time": times, **columns, "y": a + np.tanh(b) + 0.3 * signal(600)})


def with_sklearn(frame: pd.DataFrame) -> None:
    rows = frame.iloc[:: len(frame) // 4000]
    features, target = rows.drop(columns=["time", "y"]).to_numpy(), rows.y.to_numpy()
    fold = rows.time.dt.day.to_numpy() % 4
    for held in range(4):
        for model, step in (
            (make_pipeline(StandardScaler(), RidgeCV()), 1),
            (RandomForestRegressor(30, max_features=0.5, min_samples_leaf=5, max_samples=1000), 1),
            (XGBRegressor(n_estimators=60, max_depth=4, max_bin=64, n_jobs=1), 1),
            (make_pipeline(StandardScaler(), SVR(C=2)), 3),
        ):
            model.fit(features[fold != held][::step], target[fold != held][::step])
            permutation_importance(model, features[fold == held][::3], target[fold == held][::3], n_repeats=4)


def compare(n_columns: int) -> list[object]:
    frame = record(1, 0, n_columns - 3)
    from_s = time.perf_counter()
    explain_target(dataset_from_frame(frame), "y")
    between_s = time.perf_counter()
    with_sklearn(frame)
    ours_s, theirs_s = between_s - from_s, time.perf_counter() - between_s
    return [n_columns, f"{seconds(ours_s)} s", f"{seconds(theirs_s)} s", f"{theirs_s / ours_s:.1f}"]


def known_drivers() -> None:
    results = [explain_target(dataset_from_frame(record(300, seed)), "y") for seed in range(1, N_RECORDS + 1)]
    noise = [driver for result in results for driver in result.drivers if "noise" in driver.name]
    print("| Family | Records with the drivers first | Noise channels that matter |\n|---|---|---|")
    for family in FAMILIES:
        n_first = sum(set(result.ranking(family)[:2]) == {"a1 + a2", "b"} for result in results)
        n_false = sum(driver.families[family].matters for driver in noise)
        print(f"| {family} | {n_first} of {N_RECORDS} | {n_false} of {len(noise)} |")
    n_agreed = sum({"a1 + a2", "b"} <= set(result.agreed) for result in results)
    n_false = sum(driver.agreement == "all" for driver in noise)
    print(f"| all agree | {n_agreed} of {N_RECORDS} | {n_false} of {len(noise)} |")


if __name__ == "__main__":
    if sys.argv[1:] == ["drivers"]:
        known_drivers()
    else:
        print_table(["Columns", "plantrc", "scikit-learn", "Ratio"], map(compare, (8, 40)))
