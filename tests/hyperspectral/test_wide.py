"""The dual path against the primal one, and against scikit-learn."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from plantrc.dataset import wide
from plantrc.errors import PlantrcError
from plantrc.readout.kernel import Beside, KernelRidge
from plantrc.readout.splits import TEST, TRAIN
from plantrc.sensing.training import predict, train
from plantrc.study import wide_scoring
from plantrc.study.evaluation import evaluate
from study.records import DAY_S, dataset, named, slow_noise, times_s

OPTIONS = {"state": "px*", "inputs": "light", "targets": "y*"}


def table(n_channels, step_s=3600, seed=0):
    """y0 follows the state, y1 only the clock, and y2 nothing."""
    draws, time_s = np.random.default_rng(seed), times_s(8, step_s)
    daily = np.sin(2 * np.pi * time_s / DAY_S)
    sources = np.vstack([daily, slow_noise(draws, 3, len(time_s), 2)])
    state = draws.normal(size=(n_channels, 4)) @ sources + draws.normal(size=(n_channels, len(time_s)))
    state = 200 + state * draws.uniform(0.01, 10, (n_channels, 1))
    targets = [sources[1], daily, 0 * daily] + 0.3 * draws.normal(size=(3, len(time_s)))
    light = np.maximum(daily, 0) * draws.uniform(100, 300, len(time_s))
    return time_s, named("px", state) | named("y", targets) | {"light": light}


def both_ways(monkeypatch, data, **options):
    primal = evaluate(data, **OPTIONS, **options)
    monkeypatch.setattr(wide_scoring, "MOST_NARROW_CHANNELS", 0)
    dual = evaluate(data, **OPTIONS, **options)
    assert primal.tallies and not dual.tallies
    return primal, dual


@pytest.mark.parametrize(
    ("n_channels", "split", "alpha"), [(90, "days", 30), (90, "last:0.3", 0.5), (12, "column:part", 1e4)]
)
def test_dual_and_primal_agree_to_a_millionth(monkeypatch, n_channels, split, alpha):
    time_s, values = table(n_channels)
    values["y1"][::3] = np.nan
    values["part"] = np.resize([1, 2, -1, 3, 0], len(time_s))
    for name in named("px", range(n_channels)):
        values[name][40] = np.nan
    primal, dual = both_ways(monkeypatch, dataset(time_s, values), split=split, alpha=alpha)
    assert dual.to_json().keys() == primal.to_json().keys()
    for ours, theirs in zip(dual.scores, primal.scores, strict=True):
        assert ours.readout.weights == pytest.approx(theirs.readout.weights, rel=1e-6)
        assert dual.predicted(ours.task) == pytest.approx(primal.predicted(ours.task), abs=1e-6, nan_ok=True)
        for name in ("nmse", "nmse_last", "clock", "inputs", "rows_train", "rows_test"):
            assert ours.to_row()[name] == pytest.approx(theirs.to_row()[name], rel=1e-6), name


def test_penalties_intervals_and_verdicts_are_those_of_the_primal_path(monkeypatch):
    primal, dual = both_ways(monkeypatch, dataset(*table(30, 1800)))
    assert [score.verdict for score in dual.scores] == ["beyond clock", "not shown", "not shown"]
    for ours, theirs in zip(dual.scores, primal.scores, strict=True):
        assert (ours.alpha, ours.verdict) == (theirs.alpha, theirs.verdict)
        assert ours.ci == pytest.approx(theirs.ci, rel=0.03)
        assert ours.gain == pytest.approx(theirs.gain, abs=0.02)


@pytest.mark.parametrize("n_channels", [70, 9])
def test_days_left_out_beside_clock_and_inputs_equal_fits_without_them(n_channels):
    draws = np.random.default_rng(1)
    state, inputs, targets = (draws.normal(size=(40, width)) for width in (n_channels, 2, 3))
    bins, edges = np.arange(40) % 5, [0, 13, 22, 40]
    beside = Beside.clock_and_inputs(bins, inputs)
    found = KernelRidge(state, beside).residuals(targets, edges, np.array([0.1, 7.0]))
    for model, width in enumerate(beside.widths):
        design = np.hstack([beside.columns[:, :width], state])
        penalty = np.diag(7.0 * (np.arange(design.shape[1]) >= min(width, beside.n_free)))
        known = np.r_[:13, 22:40]
        weights = np.linalg.solve(design[known].T @ design[known] + penalty, design[known].T @ targets[known])
        assert found[model, 1, 13:22] == pytest.approx((targets - design @ weights)[13:22], abs=1e-9)


@pytest.mark.parametrize(("n_channels", "step_s"), [(1500, 3600), (401, 500)], ids=["wide", "tall"])
def test_a_wide_table_scores_as_in_scikit_learn(monkeypatch, n_channels, step_s):
    monkeypatch.setattr(wide_scoring, "MOST_ROWS", 250)
    time_s, values = table(n_channels, step_s)
    evaluation = evaluate(dataset(time_s, values), **OPTIONS)
    state, parts = np.array([values[name] for name in evaluation.columns.state]).T, evaluation.split.parts()
    score, truth = evaluation.score("y0"), values["y0"]
    model = make_pipeline(StandardScaler(), Ridge(score.alpha)).fit(
        state[parts == TRAIN], truth[parts == TRAIN]
    )
    errors = model.predict(state[parts == TEST]) - truth[parts == TEST]
    assert score.nmse == pytest.approx(np.mean(errors**2) / truth[parts == TEST].var(), rel=1e-6)
    assert [each.verdict for each in evaluation.scores] == ["beyond clock", "not shown", "not shown"]
    assert any("evenly spaced" in notice for notice in evaluation.notices) == (step_s == 500)


def test_test_rows_have_no_say_in_the_readout():
    time_s, values = table(450)
    before = evaluate(dataset(time_s, values), **OPTIONS)
    tested = before.split.parts() == TEST
    changed = {name: each if name == "light" else each + tested * each.std() for name, each in values.items()}
    after = evaluate(dataset(time_s, changed), **OPTIONS)
    assert [score.readout for score in after.scores] == [score.readout for score in before.scores]


def test_holes_glitches_and_a_dead_channel_cost_no_rows_in_training_or_prediction():
    time_s, values = table(450)
    clean = evaluate(dataset(time_s, values), **OPTIONS).score("y0")
    for channel in range(440):
        values[f"px{channel}"][channel % len(time_s)] = -9999 if channel % 2 else np.nan
    values["px449"][:] = np.nan
    training = train(data := dataset(time_s, values), **OPTIONS)
    score = training.evaluation.score("y0")
    assert (score.rows_train, score.rows_test) == (clean.rows_train, clean.rows_test)
    assert score.nmse == pytest.approx(clean.nmse, rel=0.1)
    assert len(training.model.state) == 449
    predicted = predict(training.model, data).read()
    assert predicted["y0"] == pytest.approx(training.evaluation.predicted("y0"))
    assert (predicted["y0_low"] < predicted["y0"]).all()


def test_a_state_without_readings_is_refused():
    time_s, values = table(401)
    empty = {name: each * np.nan if name.startswith("px") else each for name, each in values.items()}
    with pytest.raises(PlantrcError, match=r"px0, px1, px2 and 398 more.* has no readings"):
        evaluate(dataset(time_s, empty), **OPTIONS)


def test_a_table_too_large_to_hold_is_thinned_evenly_and_says_so(monkeypatch):
    monkeypatch.setattr(wide, "_MOST_VALUES", 140)
    time_s, values = table(2)
    held = wide.in_memory(replace(dataset(time_s, values, chunk_rows=7)), ["px0", "px1"])
    assert np.array_equal(held.read(["px1", "y0"]), [values["px1"][::3], values["y0"][::3]])
    assert held.n_rows == 64 and "one in 3" in held.notices[0]


def test_the_commands_need_no_option_for_a_wide_table(cli):
    time_s, values = table(420, 5400)
    pd.DataFrame({"time": pd.to_datetime(time_s, unit="s"), **values}).to_parquet("wide.parquet")
    study = json.loads(
        cli("eval", "wide.parquet", "--state", "px*", "--input", "light", "--target", "y0", "--json").stdout
    )
    trained = json.loads(
        cli("train", "wide.parquet", "--state", "px*", "--target", "y0", "-o", "m", "--json").stdout
    )
    assert study["scores"][0]["nmse"] == pytest.approx(trained["scores"][0]["nmse"])
    by_size = {row["size"]: row["nmse"] for row in study["sweeps"]["subset_size"] if row["task"] == "y0"}
    assert by_size[420] == study["scores"][0]["nmse"] < by_size[1] / 2
    assert "of 64 channels" in study["properties"]["effective_rank"]["note"]
