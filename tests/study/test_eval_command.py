import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from study.records import linear_table

STATE = ("--state", "s*")


def save(name, seed=0, **more):
    time_s, columns = linear_table(seed, step_s=1800)
    pd.DataFrame({"time": pd.to_datetime(time_s, unit="s"), **columns, **more}).to_parquet(name)


def test_the_default_is_the_whole_study_and_tasks_narrow_it(cli):
    save("t.parquet", RECORD=0)
    options = ("eval", "t.parquet", *STATE, "--json")
    whole = json.loads(cli(*options, "--input", "light", "--target", "y0").stdout)
    assert {score["kind"] for score in whole["scores"]} == {"target", "input", "delay", "polynomial", "narma"}
    assert all(whole["sweeps"].values()) and whole["properties"]["effective_rank"]["value"] > 1
    plain = json.loads(cli(*options, "--tasks", "targets").stdout)
    assert [score["task"] for score in plain["scores"]] == ["y0", "y1", "light"]
    assert "sweeps" not in plain and "RECORD" in plain["notices"][0]
    one = json.loads(
        cli(*options, "--input", "light", "--tasks", "delay", "--delay", "1h", "--degree", "2").stdout
    )
    assert [(score["task"], score["parameter"]) for score in one["scores"]] == [
        ("delay:3600s", 3600),
        ("polynomial:2", 2),
    ]


def test_the_targets_come_after_the_benchmarks_and_sweeps_and_a_missing_score_is_explained(cli):
    save("t.parquet", early=np.where(np.arange(384) < 250, np.arange(384) % 7, np.nan))
    result = cli("eval", "t.parquet", *STATE, "--input", "light", "--target", "early")
    shown = result.stdout
    assert shown.index("polynomial:9") < shown.index("days of training") < shown.rindex("95 % CI")
    assert re.search(r"\nearly +[\d.]+ ", shown[shown.rindex("95 % CI") :])
    assert "No score on the last quarter for early" in result.stderr


def test_runs_stand_side_by_side(cli):
    save("a.parquet")
    save("b.parquet", seed=1, y2=np.arange(384) % 7)
    options = (*STATE, "--tasks", "targets,properties")
    alone = json.loads(cli("eval", "b.parquet", *options, "--json").stdout)
    assert alone.pop("written") == []
    assert json.loads(cli("eval", "a.parquet", "b.parquet", *options, "--json").stdout)["runs"][1] == alone
    shown = cli("eval", "a.parquet", "b.parquet", *options, "--report", "r.html", "--export", "out").stdout
    nmse = f"{alone['scores'][0]['nmse']:.3f}"
    assert re.search(rf"y0 +[\d.]+\*\s+{nmse}\*", shown) and nmse in Path("r.html").read_text("utf-8")
    assert list(pd.read_csv("out/scores.csv").run) == ["a.parquet"] * 3 + ["b.parquet"] * 4


def test_exports_are_figures_and_tables_in_which_names_stay_text(cli):
    save("t.parquet", **{"=1+1": np.arange(384) % 7})
    options = ("eval", "t.parquet", *STATE, "--target", "=*", "--tasks", "targets", "--export", "out")
    (score,) = json.loads(cli(*options, "--json").stdout)["scores"]
    (row,) = pd.read_csv("out/scores.csv").to_dict("records")
    assert (row["task"], row["nmse"]) == ("'=1+1", pytest.approx(score["nmse"]))
    assert Path("out/scores.pdf").read_bytes().startswith(b"%PDF")
    assert "=1+1" in Path("out/predictions.svg").read_text("utf-8")
    assert "--overwrite" in cli(*options, fails=True).stderr


def test_a_saved_model_is_scored_as_it_is(cli):
    save("t.parquet")
    options = ("t.parquet", *STATE, "--target", "y0", "--split", "last:0.25", "--json")
    (trained,) = json.loads(cli("train", *options, "-o", "model").stdout)["scores"]
    (found,) = json.loads(cli("eval", *options, "--model", "model").stdout)["scores"]
    assert found["nmse"] == pytest.approx(trained["nmse"])
    assert "y0" in cli("eval", "t.parquet", "--model", "model").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--subsets", "some"), "takes all, or a number"),
        (("--tasks", "narna"), "not 'narna'"),
        (("--delay", "1h"), "name one with --input"),
        (("--model", "t.parquet", "--alpha", "1"), "--alpha does not go with --model"),
    ],
)
def test_mistakes_are_explained(cli, options, message):
    save("t.parquet")
    assert message in cli("eval", "t.parquet", *STATE, *options, fails=True).stderr
