import json
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from importers.logs import li6400_log
from plantrc.errors import PlantrcError
from plantrc.files import lock_folder
from plantrc.importers.importing import import_into_run
from plantrc.importers.loading import load_dataset
from plantrc.run.manifest import Column, Manifest

STEP_S = 300
START = datetime(2024, 5, 13, 2)  # in Brussels
LIGHT = np.random.default_rng(0).uniform(0, 1500, 8 * 288).round()


def record(run, first, stop):
    seq = np.arange(first, stop)
    time = pd.to_datetime(seq * STEP_S, unit="s", origin="2024-05-13").tz_localize("UTC")
    columns = {"time": time, "seq": seq, "time_source": "host", "span_ms": 1000 * STEP_S}
    frame = pd.DataFrame(columns | {"clip": 200 + LIGHT[seq] / 100 + seq % 3, "par": LIGHT[seq]})
    frame.to_parquet(run / "samples" / f"part-{first:012}.parquet")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "run" / "samples").mkdir(parents=True)
    columns = {"clip": Column("µm", "state"), "par": Column("µmol/m²/s", "input")}
    Manifest("e", "b", "0.1", True, "2024-05-13T00:00:00Z", 1000 * STEP_S, 7200, "r", "s", "", columns).save(
        tmp_path / "run"
    )
    record(tmp_path / "run", 0, 2000)
    return tmp_path / "run"


@pytest.fixture
def log(save):
    def write(first=0, stop=None, name="leaf", late_s=0, gain=0.01):
        start = START + pd.Timedelta(seconds=first * STEP_S + late_s)
        return save(li6400_log(start, LIGHT[first:stop] * gain, LIGHT[first:stop], STEP_S), name)

    return write


def contents(run):
    return {path: path.read_bytes() for path in run.rglob("[!.]*") if path.is_file()}


def test_gas_exchange_becomes_a_target_and_a_second_import_changes_nothing(cli, run, log):
    recorded = contents(run)
    assert "--tz" in cli("import", log(), "--into", run, fails=True).stderr
    cli("import", log(), "--into", run, "--tz", "Europe/Brussels")
    imported = contents(run)
    assert recorded.items() < imported.items()
    assert "nothing changed" in cli("import", log(name="copy"), "--into", run, "--tz", "+02:00").stdout
    assert contents(run) == imported
    scores = {
        score["task"]: score["nmse"] for score in json.loads(cli("eval", run, "--json").stdout)["scores"]
    }
    assert scores["photosynthesis"] < 0.1
    assert_array_equal(*load_dataset(run).read(["par", "li6400_par"]))


def test_an_import_reaches_samples_that_are_recorded_later(run, log):
    import_into_run(log(), run, tz="+02:00")
    record(run, 2000, 2100)
    assert_allclose(load_dataset(run).read(["photosynthesis"]), [LIGHT[:2100] / 100])


def test_grown_and_further_logs_extend_the_same_columns(run, log):
    for path in (
        lambda: log(0, 50),
        lambda: log(0, 100),
        lambda: log(100, 900),
        lambda: log(900, name="other"),
    ):
        result = import_into_run(path(), run, tz="+02:00")
    assert sorted(path.stem for path in run.glob("imports/*.parquet")) == ["leaf", "leaf_2", "other"]
    assert [name for name in result.columns if "photosynthesis" in name] == ["photosynthesis"]
    assert_allclose(result.data.read(["photosynthesis"]), [LIGHT[:2000] / 100])


@pytest.mark.parametrize("change", [{"gain": 0.02}, {"late_s": 86_400}])
def test_a_log_that_disagrees_replaces_an_import_only_when_told_to(run, log, change):
    import_into_run(log(0, 100), run, tz="+02:00")
    with pytest.raises(PlantrcError, match="already has an import named 'leaf'"):
        import_into_run(log(0, 100, **change), run, tz="+02:00")
    data = import_into_run(log(0, 100, **change), run, tz="+02:00", overwrite=True).data
    assert np.nansum(data.read(["Photo"])) == pytest.approx(LIGHT[:100].sum() * change.get("gain", 0.01))


def test_a_clock_that_is_wrong_is_set_by_the_light(run, log):
    result = import_into_run(log(late_s=-1800), run, tz="+02:00", sync="par")
    assert list(result.offsets_s.values()) == [pytest.approx(1800, abs=10)]
    assert_allclose(*result.data.read(["par", "PARi"]))


def test_refusals(run, log):
    with pytest.raises(PlantrcError, match="shares no time with"):
        import_into_run(log(late_s=30 * 86_400), run, tz="+02:00")
    with lock_folder(run / "imports", ""), pytest.raises(PlantrcError, match="another import"):
        import_into_run(log(), run, tz="+02:00")
    assert not list(run.glob("imports/*.parquet"))
