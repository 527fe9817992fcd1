import csv
import json

import numpy as np
import pandas as pd
import pytest

from plantrc.flowering.chamber import chamber_weather
from plantrc.importers.loading import dataset_from_frame
from plantrc.run.manifest import SAMPLES_NAME, Column, Manifest
from support import HOUR

SCHEDULE = """day,time,light,temperature,humidity,action
1,00:00,0,{night},65,
1,04:00,20,{day},65,
1,{dusk},0,{night},65,
2,00:00,,,,repeat 1d
{days},00:00,,,,end
"""


def options(paths, *names):
    return [part for name in names or paths for part in (f"--{name}", paths[name])]


def predict(cli, *arguments):
    return json.loads(cli("flowering", "predict", *arguments, "--json").stdout)["predictions"]


@pytest.fixture
def under_schedule(cli, model_file, tmp_path):
    def run(option="--schedule", day=25, night=16, dusk="20:00", days=150):
        (tmp_path / "s.csv").write_text(SCHEDULE.format(day=day, night=night, dusk=dusk, days=days))
        return predict(
            cli, "--model", model_file, option, "s.csv", "--genotype", "L1", "--sowing-date", "2025-01-01"
        )[0]

    return run


def logger_table(n_days):
    time = pd.date_range("2025-01-01", periods=n_days * 24, freq="h")
    is_day = (time.hour >= 4) & (time.hour < 20)
    columns = {"air_temperature": np.where(is_day, 25.0, 16), "par": 300.0 * is_day, "humidity": 65.0}
    return pd.DataFrame({"time": time, "leaf_temperature": 30.0, **columns})


def test_eval_prints_the_contract(cli, paths):
    document = json.loads(cli("flowering", "eval", *options(paths), "--leave-out", "year", "--json").stdout)
    assert {"photothermal", "random_forest", "xgboost", "svm", document["default"]} <= set(document["models"])
    default = document["models"][document["default"]]
    assert default["mae"] < default["rmse"] < document["models"]["calendar"]["rmse"] / 2
    assert document["folds"] == 4


def test_train_then_predict_to_a_file(cli, paths, tmp_path, monkeypatch):
    monkeypatch.setattr("plantrc.flowering.model._MOST_FOLDS", 2)
    assert "Combined (default)" in cli("flowering", "train", *options(paths)).stdout
    assert "already exists" in cli("flowering", "train", *options(paths), fails=True).stderr
    (tmp_path / "next.csv").write_text("env,genotype\nE3,L2\nE3,=cmd()\n")
    arguments = [
        "--model",
        "flowering-model.json",
        "--observations",
        "next.csv",
        *options(paths, "weather", "environments"),
    ]
    assert "average line" in cli("flowering", "predict", *arguments, "-o", "dates.csv").stdout
    rows = list(csv.DictReader((tmp_path / "dates.csv").read_text().splitlines()))
    assert [row["genotype"] for row in rows] == ["L2", "'=cmd()"]
    assert rows[0]["date_low"] < rows[0]["flowering_date"] < rows[0]["date_high"]
    refusal = cli("flowering", "predict", *arguments, "-o", "next.csv", "--overwrite", fails=True)
    assert "is being read" in refusal.stderr


def test_without_a_model_the_rows_that_have_no_time_are_predicted(cli, paths, tables, tmp_path):
    observations = tables.observations[tables.observations.env < "E6"]
    is_new = observations.env == "E5"
    partly_seen = observations.assign(days_to_flower=observations.days_to_flower.mask(is_new))
    partly_seen.to_csv(tmp_path / "o.csv", index=False)
    predictions = predict(cli, "--observations", "o.csv", *options(paths, "weather", "environments"))
    days = [each["days_to_flower"] for each in predictions]
    assert np.corrcoef(days, observations.days_to_flower[is_new])[0, 1] > 0.9


def test_explain_draws_the_families_side_by_side(cli, paths, tmp_path, monkeypatch):
    monkeypatch.setattr("plantrc.flowering.explanation._MOST_FOLDS", 3)
    monkeypatch.setattr("plantrc.flowering.explanation._MOST_DONORS", 2)
    output = cli("flowering", "explain", *options(paths), "--report", "why.html").stdout
    assert all(word in output for word in ("Random forest", "XGBoost", "SVM", "thermal_time"))
    assert "Every family that predicts relies on" in (tmp_path / "why.html").read_text()


def test_a_schedule_is_weather(under_schedule, tables):
    usual = under_schedule()
    grown = tables.observations.pivot(index="genotype", columns="env", values="days_to_flower")
    # The crop's own rule, for a mean of 22 °C and 16 h of light.
    expected = 850 / (15 * np.exp(0.06 * 2)) * (grown.loc["L1"] / grown.mean()).mean()
    assert usual["days_to_flower"] == pytest.approx(expected, rel=0.1)
    assert under_schedule("--weather") == usual
    assert under_schedule(day=19)["days_to_flower"] > usual["days_to_flower"] + 5
    assert under_schedule(dusk="16:00")["days_to_flower"] > usual["days_to_flower"] + 2

    short = under_schedule(days=9)
    assert (usual["weather_ends_early"], short["weather_ends_early"]) == (False, True)
    assert short["days_to_flower"] == usual["days_to_flower"]


def test_a_record_of_the_same_climate_gives_the_same_date(cli, model_file, under_schedule, tmp_path):
    logger_table(10).to_csv(tmp_path / "log.csv", index=False)
    (recorded,) = predict(cli, "--model", model_file, "--weather", "log.csv", "--genotype", "L1")
    assert recorded["days_to_flower"] == pytest.approx(under_schedule()["days_to_flower"], abs=0.1)


def test_a_run_is_weather_on_its_own_clock(cli, model_file, under_schedule, tmp_path):
    table, run, offset_s = logger_table(10), tmp_path / "run", 9 * 3600
    units = {"leaf_temperature": "°C", "air_temperature": "°C", "par": "µmol/m²/s", "humidity": "%"}
    columns = {name: Column(unit, "state" if "leaf" in name else "input") for name, unit in units.items()}
    (run / SAMPLES_NAME).mkdir(parents=True)
    Manifest("e", "b", "0.1", True, "2024-12-31T15:00:00Z", HOUR, offset_s, "", "", "", columns).save(run)
    utc = (table.time - pd.Timedelta(seconds=offset_s)).dt.tz_localize("UTC").dt.as_unit("ms")
    samples = table.assign(time=utc, seq=table.index, time_source="host", span_ms=HOUR)
    samples.to_parquet(run / SAMPLES_NAME / f"part-{0:012}.parquet")

    arguments = ("--model", model_file, "--genotype", "L1")
    (recorded,) = predict(cli, *arguments, "--run", run)
    assert recorded["sowing_date"] == "2025-01-01"
    assert recorded["days_to_flower"] == pytest.approx(under_schedule()["days_to_flower"], abs=0.1)
    assert "SIMULATED" in cli("flowering", "predict", *arguments, "--weather", run).stdout


def test_a_chambers_days_are_summarised_and_a_part_of_a_day_is_missing():
    table = logger_table(6)[12:].copy()
    table.loc[80, "air_temperature"] = -9999
    days = chamber_weather(dataset_from_frame(table)).of("").columns
    assert days["tmean_c"][:3] == pytest.approx([np.nan, 22, 22], nan_ok=True)
    assert [days[name][3] for name in ("tmin_c", "tmax_c", "daylength_h", "rh_pct")] == [16, 25, 16, 65]


def test_predict_says_what_it_lacks(cli, model_file, paths):
    assert "give a --model" in cli("flowering", "predict", *options(paths, "weather"), fails=True).stderr
    assert "needs --weather" in cli("flowering", "predict", "--model", model_file, fails=True).stderr
    unused = ("--model", model_file, *options(paths, "weather"), "--light", "par")
    assert "--light needs a --schedule" in cli("flowering", "predict", *unused, fails=True).stderr
    assert "not a model" in cli("flowering", "predict", "--model", paths["weather"], fails=True).stderr
