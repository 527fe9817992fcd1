import json
import os
import re
import shutil
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from plantrc.batch import cache
from plantrc.batch import runs as batch_runs
from plantrc.batch.cache import Cache
from plantrc.batch.runs import compare_runs
from plantrc.batch.workers import Workers
from plantrc.errors import PlantrcError
from plantrc.importers.loading import load_dataset
from plantrc.readout.splits import TEST, TRAIN
from plantrc.study.evaluation import evaluate
from plantrc.study.full_study import run_study

OPTIONS = {"state": ["s*"], "targets": ["y*"], "tasks": ["targets"]}
STATE = ["s0", "s1", "s2", "s3"]


@pytest.fixture
def compare(tmp_path):
    def run(runs, **options):
        return compare_runs(
            runs, **{"workers": Workers(1), "cache": Cache(tmp_path / "cache")} | OPTIONS | options
        )

    return run


def test_each_run_is_studied_as_on_its_own_and_runs_are_the_observations(compare, runs):
    comparison = compare(runs)
    assert comparison.runs[2].document == json.loads(json.dumps(run_study(runs[2], **OPTIONS).to_json()))
    nmse, row = [score.nmse for score in comparison.by_task()["y0"]], comparison.variation[0]
    assert (row["runs"], row["beyond_clock"], row["sd"]) == (4, 4, pytest.approx(np.std(nmse, ddof=1)))
    low, high = stats.t.interval(0.95, 3, np.mean(nmse), stats.sem(nmse))
    assert (row["ci_low"], row["ci_high"]) == pytest.approx((max(low, 0), high), rel=1e-3)


def test_transfer_is_that_of_scikit_learn(compare, runs):
    rows = compare(runs, alpha=3).transfer
    (row,) = (each for each in rows if (each["from"], each["to"], each["task"]) == (2, 4, "y0"))
    parts = evaluate(runs[1], **OPTIONS).split.parts()
    source, other = pd.read_parquet(runs[1]), pd.read_parquet(runs[3])
    scalers = [StandardScaler().fit(table[STATE][parts == TRAIN]) for table in (source, other)]
    model = Ridge(3).fit(scalers[0].transform(source[STATE][parts == TRAIN]), source.y0[parts == TRAIN])
    test = other[parts == TEST]
    expected = [1 - model.score(scaler.transform(test[STATE]), test.y0) for scaler in scalers]
    assert [row["nmse"], row["nmse_rescaled"]] == pytest.approx(expected, rel=1e-6)
    assert len(rows) == 4 * 3 * 2 and expected[0] > 1 > expected[1]


def test_a_readout_does_not_pass_to_a_run_that_lacks_its_channels(compare, runs):
    pd.read_parquet(runs[1]).drop(columns="s3").to_parquet(runs[1])
    assert {(row["from"], row["to"]) for row in compare(runs[:2]).transfer} == {(2, 1)}


def test_overlapping_downloads_of_one_logger_get_no_transfer(compare, runs):
    table = pd.read_parquet(runs[0])
    table[:300].to_parquet(runs[0])
    table[100:].to_parquet(runs[1])
    comparison = compare(runs[:3])
    assert {(row["from"], row["to"]) for row in comparison.transfer} == {(1, 3), (3, 1), (2, 3), (3, 2)}
    said = [any("readings of run 1" in each for each in run.document["notices"]) for run in comparison.runs]
    assert said == [False, True, False]


def test_an_interrupted_study_continues(compare, runs, monkeypatch):
    def interrupt(done, _total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(runs, on_progress=interrupt)
    continued = compare(runs)
    assert continued.n_cached == 2 and continued == compare(runs, cache=False)
    monkeypatch.setattr(batch_runs, "load_dataset", None)
    assert compare(runs) == continued


def test_the_key_is_content_options_and_version(compare, runs, monkeypatch, tmp_path):
    runs = runs[:2]
    compare(runs)
    moved = compare([shutil.copy(runs[0], tmp_path / "copy.parquet"), runs[1]])
    assert moved.n_cached == 2 and moved.runs[0].source.endswith("copy.parquet")
    assert compare(runs, alpha=2).n_cached == compare(runs, control=runs[0]).n_cached == 0
    pd.read_parquet(runs[1]).eval("y0 = -y0").to_parquet(runs[1])
    assert compare(runs).n_cached == 1
    assert [compare(list(map(load_dataset, runs))).n_cached for _ in range(2)] == [0, 2]
    monkeypatch.setattr(cache, "RELEASE", "99")
    assert compare(runs).n_cached == 0


def test_the_cache_is_bounded_and_survives_damage(tmp_path):
    store, keys = Cache(tmp_path, most_bytes=2600), [cache.key_of(number) for number in range(3)]
    result = np.random.default_rng(0).random(100).tolist()
    (tmp_path / "mine.json.gz").write_bytes(bytes(5000))
    for age, key in enumerate(keys[:2]):
        store.put(key, result)
        os.utime(tmp_path / f"{key}.json.gz", (age, age))
    assert store.get(keys[0]) == result
    store.put(keys[2], result)
    assert [store.get(key) is None for key in keys] == [False, True, False]
    assert (tmp_path / "mine.json.gz").exists()
    (path := tmp_path / f"{keys[0]}.json.gz").write_bytes(path.read_bytes()[:-20])
    assert store.get(keys[0]) is None
    Cache(path / "no folder").put(keys[0], result)


def test_local_processes_give_the_same_results_and_errors(compare, runs):
    assert compare(runs, workers=Workers(2), cache=False) == compare(runs)
    with pytest.raises(PlantrcError, match=r"--state 'clip' matches no numeric column of .*plant"):
        compare(runs, workers=Workers(2), state=["clip"])


def test_the_command_prints_and_writes_variation_and_transfer(cli, runs, monkeypatch, tmp_path):
    monkeypatch.setenv("PLANTRC_CACHE", str(tmp_path / "cache"))
    command = ["eval", *runs, "--state", "s*", "--target", "y0", "--tasks", "targets", "--jobs", 1]
    assert "between plants" in cli(*command, "--report", "all.html").stdout
    page = (tmp_path / "all.html").read_text("utf-8")
    scores = b64decode(re.search(r'csv;base64,([^"]+)', page)[1]).decode()
    assert "From one plant to another" in page and "<b>plant0.parquet" in page
    assert "plant0.parquet" in scores and tmp_path.name not in page + scores
    again = cli(*command, "--json")
    assert "4 of 4 runs came from the cache" in again.stderr
    assert [len(json.loads(again.stdout)[name]) for name in ("runs", "variation", "transfer")] == [4, 1, 12]
    assert "cache" not in cli(*command, "--no-cache").stderr
