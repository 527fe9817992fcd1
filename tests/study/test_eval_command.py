import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from study.records import DAY_S, linear_table, slow_noise, times_s
from support import ROOT

TRANSPIRATION, PAR = "li6400xt_transpiration_rate_mmol/m2/s", "li6400xt_PAR_outside_chamber_umol/m2/s"
STATE = ("--state", "s*")


def save(name, seed=0, **more):
    time_s, columns = linear_table(seed, step_s=1800)
    pd.DataFrame({"time": pd.to_datetime(time_s, unit="s"), **columns, **more}).to_parquet(name)


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def papers_table(seed, has_plant):
    """The layout of the published tables, with a row every 5 minutes."""
    rng, time_s = np.random.default_rng(seed), times_s(8, 300)
    from_night_h = np.abs((time_s / 3600 - 2 + 12) % 24 - 12)
    par = (from_night_h > 4) * np.repeat(rng.uniform(50, 400, len(time_s) // 4), 4)
    hidden, air, humidity, *drifts = slow_noise(rng, 11, len(time_s), 12)
    flow = par / 200 + hidden
    table = {"time": pd.to_datetime(time_s, unit="s"), "light_sensor_lux": 70 * par}
    for clip, drift in enumerate(drifts, 1):
        table[f"leaf_thickness_{clip}_um"] = 200 + drift - has_plant * flow
        table[f"leaf_thickness_{clip}_nc_au"] = table[f"leaf_temp_{clip}_nc_au"] = 1000 * drift
    table |= {"air_temperature_C": 22 + air, "relative_humidity_percent": 55 + humidity, PAR: par}
    table |= {TRANSPIRATION: flow, "li6400xt_photosynthetic_rate_umol/m2/s": np.sqrt(par) + hidden}
    day = np.maximum(time_s - time_s[0] - 7200, 0) // DAY_S
    table["train_val_test_split"] = np.array([1, -1, 2, -1, 3, -1, 4, 5])[day]
    return pd.DataFrame(table | {f"di_{hours}": from_night_h <= hours for hours in (2, 4, 6, 9)})


def test_the_documented_command_applies_the_papers_method_to_a_table_of_its_layout(cli):
    frame = papers_table(0, has_plant=True)
    frame.to_csv("strawberry_1_data.csv", index=False)
    papers_table(1, has_plant=False).to_csv("control_data.csv", index=False)
    (command,) = blocks_of("paper.md", "sh")
    words = shlex.split(command.replace("\\\n", ""))[1:]
    found = json.loads(cli(*words[: words.index("--report")], "--json").stdout)
    scores = {score["task"]: score for score in found["scores"]}
    score, kept = scores[TRANSPIRATION], frame[~frame.di_4]
    train, test = kept[kept.train_val_test_split > 0], kept[kept.train_val_test_split < 0]
    state = [f"leaf_thickness_{clip}_um" for clip in range(1, 9)]
    model = make_pipeline(StandardScaler(), Ridge(score["alpha"])).fit(train[state], train[TRANSPIRATION])
    assert score["nmse"] == pytest.approx(1 - model.score(test[state], test[TRANSPIRATION]))
    assert (score["verdict"], len(score["subsets"]), found["benchmarks"]["driver"]) == ("plant", 255, PAR)
    assert {"delay:300s", "polynomial:9", "narma:10", "air_temperature_C"} <= set(scores)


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


def test_the_python_example_runs_as_shown(cli):
    time_s, columns = linear_table(step_s=1800)
    names = {"s0": "clip_1", "s1": "clip_2", "light": "par", "y0": "transpiration"}
    pd.DataFrame({"time": pd.to_datetime(time_s, unit="s"), **columns}).rename(columns=names).to_parquet(
        "table.parquet"
    )
    found = {}
    exec("".join(blocks_of("study.md", "python")), found)
    assert len(found["subsets"]) == 6 and len(found["r2_by_day"]) == 8
