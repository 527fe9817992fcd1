import numpy as np
import pytest

from plantrc.dataset.daytime import Clock
from plantrc.errors import PlantrcError
from plantrc.readout.splits import DROPPED, TEST, TRAIN, SplitRule, split_rows
from study.records import DAY_S, dataset, times_s


def split_of(time_s, rule="days", exclude=(), utc_offset_s=None, **columns):
    data = dataset(time_s, {"x": time_s, **columns}, utc_offset_s=utc_offset_s)
    return split_rows(data, SplitRule.parse(data, rule, exclude))


def test_days_alternate_from_local_midnight_with_guards():
    time_s = times_s(8, 600, start_s=-7200)
    local_s = time_s - time_s[0]
    in_core = (local_s % DAY_S >= 7200) & (local_s % DAY_S < DAY_S - 7200)
    expected = np.where(in_core, np.where(local_s // DAY_S % 2, TEST, TRAIN), DROPPED)
    np.testing.assert_array_equal(split_of(time_s, utc_offset_s=7200).parts(), expected)


@pytest.mark.parametrize(
    ("dawn_h", "light_h", "cut"), [(6, 16, "02:00"), (20, 12, "14:00"), (3, 16, "23:00")]
)
@pytest.mark.parametrize("start_h", [0, 15])
def test_days_are_cut_in_the_middle_of_the_dark_period(dawn_h, light_h, cut, start_h):
    time_s = times_s(8, 300, start_s=start_h * 3600)
    par = 200.0 * ((time_s / 3600 - dawn_h) % 24 < light_h)
    split = split_of(time_s, PAR_umol=par)
    assert split.blocks.cut_time == cut

    is_test = split.parts() == TEST
    assert not is_test[time_s < time_s[0] + DAY_S].any()
    np.testing.assert_array_equal(
        split_of(time_s, PAR_umol=np.where(is_test, 77, par)).parts(), split.parts()
    )


@pytest.mark.parametrize("level", [100.0, np.nan])
def test_without_a_dark_period_days_are_cut_at_midnight(level):
    time_s = times_s(8, 600)
    blocks = split_of(time_s, light=np.full(len(time_s), level)).blocks
    assert (blocks.cut_time, blocks.light) == ("00:00", None)


@pytest.mark.parametrize(("days", "step_s"), [(0.05, 1), (3, 60), (200, DAY_S)])
def test_short_or_coarse_records_get_eight_blocks(days, step_s):
    split = split_of(times_s(days, step_s))
    parts = split.parts()
    used = parts[parts != DROPPED]
    assert not split.blocks.are_days
    assert used[np.flatnonzero(np.diff(used, prepend=0))].tolist() == [TRAIN, TEST] * 4


def test_days_without_rows_do_not_upset_the_alternation():
    time_s = times_s(16, 600)
    parts = split_of(time_s[time_s // DAY_S % 2 == 0]).parts()
    assert np.count_nonzero(parts == TEST) == np.count_nonzero(parts == TRAIN) == 4 * 120


def test_last_counts_the_rows_that_are_left_after_exclusion():
    flags = [1, 1, 0, np.nan, 0, 0, 0, 0, 0, 0, 2, 0, 0]
    parts = split_of(np.arange(13), "last:0.25", ["bad"], bad=flags).parts()
    assert parts.tolist() == [0, 0, 1, 1, 1, 1, 1, 1, 1, -1, 0, -1, -1]


def test_a_column_gives_test_training_folds_and_unused_rows():
    split = split_of(np.arange(10), "column:part", part=[-1, -300, 0, np.nan, 1, 1, 2, 3, 3, 1])
    assert split.labels.tolist() == [-1, -1, 0, 0, 1, 1, 2, 3, 3, 1]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("random", "takes days, last:0.25 or column:NAME"),
        ("last:25", "between 0 and 1"),
        ("last:nan", "between 0 and 1"),
        ("last", "between 0 and 1"),
        ("last:0.99", "no training rows"),
        ("column:onse", "did you mean ones"),
        ("column:ones", "no test rows"),
        ("column:halves", "holds 0.5"),
        ("column:*", "name one"),
    ],
)
def test_a_wrong_split_is_explained(rule, message):
    with pytest.raises(PlantrcError, match=message):
        split_of(np.arange(20), rule, ones=np.ones(20), halves=np.full(20, 0.5))


@pytest.mark.parametrize(("step_s", "n_bins"), [(1, 144), (600, 144), (1800, 48), (7 * DAY_S, 1)])
def test_jitter_moves_no_row_to_another_bin_of_the_clock(step_s, n_bins):
    time_s = times_s(3000 * step_s / DAY_S, step_s)
    exact = dataset(time_s, {})
    jittered = dataset(time_s + np.random.default_rng(0).uniform(-0.002, 0.002, len(time_s)), {})
    assert Clock.of(jittered).n_bins == n_bins
    np.testing.assert_array_equal(
        Clock.of(jittered).runs(jittered.time_us), Clock.of(exact).runs(exact.time_us)
    )
