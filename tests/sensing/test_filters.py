import numpy as np
import pandas as pd
import pytest
from scipy.signal import lsim

from plantrc.readout.filters import HOURS, FilterBank, RunningFilters, count_signals

CONSTANTS_S = (100.0, 5000.0)
BANK = FilterBank(
    np.zeros(1),
    np.full(1, -99.0),
    np.full(1, 99.0),
    np.eye(1),
    CONSTANTS_S,
    np.zeros((HOURS, count_signals(1, 2))),
)


def signals(time_s, level, cuts=(), wanted=True):
    time_us, state = np.asarray(time_s) * 10**6, np.asarray(level)[:, None]
    filters = RunningFilters(BANK, time_us[0], state[0])
    columns = (time_us, state, np.broadcast_to(wanted, len(state)))
    pieces = zip(*(np.split(column, cuts) for column in columns), strict=True)
    return np.vstack([filters.advance(*piece) for piece in pieces])


def test_the_high_passes_are_those_of_scipy_at_uneven_times():
    rng = np.random.default_rng(0)
    time_s = np.cumsum(rng.integers(1, 40, 200)) * 10
    level = np.concatenate([[0], np.cumsum(rng.normal(size=199))])
    every_s = np.arange(time_s[0], time_s[-1] + 1, 10)
    found = signals(time_s, level, cuts=[1, 34, 35, 130])
    for place, constant_s in enumerate(CONSTANTS_S, 1):
        system = ([constant_s, 0], [constant_s, 1])
        _, expected, _ = lsim(system, np.interp(every_s, time_s, level), every_s - every_s[0])
        np.testing.assert_allclose(found[:, place], expected[(time_s - time_s[0]) // 10], atol=1e-9)


@pytest.mark.parametrize("share", [0, 0.01, 0.3])
def test_wanting_few_rows_changes_none_of_their_signals(share):
    rng = np.random.default_rng(2)
    time_s, level = np.cumsum(rng.integers(0, 40, 1000)), np.cumsum(rng.normal(size=1000))
    wanted = (rng.random(1000) < share) | (np.arange(1000) == 900)
    found = signals(time_s, level, cuts=[300], wanted=wanted)
    np.testing.assert_allclose(found, signals(time_s, level)[wanted], atol=1e-9)


def test_the_extremes_are_those_of_the_last_24_hours_across_gaps():
    rng = np.random.default_rng(1)
    hours = np.setdiff1d(np.arange(300), [*range(60, 66), *range(120, 170)])
    level = rng.uniform(-0.9, 0.9, len(hours))
    window = pd.Series(level, pd.to_datetime(hours, unit="h")).rolling("24h")
    found = signals(hours * 3600, level, cuts=[50, 51])[HOURS:]
    np.testing.assert_allclose(found[:, 3], (level - window.max())[HOURS:])
    np.testing.assert_allclose(found[:, 4], (window.min() - level)[HOURS:])


def test_one_spike_does_not_set_the_day_s_extreme():
    level = np.zeros(20)
    level[5] = 10
    assert signals(np.arange(20) * 600, level)[-1, 3] == -2
