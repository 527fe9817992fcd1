"""A made-up record of 8 days with very many channels and 9 targets."""

from pathlib import Path

import numpy as np
import pandas as pd

from plantrc.dataset.table import FloatArray

N_DAYS, N_FRAMES, N_TARGETS, N_SOURCES = 8, 3000, 9, 40


def make_data(n_channels: int, seed: int = 0) -> tuple[FloatArray, FloatArray]:
    """Channels mix slow sources of falling strength, with noise. Targets mix the same sources."""
    draws = np.random.default_rng(seed)
    shocks = draws.normal(size=(N_SOURCES, N_FRAMES + 19))
    sources = np.array([np.convolve(each, np.ones(20) / 20**0.5, "valid") for each in shocks])
    state = draws.normal(0.4, 0.1, (n_channels, N_FRAMES))
    state += draws.normal(size=(n_channels, N_SOURCES)) * np.geomspace(0.1, 0.001, N_SOURCES) @ sources
    targets = draws.normal(size=(N_TARGETS, N_SOURCES)) @ sources + draws.normal(size=(N_TARGETS, N_FRAMES))
    return state.T, targets.T


def write_table(path: Path, state: FloatArray, targets: FloatArray) -> None:
    names = [f"pixel_{each}" for each in range(state.shape[1])] + [f"target_{n}" for n in range(N_TARGETS)]
    times = pd.date_range(
        "2026-03-02", periods=len(state), freq=f"{N_DAYS * 86_400 // len(state)}s", name="time"
    )
    pd.DataFrame(np.hstack([state, targets]), times, names).to_parquet(path, use_dictionary=False)
