import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from plantrc.errors import PlantrcError
from plantrc.flowering.inputs import read_flowering_tables
from plantrc.flowering.model import FloweringModel, train_flowering
from plantrc.flowering.prediction import predict_flowering
from plantrc.flowering.synthetic import simulate_trial
from plantrc.flowering.weather import Series


def predict_one(model, inputs, series=None, genotype="L1", environment="e1"):
    series = {environment: series or inputs.weather.series[environment]}
    weather = replace(inputs.weather, environments=(environment,), series=series)
    inputs = replace(inputs, observations=None, markers=None, weather=weather)
    return predict_flowering(model, inputs, genotypes=[genotype]).predictions[0]


def scaled(series, where, factor):
    columns = {name: np.where(where, values * factor, values) for name, values in series.columns.items()}
    return Series(series.dates, columns)


def width(prediction):
    return prediction.days_high / prediction.days_low


@pytest.mark.parametrize("environment", ["e1", "e2", "e3", "e4"])
def test_weather_after_the_predicted_date_changes_nothing(model, inputs, environment):
    def predict(series):
        return predict_one(model, inputs, series, environment=environment)

    whole = inputs.weather.series[environment]
    day = np.datetime64(predict(whole).flowering_date)
    assert predict(scaled(whole, whole.dates < day, 0.5)).days_to_flower > predict(whole).days_to_flower + 5

    # A hole that spans the date must not be filled from its far side either.
    for series in (whole, scaled(whole, abs(whole.dates - day).astype(int) < 9, np.nan)):
        first = predict(series)
        later = series.dates > np.datetime64(first.flowering_date)
        assert predict(scaled(series, later, 0.3)) == predict(scaled(series, later, 1.4)) == first


def test_weather_that_ends_early_is_flagged_and_widens_the_interval(model, inputs):
    series = inputs.weather.series["e1"]
    whole = predict_one(model, inputs)
    short = predict_one(model, inputs, scaled(series, series.dates > series.dates[14], np.nan))
    assert (whole.weather_ends_early, short.weather_ends_early) == (False, True)
    assert short.days_without_weather >= short.days_to_flower - 15
    assert width(short) > width(whole)
    assert model.spreads.days_per_guess > 0.05
    assert short.days_low < whole.days_to_flower < short.days_high


def test_intervals_hold_in_new_environments(model, tmp_path):
    # The same seed gives the same lines, and the same first seven environments.
    trial = simulate_trial(40, 60, effects={"daylength_h": 0.06}, holes=0.03, seed=1)
    more = read_flowering_tables(**trial.write(tmp_path))
    new = more.observations.subset(np.arange(40 * 60) >= 7 * 60)
    predictions = predict_flowering(model, replace(more, observations=new)).predictions
    inside = [
        each.days_low <= days <= each.days_high for each, days in zip(predictions, new.days, strict=True)
    ]
    assert np.mean(inside) > 0.85
    assert np.median([width(each) for each in predictions]) < 1.4


def test_the_less_is_known_of_a_line_the_wider_its_interval(model, inputs):
    predictions = [predict_one(model, inputs, genotype=name) for name in ("l1", "L55", "")]
    assert [each.line for each in predictions] == ["tested", "markers", "average"]
    assert width(predictions[0]) < width(predictions[1]) < width(predictions[2])
    with pytest.raises(PlantrcError, match="did you mean L1"):
        predict_one(model, inputs, genotype="L1x")


def test_a_line_that_comes_after_training_is_predicted_from_its_markers(model, inputs):
    markers = inputs.markers
    clone = replace(markers, lines=("new",), names=markers.names[::-1], codes=markers.codes[54:55, ::-1])
    later = replace(inputs, observations=None, markers=clone)
    new, known = predict_flowering(model, later, genotypes=["new", "L55"]).predictions[:2]
    assert new.days_to_flower == pytest.approx(known.days_to_flower, abs=0.02)


def test_markers_in_another_coding_are_refused(model, inputs):
    shifted = replace(inputs.markers, codes=inputs.markers.codes + 1)
    with pytest.raises(PlantrcError, match="from 0 to 2, and the model's went from -1 to 1"):
        predict_flowering(model, replace(inputs, markers=shifted))


def test_one_environment_without_weather_or_latitude_does_not_stop_the_others(model, inputs):
    series = {key: each for key, each in inputs.weather.series.items() if key != "e2"}
    places = {key: each for key, each in inputs.environments.items() if key != "e3"}
    lacking = replace(inputs, weather=replace(inputs.weather, series=series), environments=places)
    forecast = predict_flowering(model, lacking)
    assert {each.env for each in forecast.predictions if each.flowering_date is None} == {"E2"}
    assert forecast.predictions[0] == predict_flowering(model, inputs).predictions[0]
    assert "for E2, so those rows have no date" in forecast.notices[0]
    assert "No day_length is known for E3" in forecast.notices[1]


def test_a_column_that_training_lacked_changes_no_date(inputs):
    dim = replace(inputs, weather=inputs.weather.without("srad_mj"), markers=None)
    few = inputs.observations.subset(np.arange(len(inputs.observations.days)) < 3 * 50)
    model = train_flowering(replace(dim, observations=few)).model
    assert predict_one(model, inputs) == predict_one(model, dim)


def test_a_season_too_cold_to_flower_in_has_no_date(model, inputs):
    dates = inputs.weather.series["e1"].dates[0] + np.arange(400)
    frozen = predict_one(model, inputs, Series(dates, {"tmean_c": np.full(400, -20.0)}))
    assert frozen.flowering_date is None
    assert "thermal_time" in frozen.outside_training


def test_what_is_missing_is_named(model, inputs):
    bare = replace(inputs, observations=None, environments={})
    with pytest.raises(PlantrcError, match="when is E1 sown"):
        predict_flowering(model, bare)
    with pytest.raises(PlantrcError, match="no temperatures after sowing for E1"):
        predict_flowering(model, bare, sowing_date=date(2030, 6, 1))
    with pytest.raises(PlantrcError, match="needs the day length"):
        predict_flowering(model, replace(inputs, environments={}))


def test_a_saved_model_predicts_the_same(model, model_file, inputs):
    assert predict_flowering(FloweringModel.load(model_file), inputs) == predict_flowering(model, inputs)


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file["tested"].pop(),
        lambda file: file["markers"]["names"].pop(),
        lambda file: file["predictor"]["development"]["used"].pop(),
        lambda file: file["predictor"]["development"]["svm"].update(weights=file["effects"]),
        lambda file: file["predictor"]["normals"].update(means=file["effects"]),
        lambda file: file["spreads"].update(reach=-1),
    ],
)
def test_a_damaged_model_is_refused(model_file, tmp_path, damage):
    content = json.loads(model_file.read_text())
    damage(content)
    (tmp_path / "m.json").write_text(json.dumps(content))
    with pytest.raises(PlantrcError, match="is damaged"):
        FloweringModel.load(tmp_path / "m.json")
