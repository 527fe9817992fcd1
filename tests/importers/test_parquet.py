import subprocess
import sys
from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from plantrc.dataset.table import BATCH_ROWS
from plantrc.errors import PlantrcError
from plantrc.importers import parquet
from plantrc.importers.loading import dataset_from_frame, load_dataset
from plantrc.run.manifest import SIMULATED_KEY

# Summer time begins in Brussels between these two.
STAMPS = pd.to_datetime(["2024-03-31 00:00", "2024-03-31 02:00"])
STAMPS_US = [1711843200_000000, 1711850400_000000]


@pytest.fixture(params=["file", "memory"])
def load(request, tmp_path):
    """Load a frame or an Arrow table directly, or by way of a Parquet file with a misleading name."""
    if request.param == "memory":
        return dataset_from_frame

    def through_file(table):
        path = tmp_path / "data.csv"
        pq.write_table(table, path) if isinstance(table, pa.Table) else table.to_parquet(path)
        return load_dataset(path)

    return through_file


@pytest.mark.parametrize(
    ("stamps", "offset_s"),
    [
        *((STAMPS.as_unit(unit), None) for unit in ("s", "ms", "us", "ns")),
        (STAMPS.tz_localize("UTC"), 0),
        (STAMPS.tz_localize("UTC").tz_convert("Europe/Brussels"), 3600),
        (STAMPS.tz_localize("UTC").tz_convert("-03:30"), -12600),
        (STAMPS.strftime("%d.%m.%Y %H:%M"), None),
    ],
)
@pytest.mark.parametrize("as_index", [False, True])
def test_times(load, stamps, offset_s, as_index):
    frame = pd.DataFrame({"x": [1, 2]}, index=stamps)
    dataset = load(frame if as_index else frame.reset_index(names="when"))
    assert (dataset.time_us.tolist(), dataset.utc_offset_s) == (STAMPS_US, offset_s)
    assert (list(dataset.columns), dataset.notices, dataset.simulated) == (["x"], (), False)


def test_date_and_time_columns(load):
    table = pa.table({"day": [date(2024, 3, 31)] * 2, "at": [time(0), time(2)]})
    assert load(table).time_us.tolist() == STAMPS_US


@pytest.mark.parametrize("elapsed", [[0, 2], pd.to_timedelta([0, 2], unit="s")])
def test_elapsed_time(load, elapsed):
    dataset = load(pd.DataFrame({"time": elapsed}))
    assert dataset.time_us.tolist() == [0, 2_000_000]
    assert "only relative" in dataset.notices[-1]


def test_every_numeric_type_becomes_float64(load):
    bits = [None if row % 5 == 0 else row % 3 % 2 for row in range(30)]
    kinds = (pa.float32(), pa.float64(), pa.int8(), pa.uint64(), pa.bool_(), pa.string(), pa.large_string())
    columns = {str(kind): pa.array(bits).cast(kind) for kind in kinds}
    columns["decimal"] = pa.array([bit if bit is None else Decimal(bit) for bit in bits])
    columns["words"] = columns["bool"].cast(pa.string()).dictionary_encode()
    columns["codes"] = columns["int8"].dictionary_encode()
    table = pa.table({"time": range(30), **columns, "empty": pa.nulls(30), "nested": [[1]] * 30})
    dataset = load(table.slice(11))
    assert list(dataset.columns) == [*columns, "empty"]
    assert_array_equal(dataset.read(list(columns)), [np.array(bits[11:], float)] * len(columns))
    assert np.isnan(dataset.read(["empty"])).all()


@pytest.mark.parametrize("shuffled", [False, True])
def test_long_tables_come_in_chunks_without_rows_that_have_no_time(load, shuffled):
    count = np.arange(BATCH_ROWS + 5_000)
    frame = pd.DataFrame({"time": pd.to_datetime(count, unit="s"), "x": count, "text": count.astype(str)})
    frame.loc[::100, "time"] = pd.NaT
    dataset = load(frame.sample(frac=1, random_state=0) if shuffled else frame)
    kept = count[count % 100 > 0]
    assert len(list(dataset.scan(["x"]))) == 2
    assert_array_equal(dataset.time_us, kept * 1_000_000)
    assert_array_equal(dataset.read(["text", "x", "x"]), [kept] * 3)


def test_faults_wait_until_their_column_is_used(load):
    table = pa.table([[0, 1], [1.0, np.inf], [1, 2], ["a", "b"], [3, 4], [5, 6]], ["time", *"abbbc"])
    dataset = load(table)
    assert_array_equal(dataset.read(["c"]), [[5, 6]])
    for name, message in {
        "a": "row 2, column 'a': 'inf'",
        "b": "columns named 'b'",
        "z": "no numeric",
    }.items():
        with pytest.raises(PlantrcError, match=message):
            dataset.read([name])


def test_simulated_mark(load):
    assert load(pa.table({"time": [0]}, metadata={SIMULATED_KEY: b"true"})).simulated


def test_no_rows(load):
    with pytest.raises(PlantrcError, match="has no rows"):
        load(pd.DataFrame({"time": STAMPS[:0]}))


def test_a_frame_may_have_mixed_columns_and_may_change_later():
    frame = pd.DataFrame({"mixed": [1.5, "ERR"], 7: [1.0, 2.0]}, index=STAMPS.to_period("h"))
    dataset = dataset_from_frame(frame)
    frame.iloc[0, 1] = 9.0
    assert dataset.time_us.tolist() == STAMPS_US
    assert_array_equal(dataset.read(["7"]), [[1, 2]])
    with pytest.raises(PlantrcError, match="row 2, column 'mixed': 'ERR' is not a number"):
        dataset.read(["mixed"])


def test_a_file_rewritten_after_loading_is_refused(tmp_path):
    path = tmp_path / "data.parquet"
    pd.DataFrame({"time": [0], "x": [1]}).to_parquet(path)
    dataset = load_dataset(path)
    pd.DataFrame({"time": [5, 6], "x": [2, 3]}).to_parquet(path)
    with pytest.raises(PlantrcError, match="changed while"):
        dataset.read(["x"])


def test_parts_must_agree(tmp_path):
    pq.write_table(pa.table({"time": [0], "x": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"time": [1], "y": [1]}), tmp_path / "b.parquet")
    with pytest.raises(PlantrcError, match=r"b\.parquet does not have the same columns"):
        load_dataset(tmp_path)


def test_slow_imports_stay_off_the_parquet_path(tmp_path):
    path = tmp_path / "data.parquet"
    columns = {"x": [1, np.nan], "flag": [True, False], "note": ["a", "b"]}
    pd.DataFrame(columns, index=STAMPS.tz_localize("UTC")).to_parquet(path)
    code = (
        "import sys; from plantrc.importers.loading import load_dataset;"
        "load_dataset(sys.argv[1]).read(['x', 'flag']);"
        "print({'pandas', 'scipy', 'pyarrow.dataset', 'pyarrow.compute'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "set()"


def test_times_that_pandas_keeps_as_a_range(load):
    index = pd.RangeIndex(1711843200, 1711850401, 7200, name="time")
    assert load(pd.DataFrame({"x": [1, 2]}, index=index)).time_us.tolist() == STAMPS_US


def test_int96_times_do_not_wrap_round(tmp_path):
    stamps = np.array(["2024-03-31", "2300-01-01"], "M8[us]")
    table, path = pa.table({"time": stamps, "x": [1, 2]}), tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert_array_equal(load_dataset(path).time_us, stamps.astype(np.int64))


def test_load_dataset_takes_what_is_in_memory_too():
    data = load_dataset(pd.DataFrame({"x": [1, -9]}, index=STAMPS), missing="-9")
    assert_array_equal(data.read(["x"]), [[1, np.nan]])
    assert load_dataset(data) is data and repr(data) == "<Dataset 'the frame': 2 rows, 1 numeric columns>"


def test_a_wide_table_is_read_in_groups_of_columns_until_a_row_group_is_too_large(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_COLUMNS_AT_ONCE", 2)
    monkeypatch.setattr(parquet, "_VALUES_IN_A_WHOLE_GROUP", 15)
    values = np.arange(50.0).reshape(5, 10)
    table = pa.table([np.arange(10), *values], ["time", *"abcde"])
    with pq.ParquetWriter(tmp_path / "wide.parquet", table.schema) as writer:
        for rows in (table[:2], table[2:5], table[5:9], table[9:]):
            writer.write_table(rows)
    assert_array_equal(load_dataset(tmp_path / "wide.parquet").read(list("edcba")), values[::-1])
