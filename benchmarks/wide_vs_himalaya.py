"""Time the wide readout beside himalaya and scikit-learn on the same work, and print a Markdown table.

    python benchmarks/wide_vs_himalaya.py [--frames 3000] [--channels 20000] [--table FILE.parquet]

Each standardises the training frames, chooses each of 9 targets' penalty among 20 by leaving out each
training day, fits, and scores the test days. `--table` writes the made-up data instead, for `plantrc eval`.
"""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from himalaya.kernel_ridge import KernelRidgeCV
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer, StandardScaler

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.study.wide_fits import run_row_trial

N_DAYS, N_TARGETS, N_SOURCES = 8, 9, 40
ALPHAS = np.logspace(0, 7, 20)
LARGEST_DISAGREEMENT = 1e-6
# Each day's label: 1 trains, and -1 tests.
SPLITS = {"7 days train, 1 tests": [1] * 7 + [-1], "days alternate": [1, -1] * 4}

Solver = Callable[[FloatArray, FloatArray, IntArray, IntArray], FloatArray]


def make_data(n_frames: int, n_channels: int) -> tuple[FloatArray, FloatArray]:
    """Channels mix slow sources of falling strength, with noise. Targets mix the same sources."""
    draws = np.random.default_rng(0)
    shocks = draws.normal(size=(N_SOURCES, n_frames + 19))
    sources = np.array([np.convolve(each, np.ones(20) / 20**0.5, "valid") for each in shocks])
    state = draws.normal(0.4, 0.1, (n_channels, n_frames))
    state += draws.normal(size=(n_channels, N_SOURCES)) * np.geomspace(0.1, 0.001, N_SOURCES) @ sources
    targets = draws.normal(size=(N_TARGETS, N_SOURCES)) @ sources + draws.normal(size=(N_TARGETS, n_frames))
    return state.T, targets.T


def with_plantrc(state: FloatArray, targets: FloatArray, labels: IntArray, day: IntArray) -> FloatArray:
    trial = run_row_trial(list(state.T), targets, labels, day, None, ALPHAS)
    assert trial is not None
    return np.array([trial.nmse(index) for index in range(N_TARGETS)])


def with_himalaya(state: FloatArray, targets: FloatArray, labels: IntArray, day: IntArray) -> FloatArray:
    known, unseen = standardised(state, labels)
    model = KernelRidgeCV(ALPHAS, fit_intercept=True, cv=list(day_folds(day[labels > 0])), warn=False)
    return nmse(model.fit(known, targets[labels > 0]).predict(unseen), targets[labels < 0])


def with_sklearn(state: FloatArray, targets: FloatArray, labels: IntArray, day: IntArray) -> FloatArray:
    """On one precomputed kernel. `RidgeCV` with folds would form it again for every penalty and fold."""
    known, unseen = standardised(state, labels)
    kernel, truth = known @ known.T, targets[labels > 0]
    errors = np.zeros((len(ALPHAS), N_TARGETS))
    for train, test in day_folds(day[labels > 0]):
        inner, outer, mean = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)], truth[train].mean(0)
        centring = KernelCenterer().fit(inner)
        inner, outer = centring.transform(inner), centring.transform(outer)
        for total, alpha in zip(errors, ALPHAS, strict=True):
            model = KernelRidge(alpha, kernel="precomputed").fit(inner, truth[train] - mean)
            total += ((model.predict(outer) + mean - truth[test]) ** 2).sum(axis=0)
    model = KernelRidge(ALPHAS[errors.argmin(axis=0)], kernel="precomputed").fit(
        kernel, truth - truth.mean(0)
    )
    return nmse(unseen @ (known.T @ model.dual_coef_) + truth.mean(0), targets[labels < 0])


def standardised(state: FloatArray, labels: IntArray) -> tuple[FloatArray, FloatArray]:
    scaler = StandardScaler(copy=False)
    return scaler.fit_transform(state[labels > 0]), scaler.transform(state[labels < 0])


def day_folds(day: IntArray) -> Iterator[tuple[IntArray, IntArray]]:
    return ((np.flatnonzero(day != each), np.flatnonzero(day == each)) for each in np.unique(day))


def nmse(estimates: FloatArray, truth: FloatArray) -> FloatArray:
    return np.asarray(((estimates - truth) ** 2).mean(axis=0) / truth.var(axis=0))


def write_table(path: str, state: FloatArray, targets: FloatArray) -> None:
    names = [f"pixel_{each}" for each in range(state.shape[1])] + [f"target_{n}" for n in range(N_TARGETS)]
    times = pd.date_range(
        "2026-03-02", periods=len(state), freq=f"{N_DAYS * 86_400 // len(state)}s", name="time"
    )
    pd.DataFrame(np.hstack([state, targets]), times, names).to_parquet(path, use_dictionary=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=3000)
    parser.add_argument("--channels", type=int, default=20_000)
    parser.add_argument("--table")
    arguments = parser.parse_args()
    state, targets = make_data(arguments.frames, arguments.channels)
    if arguments.table:
        write_table(arguments.table, state, targets)
        return
    day = np.arange(arguments.frames) * N_DAYS // arguments.frames
    solvers: dict[str, Solver] = {
        "plantrc": with_plantrc,
        "himalaya": with_himalaya,
        "scikit-learn": with_sklearn,
    }
    print("| Split | Solver | Seconds | CPU seconds | Times ours | Largest difference in NMSE |")
    print("|---|---|---|---|---|---|")
    for split, by_day in SPLITS.items():
        ours = None
        for name, solve in solvers.items():
            # Each gets the layout that it is fastest on: channel by channel, or frame by frame.
            laid_out = state if solve is with_plantrc else np.ascontiguousarray(state)
            started, started_cpu = time.perf_counter(), time.process_time()
            scores = solve(laid_out, targets, np.array(by_day)[day], day)
            seconds, cpu_s = time.perf_counter() - started, time.process_time() - started_cpu
            ours = ours or (seconds, scores)
            difference = np.abs(scores - ours[1]).max()
            row = f"{seconds:.1f} | {cpu_s:.1f} | {seconds / ours[0]:.1f} | {difference:.0e}"
            print(f"| {split} | {name} | {row} |", flush=True)
            if difference > LARGEST_DISAGREEMENT:
                raise SystemExit(f"{name} gives other scores")


if __name__ == "__main__":
    main()
