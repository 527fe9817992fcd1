import json

import numpy as np
import pandas as pd
import pytest

from plantrc.errors import PlantrcError
from plantrc.readout.model_file import save_model
from plantrc.run.manifest import Column
from plantrc.sensing.adaptation import adapt
from plantrc.sensing.training import predict
from plantrc.sensing.transfer import score_model
from sensing.made_up import changed, plant, train_on, trained
from study.records import dataset

TIME_S, NEXT_RUN = plant(seed=1, days=6)
OTHER_CLIPS = NEXT_RUN | {
    "s0": 1.5 * NEXT_RUN["s0"] - 40,
    "s1": NEXT_RUN["s1"] + 30,
    "driver": NEXT_RUN["driver"] + 2,
}


def test_the_score_on_another_run_is_that_of_its_predictions():
    data = dataset(TIME_S, NEXT_RUN)
    score, truth = score_model(trained().model, data).scores[0], NEXT_RUN["driver"]
    estimates = predict(trained().model, data).read()["driver"]
    assert score.nmse == pytest.approx(np.mean((estimates - truth) ** 2) / truth.var())
    assert score.nmse < 0.2 * score.baselines["linear"]
    days = truth.reshape(6, -1)
    assert score.baselines["clock"] == pytest.approx(
        np.mean(((days.sum(0) - days) / 5 - days) ** 2) / truth.var()
    )


@pytest.mark.parametrize("split", ["days", "last:0.25"])
def test_a_model_is_not_scored_on_its_own_training_rows(split):
    model = train_on(*plant(), "linear", split=split).model
    transfer = score_model(model, dataset(*plant()))
    assert transfer.scores[0].nmse == pytest.approx(model.targets[0].held_out.nmse)
    assert "has learnt from them" in transfer.notices[-1]


@pytest.mark.parametrize("kept", [slice(5, None), slice(600, None), slice(1, None, 4)])
def test_nor_on_those_rows_in_a_trimmed_or_thinned_copy(kept):
    time_s, columns = plant()
    copy = dataset(time_s[kept], {name: values[kept] for name, values in columns.items()})
    n_unseen = np.count_nonzero(time_s[kept] >= time_s[720])
    assert score_model(trained("linear").model, copy).scores[0].rows_test == n_unseen


def test_a_glitch_does_not_decide_the_score():
    clean, spoilt = (
        score_model(trained().model, dataset(TIME_S, columns)).scores[0].nmse
        for columns in (NEXT_RUN, changed(NEXT_RUN, "s2", 300, -9999))
    )
    assert spoilt == pytest.approx(clean, rel=0.1)


@pytest.mark.parametrize("readout", ["linear", "board", "best"])
def test_one_day_adapts_a_model_for_other_clips(readout):
    model, data = trained(readout).model, dataset(TIME_S, OTHER_CLIPS)
    before = score_model(model, data)
    assert before.scores[0].nmse > 10 and "plantrc adapt" in before.notices[-1]
    after = score_model(adapt(model, data, first="1d").model, data).scores[0]
    assert after.rows_test == len(TIME_S) - 96
    assert after.nmse < 2 * model.targets[0].held_out.nmse
    assert 0.8 < after.coverage < 0.98


def test_adaptation_reads_nothing_after_its_stretch():
    later = changed(changed(OTHER_CLIPS, "driver", slice(96, None), 7), "s0", slice(96, None), 0)
    first, second = (
        adapt(trained("linear").model, dataset(TIME_S, c), first="1d") for c in (OTHER_CLIPS, later)
    )
    assert first.model == second.model


def test_data_that_does_not_fit_is_explained():
    model, state = trained("linear").model, {name: NEXT_RUN[name] for name in ("s0", "s1", "s2")}
    with pytest.raises(PlantrcError, match="no readings of the model's targets, driver, curved"):
        score_model(model, dataset(TIME_S, state))
    with pytest.raises(PlantrcError, match="has no target 'x'"):
        score_model(model, dataset(TIME_S, NEXT_RUN), targets=["x"])
    with pytest.raises(PlantrcError, match=r"needs 12 rows .* has 4"):
        adapt(model, dataset(TIME_S, NEXT_RUN), first="1h")
    with pytest.raises(PlantrcError, match="need the time of each row"):
        predict(trained().model, dataset(TIME_S, NEXT_RUN, has_time=False))
    in_kpa = train_on(*plant(), "linear", described={"driver": Column("kPa")}).model
    with pytest.raises(PlantrcError, match="takes driver in kPa"):
        score_model(in_kpa, dataset(TIME_S, NEXT_RUN, described={"driver": Column("hPa")}))


def test_the_commands_train_predict_adapt_and_score(cli):
    for name, (time_s, columns) in {"run.csv": plant(), "next.csv": (TIME_S, OTHER_CLIPS)}.items():
        pd.DataFrame({"time": pd.to_datetime(time_s, unit="s"), **columns}).to_csv(name, index=False)
    options = ["train", "run.csv", "--state", "s*", "--target", "driver", "--readout", "board"]
    assert "% filters" in cli(*options, "-o", "model.json").stdout
    (score,) = json.loads(cli(*options, "-o", "again.json", "--json").stdout)["scores"]
    assert max(score["nmse"], score["nmse_last"]) < 0.2 * score["baselines"]["linear"]
    assert score["nmse"] != score["nmse_last"] and score["baselines"]["clock"] > 0.9

    notices = cli("predict", "model.json", "next.csv", "-o", "out.parquet").stderr
    assert "outside the range of training in 100 %" in notices and "plantrc adapt" in notices
    assert pd.read_parquet("out.parquet").outside_range.all()
    save_model(trained().model, "best.json")
    assert "on 96 rows" in cli("adapt", "best.json", "next.csv", "--first", "1d", "-o", "new.json").stdout
    scores = json.loads(cli("eval", "next.csv", "--model", "new.json", "--json").stdout)["scores"]
    assert {"task", "nmse", "ci", "alpha", "nmse_last", "verdict", "reason"} <= scores[0].keys()
    assert {"clock", "inputs", "control"} <= scores[0]["baselines"].keys()
    assert scores[0]["task"] == "driver" and scores[0]["nmse"] < 0.1
    assert "covered" in cli("eval", "next.csv", "--model", "new.json").stdout
