"""Times `plantrc flowering` beside the usual way, and prints a Markdown table.

The usual way classifies each plot and day as flowered or not. It is given a good base temperature, only
three features and no tuning, and its SVM a sixth of the rows, all of which flatters its time.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from timing import print_table, seconds
from xgboost import XGBClassifier

from plantrc.flowering.evaluation import evaluate_flowering
from plantrc.flowering.inputs import read_flowering_tables
from plantrc.flowering.synthetic import simulate_trial

N_DAYS, BASE_C = 120, 7
CLASSIFIERS: dict[str, tuple[Callable[[], Any], int]] = {
    "XGBoost": (lambda: XGBClassifier(n_estimators=80, max_depth=4, learning_rate=0.15), 30_000),
    "random forest": (lambda: RandomForestClassifier(40, min_samples_leaf=20, n_jobs=-1), 30_000),
    "SVM": (lambda: make_pipeline(StandardScaler(), SVC()), 5_000),
}


def usual_way(paths: dict[str, Path], classifier: Callable[[], Any], n_rows: int) -> float:
    """The RMSE, leaving one environment out."""
    plots, weather = pd.read_csv(paths["observations"]), pd.read_csv(paths["weather"])
    sums = {
        env: (rows.tmean_c - BASE_C).clip(lower=0).cumsum()[:N_DAYS] for env, rows in weather.groupby("env")
    }
    thermal, days = np.array([sums[env] for env in plots.env]), plots.days_to_flower.to_numpy()
    departures = plots.days_to_flower - plots.groupby("env").days_to_flower.transform("mean")
    generator, errors = np.random.default_rng(0), []
    for env in sums:
        train, test = np.flatnonzero(plots.env != env), np.flatnonzero(plots.env == env)
        by_line = departures.iloc[train].groupby(plots.genotype).mean()
        effect = plots.genotype.map(by_line).fillna(0).to_numpy()
        plot = generator.choice(train, n_rows)
        day = np.clip(days[plot] + generator.integers(-30, 31, n_rows), 0, N_DAYS - 1).astype(int)
        model = classifier().fit(np.column_stack([thermal[plot, day], day, effect[plot]]), day >= days[plot])
        plot, day = np.repeat(test, N_DAYS), np.tile(np.arange(N_DAYS), len(test))
        flowered = model.predict(np.column_stack([thermal[plot, day], day, effect[plot]]))
        errors.append(flowered.reshape(len(test), N_DAYS).argmax(axis=1) - days[test])
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def compare(folder: Path) -> Iterator[list[str]]:
    paths = simulate_trial(12, 420, seed=7).write(folder)
    del paths["markers"]
    ways: dict[str, Callable[[], float]] = {
        "plantrc, all its models": lambda: evaluate_flowering(read_flowering_tables(**paths)).score()["rmse"],
        **{f"Daily classifier, {name}": partial(usual_way, paths, *way) for name, way in CLASSIFIERS.items()},
    }
    times_s = []
    for label, way in ways.items():
        from_s = time.perf_counter()
        rmse = way()
        times_s.append(time.perf_counter() - from_s)
        yield [label, f"{seconds(times_s[-1])} s", f"{times_s[-1] / times_s[0]:.1f}", f"{rmse:.2f}"]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print_table(["Timed", "Time", "Ratio", "RMSE, days"], compare(Path(scratch)))
