import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from importers.logs import HOBO, LI6800_HEADER, TOA5, li6800_row
from plantrc.dataset.resampling import Resampler
from plantrc.errors import PlantrcError
from plantrc.importers.importing import import_files
from plantrc.importers.loading import dataset_from_frame, load_dataset
from plantrc.importers.synchronising import estimate_offset
from plantrc.run.manifest import Column

NAN = np.nan
NOISE = np.random.default_rng(3)


def record(seconds, source="record", **columns):
    time = pd.to_datetime(np.asarray(seconds), unit="s", origin="2024-05-13")
    return dataset_from_frame(pd.DataFrame({"time": time, **columns}), source=source)


def resample(seconds, values, grid_s, **options):
    time_us, grid_us = (np.rint(np.array(each) * 1e6).astype(np.int64) for each in (seconds, grid_s))
    return Resampler(time_us, grid_us, **options)(np.array(values, float))


def test_stamps_a_few_seconds_off_keep_their_exact_values():
    assert_array_equal(resample([4, 893, 1807], [1, 50, 2], [0, 900, 1800, 2700]), [1, 50, 2, NAN])


def test_a_slower_instrument_is_interpolated_but_not_across_a_gap():
    seconds, values = [0, 2, 4, 8, 10, 12, 14], [0, 2, 4, 8, 10, NAN, 14]
    assert_array_equal(
        resample(seconds, values, range(-1, 16)), [NAN, *range(5), *[NAN] * 3, 8, 9, 10, *[NAN] * 3, 14, NAN]
    )
    assert_array_equal(resample(seconds, values, range(15), max_gap_us=4_000_000), range(15))


def test_a_longer_logging_interval_is_not_a_row_of_gaps():
    seconds = [*range(0, 300, 5), *range(300, 600, 15)]
    assert_allclose(resample(seconds, seconds, range(580)), range(580))


def test_a_faster_instrument_is_averaged_round_each_row():
    assert_allclose(
        resample(range(9), [0, 0, 8, 4, 0, 4, 16, 0, 0], [0, 4, 8, 12]), [4 / 2.5, 20 / 4, 8 / 2.5, NAN]
    )
    values = np.random.default_rng(0).normal(size=500)
    expected = pd.Series(values).rolling(5, center=True).mean()[5:495:5]
    assert_allclose(resample(range(500), values, range(5, 495, 5)), expected)


def test_the_edge_of_a_gap_is_not_averaged_into_it():
    seconds = [*range(35), *range(150, 200)]
    assert_array_equal(np.isnan(resample(seconds, seconds, [0, 60, 120, 180])), [False, True, True, False])


def test_a_stretch_that_the_clock_ran_twice_is_kept_alone_but_not_joined():
    stepped = record([0, 10, 20, 30, 20, 30, 40], x=range(7))
    assert import_files(stepped).rows == 7
    joined = import_files([record(range(0, 50, 10), y=0), stepped])
    assert_array_equal(joined.data.read(["x"]), [[0, 1, NAN, NAN, 6]])
    assert "ran twice" in joined.notices[-1]


def test_overlapping_downloads_are_put_end_to_end_once():
    first, second = record([0, 1, 1, 2], x=[0, 1, 7, 2]), record([2, 3], x=[2, 3], y=[5, 6])
    data = import_files([second, first, first]).data
    assert_array_equal(data.read(list(data.columns)), [[0, 1, 7, 2, 3], [NAN, NAN, NAN, 5, 6]])


def test_two_loggers_with_the_same_names_go_side_by_side():
    data = import_files([record([0, 1], x=[1, 2]), record([0, 1], "bay 2.csv", x=[3, 4])]).data
    assert_array_equal(data.read(["x", "bay_2_x"]), [[1, 2], [3, 4]])


def test_rows_beyond_the_grid_are_counted_and_a_step_keeps_them():
    records = [record([0, 60], x=1), record([60, 120, 180], y=[1, 2, 3])]
    assert "2 rows before or after" in import_files(records).notices[0]
    assert_array_equal(
        import_files(records, step="1m").data.read(["x", "y"]), [[1, 1, NAN, NAN], [NAN, 1, 2, 3]]
    )


def test_records_that_never_meet_lose_nothing():
    result = import_files([record([0, 1], x=1), record([900, 901], y=2)])
    assert_array_equal(result.data.read(["x", "y"]), [[1, 1, NAN, NAN], [NAN, NAN, 2, 2]])
    assert "shares no time" in result.notices[0]


def test_a_given_offset_moves_all_but_the_first():
    data = import_files([record([0, 60], x=1), record([90, 150], y=[1, 2])], offset="-90s").data
    assert_array_equal(data.read(["y"]), [[1, 2]])


def lamps(seconds):
    """Random levels for five minutes each, dark at night."""
    levels = np.random.default_rng(1).uniform(100, 1500, 2000)
    return levels[(np.asarray(seconds) // 301.7).astype(int)] * (np.asarray(seconds) % 86400 > 8 * 3600)


@pytest.mark.parametrize("offset_s", [-47, 0, 7311])
def test_an_offset_is_found_from_light(offset_s):
    ours, theirs = np.arange(0, 200_000, 10), np.arange(40_000, 130_000, 7)
    noise = np.random.default_rng(2).normal(0, 10, len(theirs))
    found = estimate_offset(
        record(ours, par=lamps(ours)), record(theirs - offset_s, Q=0.8 * lamps(theirs) + noise), "par=Q"
    )
    assert found.offset_us / 1e6 == pytest.approx(offset_s, abs=2)


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        (lambda s: s // 600 % 2, "several offsets"),
        (lambda s: NOISE.normal(size=len(s)), "do not change together"),
        (np.zeros_like, "do not change"),
    ],
)
def test_an_offset_that_the_signal_does_not_show_is_refused(signal, message):
    seconds = np.arange(0, 40_000, 20)
    with pytest.raises(PlantrcError, match=message):
        estimate_offset(record(seconds, par=signal(seconds)), record(seconds, par=signal(seconds)))


def test_a_file_without_a_zone_is_not_merged_with_utc(cli, save, tmp_path):
    files = save(HOBO, "hobo.csv"), save(TOA5, "toa5.dat")
    assert (
        "toa5.dat does not name the time zone"
        in cli("import", *files, "-o", "out.parquet", fails=True).stderr
    )
    assert not (tmp_path / "out.parquet").exists()
    result = json.loads(
        cli("import", *files, "-o", "out.parquet", "--tz", "America/New_York", "--json").stdout
    )
    assert (result["first"], result["rows"]) == ("2024-05-13T10:00:00-04:00", 5)
    assert "--overwrite" in cli("import", files[0], "-o", "out.parquet", fails=True).stderr


def test_what_is_known_survives_in_the_output(save, tmp_path):
    path = save(LI6800_HEADER + li6800_row(1711846770) + "01:59:40\tclamped\n" + li6800_row(1711846830, 2))
    before = import_files(path, tmp_path / "out.parquet", inputs="Offset").data
    after = load_dataset(tmp_path / "out.parquet")
    for field in ("columns", "events", "copies", "utc_offset_s", "other_columns", "format"):
        assert getattr(after, field) == getattr(before, field)
    assert (after.columns["Offset"], after.summer_shift_us.tolist()) == (Column("°C", "input"), [0, 3600e6])
    assert pd.read_parquet(tmp_path / "out.parquet")["date"][1] == "20240331 03:00:30"


def test_a_zone_may_be_given_after_the_import(save, tmp_path):
    import_files(save(HOBO.replace(", GMT-05:00", "")), tmp_path / "out.parquet")
    data = load_dataset(tmp_path / "out.parquet", tz="-05:00")
    assert data.events[0].time_us == data.time_us[2] == load_dataset(save(HOBO)).time_us[2]


def test_a_faulty_cell_leaves_no_output(cli, save, tmp_path):
    path = save("time,x\n2024-05-13 10:00,1\n2024-05-13 11:00,ERR\n2024-05-13 12:00,-9999.0\n")
    assert "line 3, column 'x': 'ERR'" in cli("import", path, "-o", "out.parquet", fails=True).stderr
    assert [each.name for each in tmp_path.iterdir()] == ["table.csv"]
    cli("import", path, "-o", "out.parquet", "--missing", "ERR", "--missing", "-9999")
    assert_array_equal(pd.read_parquet("out.parquet")["x"], [1, NAN, NAN])


def test_a_second_export_may_number_its_rows_anew():
    first, second = (
        record([0, 1, 2], x=[5, 6, 7], Obs=[1, 2, 3]),
        record([1, 2, 3], x=[6, 7, 8], Obs=[1, 2, 3]),
    )
    result = import_files([first, second])
    assert_array_equal(result.data.read(["x"]), [[5, 6, 7, 8]])
    assert result.notices == ("record: one record, with 2 rows in common kept once",)


def test_sync_leaves_alone_the_one_instrument_that_lacks_the_signal():
    seconds = np.arange(40_000, 80_000, 10)
    ours, soil = record(seconds, par=lamps(seconds)), record(seconds, "soil", water=seconds)
    result = import_files([ours, soil, record(seconds - 70, "leaf", Q=lamps(seconds))], sync="par=Q")
    assert result.offsets_s == {"leaf": pytest.approx(70, abs=2)}
    assert_array_equal(result.data.read(["water"]), [seconds])
    assert "soil: its clock is left as it is" in result.notices[0]
    with pytest.raises(PlantrcError, match="'Q' matches no numeric column of soil"):
        import_files([ours, soil], sync="par=Q")
