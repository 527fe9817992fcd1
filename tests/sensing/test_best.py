import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from plantrc.errors import PlantrcError
from plantrc.importers.loading import dataset_from_frame
from plantrc.readout.model_file import load_model, save_model
from plantrc.readout.splits import TEST
from plantrc.sensing.live import LiveEstimator
from plantrc.sensing.training import predict, train
from plantrc.sensing.validation import FoldedRidge, Folds
from sensing.made_up import changed, plant, train_on, trained
from study.records import dataset, linear_table, named, slow_noise, times_s
from support import ROOT

TIME_S, COLUMNS = plant()


def estimates(columns=COLUMNS, time_s=TIME_S, model=None, **fields):
    return predict(model or trained().model, dataset(time_s, columns, **fields)).read()


def test_best_undoes_a_lag_and_follows_a_curve_and_the_verdicts_stay_linear():
    scores, linear = (trained(kind).to_json()["scores"] for kind in ("best", "linear"))
    for score, plain in zip(scores, linear, strict=True):
        assert score["nmse"] < 0.2 * plain["nmse"]
        assert score["ci"][0] < score["nmse"] == score["nmse_last"] < score["ci"][1]
        assert score["baselines"] == plain["baselines"] and score["baselines"]["linear"] == plain["nmse"]
        assert (score["verdict"], score["reason"]) == (plain["verdict"], plain["reason"])


def test_the_saved_model_has_the_score_that_it_states_and_reads_only_the_state(tmp_path):
    save_model(trained().model, tmp_path / "model.json")
    found = estimates({name: COLUMNS[name] for name in ("s0", "s1", "s2")}, model=tmp_path / "model.json")
    tests = trained().evaluation.split.parts() == TEST
    for target in trained().model.targets:
        truth = COLUMNS[target.name][tests]
        assert np.mean((found[target.name][tests] - truth) ** 2) / truth.var() == pytest.approx(
            target.held_out.nmse
        )
        covered = (found[f"{target.name}_low"][tests] <= truth) & (
            truth <= found[f"{target.name}_high"][tests]
        )
        assert covered.mean() == trained().coverage[target.name]


@pytest.mark.parametrize("row", [1, 100, 701])
def test_changing_later_rows_changes_no_earlier_prediction(row):
    before = estimates()
    other = plant(seed=5)[1]
    after = estimates(
        {name: np.concatenate([values[:row], other[name][row:]]) for name, values in COLUMNS.items()}
    )
    cut = estimates({name: values[:row] for name, values in COLUMNS.items()}, TIME_S[:row])
    for name, values in before.items():
        np.testing.assert_array_equal(after[name][:row], values[:row])
        np.testing.assert_allclose(cut[name], values[:row], atol=1e-9)
    assert not np.allclose(after["driver"][row:], before["driver"][row:])


def test_nothing_is_learnt_from_the_test_rows():
    first_test, other = len(TIME_S) * 3 // 4, plant(seed=5)[1]
    columns = {
        name: np.concatenate([values[:first_test], other[name][first_test:]])
        for name, values in COLUMNS.items()
    }
    expected, found = estimates(), estimates(model=train_on(TIME_S, columns).model)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-9)


def test_it_falls_back_to_plain_ridge_where_the_truth_is_linear():
    models = [train_on(*linear_table(seed, step_s=1800), targets="y*").model for seed in range(2)]
    targets = [target for model in models for target in model.targets]
    assert sum(target.shares == {"linear": 1.0} and not target.blend for target in targets) >= 3
    assert all(target.held_out.nmse < 1.02 * target.held_out.baselines["linear"] for target in targets)


def test_a_few_rows_give_a_linear_model_and_a_notice():
    training = train_on(TIME_S[:40], {name: values[:40] for name, values in COLUMNS.items()}, split="days")
    assert training.model.features is None and "the readout is linear" in training.notices[0]


@pytest.mark.parametrize("reading", [np.nan, np.inf, -9999, 1e90])
def test_a_glitch_is_a_gap_to_the_filters(reading):
    found, clean = estimates(changed(COLUMNS, "s1", 500, reading)), estimates()
    kept = np.arange(len(TIME_S)) != 500
    without = estimates({name: values[kept] for name, values in COLUMNS.items()}, TIME_S[kept])
    np.testing.assert_allclose(found["driver"][kept], without["driver"], atol=1e-9)
    assert np.abs(found["driver"] - clean["driver"])[504:].max() < 0.1
    assert found["outside_range"][500] if np.isfinite(reading) else np.isnan(found["driver"][500])


def test_a_drifted_clip_is_flagged_and_widens_the_intervals():
    clean, drifted = estimates(), estimates(COLUMNS | {"s0": COLUMNS["s0"] + np.linspace(0, 12, len(TIME_S))})
    assert not clean["outside_range"][:720].any() and drifted["outside_range"][-100:].all()
    clean_width, width = (each["driver_high"][-100:] - each["driver_low"][-100:] for each in (clean, drifted))
    assert (width > 5 * clean_width).all()


@pytest.mark.parametrize("refresh_s", [0, 3600])
def test_batches_of_any_size_give_what_predict_does(refresh_s):
    model = trained().model
    model = replace(model, features=replace(model.features, refresh_us=refresh_s * 10**6))
    columns = changed(COLUMNS, "s0", [0, 7, 8, 301], np.nan)
    whole = estimates(columns, model=model, utc_offset_s=7200)
    live = LiveEstimator(model, 7200)
    for rows in np.split(np.arange(400), [1, 2, 7, 9, 10, 10, 11, 150, 302, 303]):
        latest = live.update(TIME_S[rows] * 10**6, {name: values[rows] for name, values in columns.items()})
        if len(rows):
            assert latest["curved"] == pytest.approx(whole["curved"][rows[-1]], nan_ok=True)
            assert live.outside_range == whole["outside_range"][rows[-1]]


def test_estimates_are_held_only_where_the_target_is_slow(monkeypatch):
    monkeypatch.setattr("plantrc.sensing.sample.MOST_ROWS", 300)
    rng, time_s = np.random.default_rng(0), times_s(0.1, 1)
    slow, fast = np.sin(time_s / 300), slow_noise(rng, 1, len(time_s), 1)[0]
    noise = 0.3 * np.sin(time_s / 47)
    for driver, is_held in ((slow, True), (fast, False)):
        columns = {"s0": driver, "s1": slow_noise(rng, 1, len(time_s), 1)[0], "y": 3 * driver**2 + noise}
        assert (train_on(time_s, columns, targets="y").model.features.refresh_us > 0) == is_held


def test_an_instrument_s_noise_does_not_keep_estimates_from_being_held():
    rng, time_s = np.random.default_rng(0), times_s(0.1, 1)
    slow = np.sin(time_s / 300)
    columns = {"s0": slow, "y": 3 * slow**2 + 0.3 * rng.normal(size=len(time_s))}
    model = train_on(time_s, columns, targets="y").model
    assert model.features.refresh_us >= 5 * 10**6
    assert model.targets[0].held_out.nmse < 1.15 * 0.3**2 / columns["y"][len(time_s) * 3 // 4 :].var()


def test_wide_constant_and_untimed_state_with_a_sparse_target():
    rng = np.random.default_rng(0)
    wide = {f"s{n}": COLUMNS["s0"][:400] + 0.1 * rng.normal(size=400) for n in range(30)} | {
        "s30": np.ones(400)
    }
    columns = changed(wide | {"curved": COLUMNS["curved"][:400]}, "curved", slice(0, None, 2), np.nan)
    held_out = (
        train_on(np.arange(400) / 1e6, columns, targets="curved", has_time=False).model.targets[0].held_out
    )
    assert held_out.nmse < 0.5 * held_out.baselines["linear"]


def test_intervals_cover_nine_tenths_of_simulated_held_out_days():
    runs = runpy.run_path(str(ROOT / "benchmarks" / "simulated_runs.py"))
    coverages = []
    for seed in (200, 201, 202):  # drift lasts for days, so one run's share is far from the average
        data = dataset_from_frame(runs["simulate"](seed=seed, step_s=600))
        training = train(
            data, state=runs["STATE"], targets=runs["TARGETS"], split="last:0.25", readout="best"
        )
        coverages += training.coverage.values()
    assert 0.85 <= np.mean(coverages) <= 0.95


@pytest.mark.parametrize(
    ("trained_h", "given_h", "schedule", "clock_h"),
    [(10, 0, None, 10), (0, -5, None, 0), (1, 2, None, 1), (1, -5, None, -5), (1, 0, "a hash", 0)],
)
def test_utc_and_summer_time_do_not_move_the_clock_but_another_place_or_schedule_does(
    trained_h, given_h, schedule, clock_h
):
    model = replace(trained().model, utc_offset_s=3600 * trained_h)
    found = predict(model, dataset(TIME_S, COLUMNS, utc_offset_s=3600 * given_h, schedule_sha256=schedule))
    expected = estimates(time_s=TIME_S + 3600 * clock_h)
    np.testing.assert_array_equal(found.read()["driver"], expected["driver"])
    assert bool(found.notices) == (clock_h != trained_h)


def test_forward_ridge_is_that_of_scikit_learn_on_the_earlier_rows():
    rng = np.random.default_rng(0)
    features, targets, folds = rng.normal(size=(120, 4)), rng.normal(size=(120, 1)), Folds.equal(120)
    expected = [
        Ridge(0.3 * rows.start).fit(features[: rows.start], targets[: rows.start, 0]).predict(features[rows])
        for rows in map(folds.rows, folds.checked)
    ]
    found = FoldedRidge(features, targets, folds).forward(np.array([0.3]))
    np.testing.assert_allclose(found[:, 0], np.concatenate(expected))


def arrays_of(node):
    if isinstance(node, dict) and "base64" in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from arrays_of(child)


def test_a_model_with_any_array_in_the_wrong_shape_is_refused(tmp_path):
    save_model(trained().model.with_targets("curved"), tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    arrays = list(arrays_of(document))
    assert len(arrays) > 10
    for array in arrays:
        array["shape"].append(1)
        (tmp_path / "model.json").write_text(json.dumps(document))
        with pytest.raises(PlantrcError, match="is damaged"):
            load_model(tmp_path / "model.json")
        array["shape"].pop()


def test_the_interval_of_a_state_wider_than_its_rows_is_that_of_scikit_learn_s_errors():
    rng = np.random.default_rng(0)
    state = rng.normal(size=(80, 70))
    target = state[:, :3].sum(axis=1)
    data = dataset(times_s(1, 60)[:80], named("s", state.T) | {"y": target})
    model = train(data, state="s*", targets="y", split="last:0.25", alpha=30).model
    scaled, errors = state[:60] / state[:60].std(axis=0), []
    for start in range(20, 60, 10):
        ridge = Ridge(30 * start / 60).fit(scaled[:start], target[:start])
        errors += list(np.abs(ridge.predict(scaled[start : start + 10]) - target[start : start + 10]))
    assert model.targets[0].interval.half_widths == pytest.approx([sorted(errors)[36]])
