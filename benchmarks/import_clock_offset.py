"""How well `import --sync` finds a known clock offset in made-up light, as a Markdown table."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from plantrc.dataset.table import Dataset, FloatArray
from plantrc.errors import PlantrcError
from plantrc.importers.loading import dataset_from_frame
from plantrc.importers.synchronising import estimate_offset

N_TRIALS = 20
DAY_S = 86_400

Light = Callable[[FloatArray], FloatArray]


def lamps(rng: np.random.Generator) -> Light:
    """A new level every 5 to 60 minutes, and 8 hours of night."""
    changes_s = np.cumsum(rng.uniform(300, 3600, 2000))
    levels = rng.uniform(50, 600, len(changes_s) + 1)
    return lambda time_s: levels[np.searchsorted(changes_s, time_s)] * (time_s % DAY_S > 8 * 3600)


def sun(rng: np.random.Generator) -> Light:
    knots_s = np.arange(0, 12 * DAY_S, 600)
    clouds = rng.uniform(0.3, 1, len(knots_s))
    return lambda time_s: (
        2000 * np.maximum(0, -np.cos(2 * np.pi * time_s / DAY_S)) * np.interp(time_s, knots_s, clouds)
    )


def record(stamps_s: FloatArray, par: FloatArray) -> Dataset:
    return dataset_from_frame(pd.DataFrame({"time": pd.to_datetime(stamps_s, unit="s"), "par": par}))


def measure(
    label: str,
    make: Callable[[np.random.Generator], Light],
    steps_s: tuple[int, int],
    span_s: int,
    same: bool = True,
) -> None:
    errors_s = []
    n_trials = N_TRIALS if same else 5 * N_TRIALS
    for seed in range(1000, 1000 + n_trials):
        rng = np.random.default_rng(seed)
        light = make(rng)
        offset_s = rng.uniform(-7200, 7200)
        ours_s = np.arange(0, span_s + DAY_S, steps_s[0], dtype=float)
        theirs_s = np.arange(0, span_s, steps_s[1], dtype=float) + rng.uniform(9, 11) * 3600
        ours = light(ours_s) + rng.normal(0, 3, len(ours_s))
        theirs = 0.85 * (light if same else make(rng))(theirs_s) + rng.normal(0, 3, len(theirs_s))
        try:
            found = estimate_offset(record(ours_s, ours), record(theirs_s - offset_s, theirs))
        except PlantrcError:
            continue
        errors_s.append(abs(found.offset_us / 1e6 - offset_s))
    errors = f"{np.median(errors_s):.1f} s | {max(errors_s):.1f} s" if errors_s else " | "
    print(
        f"| {label} | {steps_s[0]} s, {steps_s[1]} s | {len(errors_s)} of {n_trials} | {errors} |", flush=True
    )


if __name__ == "__main__":
    print("| Signal | Steps | Found | Median error | Worst |\n|---|---|---|---|---|")
    measure("Random lamps, 1 day", lamps, (1, 3), DAY_S)
    measure("Random lamps, 4 hours", lamps, (10, 30), 4 * 3600)
    measure("Sun and clouds, 7 days", sun, (60, 900), 7 * DAY_S)
    measure("Unrelated lamps, 4 hours", lamps, (10, 30), 4 * 3600, same=False)
