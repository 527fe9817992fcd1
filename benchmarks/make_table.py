"""Write a made-up table of 8 clips, 9 targets and an input: `make_table.py PATH DAYS STEP_S`."""

import sys

import numpy as np
import pandas as pd

N_CLIPS, N_TARGETS, N_DRIVERS = 8, 9, 5
_DRIVER_STEP_S = 1800


def make_table(days: int, step_s: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    time_s = np.arange(0, days * 86_400, step_s)
    knots_s = np.arange(0, time_s[-1] + _DRIVER_STEP_S, _DRIVER_STEP_S)
    drivers = np.array([np.interp(time_s, knots_s, rng.normal(size=len(knots_s))) for _ in range(N_DRIVERS)])
    drivers[0] += np.sin(2 * np.pi * time_s / 86_400)

    frame = pd.DataFrame({"time": pd.Timestamp("2024-03-04", tz="UTC") + pd.to_timedelta(time_s, unit="s")})
    # The clips miss one driver, so that no target can be read perfectly.
    for clip in range(N_CLIPS):
        signal = rng.normal(size=N_DRIVERS - 1) @ drivers[:-1]
        frame[f"clip_{clip + 1}"] = 200 + 0.1 * signal + 0.05 * rng.normal(size=len(time_s))
    for target in range(N_TARGETS):
        frame[f"target_{target + 1}"] = rng.normal(size=N_DRIVERS) @ drivers + 0.3 * rng.normal(
            size=len(time_s)
        )
    frame["driver"] = drivers[0]
    return frame


if __name__ == "__main__":
    make_table(int(sys.argv[2]), int(sys.argv[3])).to_parquet(sys.argv[1])
