import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plantrc.errors import PlantrcError
from plantrc.readout.documents import MAX_MODEL_BYTES
from plantrc.readout.model_file import load_model, save_model
from plantrc.readout.splits import TEST, TRAIN
from plantrc.run.manifest import SIMULATED_KEY, Column
from plantrc.sensing.training import predict, train
from study.records import dataset, linear_table

TIME_S, COLUMNS = linear_table()
UNITS = {"s0": Column("µm"), "y0": Column("mmol")}


@pytest.fixture(scope="module")
def training():
    return train(dataset(TIME_S, COLUMNS, described=UNITS, simulated=True), state="s*", targets="y*")


@pytest.fixture(scope="module")
def saved(training, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    save_model(training.model, path)
    return path


def test_a_saved_model_comes_back_the_same(training, saved):
    assert load_model(saved) == training.model
    with pytest.raises(PlantrcError, match="already exists"):
        save_model(training.model, saved)
    with pytest.raises(PlantrcError, match=r"not a Training; pass its \.model"):
        save_model(training, saved)


def test_a_notebook_prints_little(training):
    assert "linear model of y0, y1" in repr(training)
    assert len(repr(training) + repr(predict(training.model, training.evaluation.data))) < 200


def test_the_model_has_the_score_and_range_that_it_states(training, saved):
    parts, target = training.evaluation.split.parts(), training.model.targets[0]
    estimates = predict(saved, dataset(TIME_S, COLUMNS)).read()["y0"]
    truth = COLUMNS["y0"][parts == TEST]
    assert np.mean((estimates[parts == TEST] - truth) ** 2) / truth.var() == pytest.approx(
        target.held_out.nmse
    )
    assert target.readout.state_max[1] == COLUMNS["s1"][parts == TRAIN].max()
    np.testing.assert_array_equal(estimates, training.evaluation.predicted("y0"))


@pytest.mark.parametrize(("utc_offset_s", "zone"), [(None, None), (3600, "UTC")])
def test_predictions_have_times_nulls_and_the_simulated_mark(saved, tmp_path, utc_offset_s, zone):
    holed = COLUMNS["s2"].copy()
    holed[[3, 1500]] = np.nan, np.inf
    data = dataset(TIME_S, COLUMNS | {"s2": holed}, utc_offset_s=utc_offset_s)
    predictions = predict(saved, data)
    assert predictions.write_parquet(tmp_path / "out.parquet").rows_estimated == data.n_rows - 2
    assert "trained on simulated data" in predictions.notices[-1]

    table = pq.read_table(tmp_path / "out.parquet")
    assert table.column_names == [
        "time",
        "y0",
        "y1",
        "y0_low",
        "y0_high",
        "y1_low",
        "y1_high",
        "outside_range",
    ]
    assert table.schema.metadata[SIMULATED_KEY] == b"true"
    assert table["time"].type.tz == zone
    assert table["y1"].null_count == 2
    np.testing.assert_array_equal(table["time"].cast("int64"), data.time_us)
    np.testing.assert_array_equal(table["y1"].to_numpy(), predictions.read()["y1"])


def test_a_failed_prediction_leaves_no_file(saved, tmp_path):
    data = dataset(TIME_S, COLUMNS)

    def failing_scan(names):
        yield next(data.scan(names))
        raise PlantrcError("damaged")

    with pytest.raises(PlantrcError, match="damaged"):
        predict(saved, replace(data, scan=failing_scan)).write_parquet(tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())


def test_data_that_does_not_fit_is_refused(saved):
    with pytest.raises(PlantrcError, match=r"takes s0 in µm, but made-up has it in mm"):
        predict(saved, dataset(TIME_S, COLUMNS, described={"s0": Column("mm")}))
    with pytest.raises(PlantrcError, match="needs s1, s2, s3"):
        predict(saved, dataset(TIME_S, {"s0": COLUMNS["s0"]}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "upgrade plantrc"),
        ("plantrc-model", "plantrc-run", "not a model"),
        ('"weights": [', '"weights": [1,', "does not fit the 4 state channels"),
        ('"weights": [', '"weights": [NaN,', "not a finite number"),
        ('"weights": [', '"weights": [1e999,', "not a finite number"),
        ('"weights": [', '"weights": ["1",', "targets.0.readout.weights.0"),
        ('"intercept"', '"offset"', "targets.0.readout.intercept"),
        ('"alpha": ', '"alpha": -', "negative"),
        ('"s1"', '"s0"', "same name"),
        pytest.param("{", "[" * 100_000, "damaged", id="nested"),
    ],
)
def test_a_damaged_model_is_explained(saved, tmp_path, old, new, message):
    (tmp_path / "model").write_bytes(saved.read_bytes().replace(old.encode(), new.encode(), 1))
    with pytest.raises(PlantrcError, match=message):
        load_model(tmp_path / "model")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "model").open("wb") as file:
        file.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(PlantrcError, match="larger than"):
        load_model(tmp_path / "model")


def assert_refused_or_usable(path, content):
    path.write_bytes(content)
    try:
        estimates = predict(path, dataset(TIME_S, COLUMNS)).read()
    except PlantrcError as error:
        assert path.name in str(error) or "made-up" in str(error)
    else:
        assert {len(column) for column in estimates.values()} == {len(TIME_S)}


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text(st.characters()),
    lambda values: st.lists(values, max_size=5) | st.dictionaries(st.text(max_size=3), values, max_size=2),
    max_leaves=5,
)


@given(data=st.data(), value=JSON_VALUES)
def test_no_value_in_any_field_gives_a_traceback(saved, data, value):
    document = node = json.loads(saved.read_bytes())
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list)) or data.draw(st.integers(0, 4)) == 4:
            break
        node = node[key]
    node[key] = value
    assert_refused_or_usable(saved.with_name("fuzzed.json"), json.dumps(document).encode())


@given(start=st.integers(0, 3000), length=st.integers(0, 3000), noise=st.binary(max_size=4))
def test_no_damaged_bytes_give_a_traceback(saved, start, length, noise):
    content = saved.read_bytes()
    assert_refused_or_usable(
        saved.with_name("fuzzed.json"), content[:start] + noise + content[start + length :]
    )
