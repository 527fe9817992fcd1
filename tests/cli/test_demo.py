import base64
import json
import re
import shutil
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plantrc import demonstration
from support import plantrc


def test_the_demo_finds_the_plant_and_its_runs_serve_every_other_command(cli, tmp_path):
    result = json.loads(plantrc("demo", "--out", "demo", "--json", cwd=tmp_path))
    scores = {score["task"]: score for score in result["scores"]}
    assert result["simulated"] and result["rows"] == 8 * 1440
    for task in ("transpiration", "photosynthesis"):
        assert scores[task]["nmse"] < scores[task]["baselines"]["control"]
    assert scores["air_temperature"]["baselines"]["control"] < 0.5
    assert (scores["transpiration"]["verdict"], scores["air_temperature"]["verdict"]) == (
        "plant",
        "beyond clock",
    )

    page = (tmp_path / "demo" / "report.html").read_text(encoding="utf-8")
    figures = [base64.b64decode(data).decode() for data in re.findall(r'xml;base64,([^"]+)"', page)]
    assert len(figures) == 9 and all("SIMULATED" in text for text in [page, *figures])
    assert f"{scores['transpiration']['nmse']:.3f}" in page
    checked = json.loads(cli("check", "demo/plant", "--json").stdout)
    assert checked["account"]["ok"] and {finding["kind"] for finding in checked["findings"]} <= {"correlated"}
    shutil.copytree(tmp_path / "demo/control", tmp_path / "damaged")
    next((tmp_path / "damaged/samples").glob("*.parquet")).write_bytes(b"PAR1")
    assert "NOT all are accounted for" in cli("check", "damaged", fails=True).stdout
    assert "already exists" in cli("demo", "--out", "demo", fails=True).stderr

    assert (
        "SIMULATED"
        in cli("train", "demo/plant", "--split", "last:0.25", "--alpha", "3", "-o", "model.json").stdout
    )
    cli("predict", "model.json", "demo/plant", "-o", "predicted.parquet")
    samples = pd.read_parquet("demo/plant/samples")
    state, training = samples.filter(regex="^leaf_thickness"), slice(0, 6 * 1440)
    reference = make_pipeline(StandardScaler(), Ridge(3)).fit(
        state[training], samples.transpiration[training]
    )
    predicted = pd.read_parquet("predicted.parquet")
    assert (predicted.time == samples.time).all()
    assert np.asarray(predicted.transpiration) == pytest.approx(reference.predict(state), abs=1e-8)


@pytest.mark.parametrize("step", ["simulating", "scoring"])
def test_an_interrupted_demo_leaves_nothing_in_the_way_of_the_next(cli, tmp_path, monkeypatch, step):
    def simulate_both(folder, *_):
        (folder / "plant").mkdir()
        if step == "simulating":
            raise KeyboardInterrupt
        (folder / "control").mkdir()

    monkeypatch.setattr(demonstration, "_simulate_both", simulate_both)
    monkeypatch.setattr(demonstration, "run_study", Mock(side_effect=KeyboardInterrupt))
    assert cli("demo", fails=True).exit_code == 130
    assert not list((tmp_path / "plantrc-demo").iterdir())
    assert demonstration.unused_folder().name == "plantrc-demo"
