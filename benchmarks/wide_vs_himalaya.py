"""Time the wide readout beside himalaya and scikit-learn on the same work, and print a Markdown table.

Each standardises the training frames, chooses each of 9 targets' penalty among 20 by leaving out each
training day, fits, and scores the test days.
"""

import time
from collections.abc import Iterator

import numpy as np
from himalaya.kernel_ridge import KernelRidgeCV
from made_wide import N_DAYS, N_FRAMES, N_TARGETS, make_data
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer, StandardScaler
from timing import print_table, seconds

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.study.wide_fits import run_row_trial

N_CHANNELS = 20_000
ALPHAS = np.logspace(0, 7, 20)
LARGEST_DISAGREEMENT = 1e-6
# Each day's label: 1 trains, and -1 tests.
SPLITS = {"Days alternate": [1, -1] * 4, "7 days train, 1 tests": [1] * 7 + [-1]}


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


def compare(split: str, state: FloatArray, targets: FloatArray) -> list[str]:
    day = np.arange(N_FRAMES) * N_DAYS // N_FRAMES
    times_s, scores = [], []
    for solve in (with_plantrc, with_himalaya, with_sklearn):
        # Each gets the layout that it is fastest on: channel by channel, or frame by frame.
        laid_out = state if solve is with_plantrc else np.ascontiguousarray(state)
        from_s = time.perf_counter()
        scores.append(solve(laid_out, targets, np.array(SPLITS[split])[day], day))
        times_s.append(time.perf_counter() - from_s)
    if np.ptp(scores, axis=0).max() > LARGEST_DISAGREEMENT:
        raise SystemExit(f"the scores differ: {scores}")
    return [split, *(f"{seconds(taken_s)} s" for taken_s in times_s), f"{min(times_s[1:]) / times_s[0]:.1f}"]


if __name__ == "__main__":
    data = make_data(N_CHANNELS)
    header = ["Split", "plantrc", "himalaya", "scikit-learn", "Ratio to the faster"]
    print_table(header, (compare(split, *data) for split in SPLITS))
