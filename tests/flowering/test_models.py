from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn.linear_model import Ridge

from plantrc.errors import PlantrcError
from plantrc.flowering.development import FAMILIES
from plantrc.flowering.evaluation import cross_validate, evaluate_flowering, folds_of
from plantrc.flowering.explanation import explain_flowering
from plantrc.flowering.features import first_crossing
from plantrc.flowering.fitting import fit_trial
from plantrc.flowering.genotypes import typical_days
from plantrc.flowering.inputs import read_flowering_tables
from plantrc.flowering.markers import _PENALTIES, regress_on_markers
from plantrc.flowering.synthetic import simulate_trial
from plantrc.flowering.trial import assemble_trial


@pytest.mark.parametrize(
    ("name", "most_rmse", "calendar"),
    [("oat", 0.9 * 6.94, 10.71), ("maize_diversity", 0.9 * 6.76, 12.83), ("blueberry", 1.05 * 3.00, 6.43)],
)
def test_real_trials_against_independent_baselines(shared_data, name, most_rmse, calendar):
    folder = shared_data / "flowering" / name
    result = evaluate_flowering(
        read_flowering_tables(
            *(folder / f"{each}.csv" for each in ("observations", "weather", "environments"))
        )
    )
    assert result.score()["rmse"] <= most_rmse
    assert result.score("calendar")["rmse"] == pytest.approx(calendar, abs=0.05)
    assert result.coverage > 0.85


def test_every_family_finds_the_known_drivers_and_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("plantrc.flowering.explanation._MOST_FOLDS", 5)
    monkeypatch.setattr("plantrc.flowering.explanation._MOST_DONORS", 4)
    trial = simulate_trial(20, 12, effects={"rh_pct": 0.12}, holes=0.05, seed=3)
    result = explain_flowering(read_flowering_tables(**trial.write(tmp_path)))
    for family in FAMILIES:
        first, *others = result.ranking(family)[:3]
        assert first.startswith("thermal_time")
        assert set(others) == {"humidity", "genotype"}
    assert len(result.agreed) == 3


def test_cardinal_temperatures_and_day_length_are_recovered(tmp_path):
    trial = simulate_trial(40, 10, effects={"daylength_h": -0.06}, environment_sd=0.005)
    fit = fit_trial(assemble_trial(read_flowering_tables(**trial.write(tmp_path))), blend=False)
    fitted = fit.predictor.development.photothermal.cardinals
    assert fitted.base_c == pytest.approx(7, abs=1.5)
    assert fitted.optimum_c > 26
    assert fitted.sensitivity_per_h == pytest.approx(-0.06, abs=0.015)


def test_temperature_is_not_assumed_to_matter(tmp_path):
    trial = assemble_trial(read_flowering_tables(**simulate_trial(24, 10, thermal=False).write(tmp_path)))
    result = cross_validate(trial, "environment", 2)
    assert result.score()["rmse"] < result.score("degree_days")["rmse"] / 3


@pytest.mark.parametrize("leave_out", ["environment", "year", "genotype"])
def test_nothing_is_learnt_from_what_is_left_out(inputs, leave_out):
    trial = assemble_trial(inputs)
    held, unit = folds_of(trial, leave_out, 2) == 0, getattr(trial, leave_out.replace("genotype", "line"))
    assert set(unit[held]).isdisjoint(unit[~held])
    spoilt = replace(trial, days=np.where(held, trial.days / 2, trial.days))
    before, after = (cross_validate(each, leave_out, 2).predicted for each in (trial, spoilt))
    assert np.array_equal(before[held], after[held])
    assert not np.allclose(before[~held], after[~held])


def test_folds_side_by_side_give_the_same_days(inputs, monkeypatch):
    trial, steps = assemble_trial(inputs), []
    alone = cross_validate(trial, "environment", 2).predicted
    monkeypatch.setattr("plantrc.flowering.evaluation._FOLDS_WORTH_A_PROCESS", 1)
    with parallel_config("threading"):  # processes would take seconds to start
        shared = cross_validate(trial, "environment", 2, lambda *step: steps.append(step)).predicted
    assert np.array_equal(shared, alone)
    assert steps == [(1, 2), (2, 2)]


def test_a_killed_worker_gives_a_message(inputs, monkeypatch):
    def killed(*_):
        raise TerminatedWorkerError

    monkeypatch.setattr("plantrc.flowering.evaluation._predict_held_out", killed)
    with pytest.raises(PlantrcError, match="lack of memory; set LOKY_MAX_CPU_COUNT=1"):
        evaluate_flowering(inputs)


def test_markers_predict_untested_lines(tmp_path):
    inputs = read_flowering_tables(**simulate_trial(5, 300, environment_sd=0).write(tmp_path))
    marked, plain = (
        cross_validate(assemble_trial(each), "genotype", 2).score()["rmse"]
        for each in (inputs, replace(inputs, markers=None))
    )
    assert marked < 0.6 * plain


def test_the_marker_ridge_and_its_left_out_predictions_match_scikit_learn():
    generator = np.random.default_rng(0)
    scores, weights = generator.normal(size=(30, 8)), generator.uniform(0.3, 1, 30)
    effects = scores @ generator.normal(size=(8, 2)) + generator.normal(size=(30, 2))
    fit = regress_on_markers(scores, effects, weights)
    variance = np.trace(np.cov(scores.T, aweights=weights, ddof=0))
    ridges = (Ridge(variance * penalty).fit(scores, effects, weights) for penalty in _PENALTIES)
    (same,) = (ridge for ridge in ridges if np.allclose(ridge.coef_.T, fit.weights))
    assert fit.left_out[0] == pytest.approx(
        same.fit(scores[1:], effects[1:], weights[1:]).predict(scores[:1])[0]
    )


def test_an_environment_of_late_lines_is_not_taken_for_a_late_environment(inputs):
    trial = assemble_trial(inputs)
    is_late = trial.days > np.quantile(trial.days[trial.planting == 0], 0.75)
    biased = trial.subset(np.flatnonzero((trial.planting != 0) | is_late))
    assert biased.days[biased.planting == 0].mean() > typical_days(trial)[0] + 3
    assert typical_days(biased)[0] == pytest.approx(typical_days(trial)[0], abs=1)


def test_a_crossing_is_the_first_and_is_interpolated():
    margins = np.array([[-3, -1, 3, -5, 9], [-3, -2, -1, -1, -1.0]])
    assert first_crossing(margins) == pytest.approx([1.25, np.nan], nan_ok=True)
