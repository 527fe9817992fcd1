"""`plantrc flowering predict` as a function."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from difflib import get_close_matches
from itertools import compress
from pathlib import Path
from statistics import NormalDist

import numpy as np

from plantrc.dataset.selection import as_list, list_names
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.flowering.chamber import continue_programme
from plantrc.flowering.development import DEFAULT, MODELS
from plantrc.flowering.evaluation import COVERAGE
from plantrc.flowering.features import AVERAGED, FEATURES
from plantrc.flowering.forecast import BASES, Forecast, Prediction
from plantrc.flowering.inputs import Inputs
from plantrc.flowering.model import FloweringModel
from plantrc.flowering.tables import Observations, key_of, places_of
from plantrc.flowering.trial import Plantings, lay_out
from plantrc.flowering.weather import DAYLENGTH, RADIATION, TMEAN, Weather

MAX_PREDICTIONS = 1_000_000

_AVERAGE_LINE = ""
_RANGE_MARGIN = 0.25
_DEVIATIONS = NormalDist().inv_cdf((1 + COVERAGE) / 2)


def predict_flowering(
    model: FloweringModel | Path | str,
    inputs: Inputs,
    *,
    genotypes: Sequence[str] = (),
    sowing_date: date | None = None,
) -> Forecast:
    """A date with a 90 % interval for each row of the observations, whose flowering times are not read.

    Without observations, for each of `genotypes` (or the average line) in each environment of the weather,
    sown on `sowing_date`, or as the environments say, or on a chamber's first day.
    """
    model = model if isinstance(model, FloweringModel) else FloweringModel.load(model)
    weather = inputs.weather
    if weather is None:
        raise PlantrcError("predicting needs --weather: a table of daily weather, a schedule or a run")
    if inputs.observations and (genotypes or sowing_date):
        raise PlantrcError("--observations already says what to predict; drop --genotype and --sowing-date")
    wanted = inputs.observations or _every_pair(inputs, weather, as_list(genotypes), sowing_date)
    effects, basis = _line_effects(model, inputs, wanted.genotype, strict=inputs.observations is None)
    predictor = model.predictor
    if not predictor.normals.known[RADIATION]:
        # Radiation would switch evaporation to another formula than that of training.
        inputs = replace(inputs, weather=weather.without("srad_mj"))
    plantings, planting = lay_out(inputs, wanted, len(predictor.normals.means), model.sun_angle_deg)
    notices = [*wanted.notices, *weather.notices, *_check_drivers(model, weather, plantings)]

    days, unusual = np.empty(len(planting)), np.zeros((len(planting), len(FEATURES)), bool)
    margin = _RANGE_MARGIN * (predictor.highest - predictor.lowest) + 1e-9
    for index, drivers in enumerate(plantings.drivers):
        rows = np.flatnonzero(planting == index)
        (features,), (stages,) = predictor.course(
            (continue_programme(drivers) if weather.repeats else drivers)[None]
        )
        days[rows] = predictor.days(features, stages, effects[rows])[:, MODELS.index(DEFAULT)]
        seen = features[_days_read(days[rows], len(drivers))]
        unusual[rows] = (seen < predictor.lowest - margin) | (seen > predictor.highest + margin)

    known = np.isfinite(plantings.drivers[..., TMEAN])
    n_read = _days_read(days, known.shape[1])
    guessed = (~known).cumsum(axis=1)[planting, n_read - 1]
    ends_early = n_read > (known * np.arange(1, known.shape[1] + 1)).max(axis=1)[planting]
    # Usual weather alone would give a misspelt environment a plausible date.
    has_weather = known.sum(axis=1)[planting] > 0
    days[~has_weather], unusual[~has_weather] = np.nan, False
    line_sd = np.array([0, model.spreads.line_with_markers, model.spreads.line_without_markers])[basis]
    # A programme is known to go on as it was; the weather outside is not.
    doubt = 0 if weather.repeats else model.spreads.days_per_guess * guessed / np.maximum(days, 1)
    factor = np.exp(np.sqrt(model.spreads.reach**2 + _DEVIATIONS**2 * (line_sd**2 + doubt**2)))

    predictions = Prediction.from_columns(
        wanted,
        np.column_stack([days, days / factor, days * factor]),
        [BASES[index] for index in basis],
        ends_early.tolist(),
        guessed.tolist(),
        [tuple(compress(FEATURES, flags)) for flags in unusual.tolist()],
    )
    notices += _summarise(list(compress(predictions, has_weather)), weather, known.shape[1])
    return Forecast(predictions, weather.simulated, tuple(notices))


def rows_to_predict(inputs: Inputs) -> Inputs:
    """After training on a table: its rows that have no flowering time, or all if there are none such."""
    observations = inputs.observations
    assert observations is not None
    if (unseen := np.isnan(observations.days)).any():
        return replace(inputs, observations=observations.subset(unseen))
    notice = "These rows were also trained on; `plantrc flowering eval` gives errors on new environments."
    return replace(inputs, observations=replace(observations, notices=(*observations.notices, notice)))


def _days_read(days: FloatArray, horizon: int) -> IntArray:
    return np.asarray(np.clip(np.ceil(np.nan_to_num(days, nan=horizon)), 1, horizon), np.int64)


def _every_pair(
    inputs: Inputs, weather: Weather, genotypes: list[str], sowing_date: date | None
) -> Observations:
    genotypes = genotypes or [_AVERAGE_LINE]
    if len(genotypes) * len(weather.environments) > MAX_PREDICTIONS:
        raise PlantrcError(f"that would be more than {MAX_PREDICTIONS:,} predictions; name fewer genotypes")
    dates = []
    for name in weather.environments:
        sowing = np.datetime64(sowing_date, "D") if sowing_date else inputs.environment(name).sowing
        if np.isnat(sowing) and not weather.repeats:
            raise PlantrcError(
                f"when is {name or 'the crop'} sown? Give --sowing-date, or a sowing_date in --environments"
            )
        dates.append(weather.series[key_of(name)].dates[0] if np.isnat(sowing) else sowing)
    return Observations(
        weather.source,
        [name for name in weather.environments for _ in genotypes],
        genotypes * len(dates),
        np.repeat(dates, len(genotypes)),
        np.full(len(dates) * len(genotypes), np.nan),
    )


def _line_effects(
    model: FloweringModel, inputs: Inputs, genotypes: list[str], strict: bool
) -> tuple[FloatArray, IntArray]:
    """The effects of each, and what they rest on, as an index into `BASES`."""
    names, effects = [*model.tested, *model.marked], model.effects
    if inputs.markers:
        if model.markers is None:
            raise PlantrcError("the model was trained without markers; train it again with --markers")
        new = model.markers.predict(inputs.markers)
        names, effects = (
            [*names, *inputs.markers.lines],
            np.concatenate([effects, new.reshape(len(new), 2, -1)]),
        )
    rows = places_of(genotypes, names)
    if len(model.tested) == 1:
        rows[[name == _AVERAGE_LINE for name in genotypes]] = 0
    for name in (name for name, row in zip(genotypes, rows, strict=True) if strict and row < 0 and name):
        close = get_close_matches(name, names)
        hint = (
            f"did you mean {' or '.join(close)}?" if close else "give its --markers, or leave --genotype out"
        )
        raise PlantrcError(f"the model does not know the genotype {name!r}; {hint}")
    basis = np.where(rows < 0, 2, rows >= len(model.tested))
    return effects[rows] * (rows >= 0)[:, None, None], basis


def _check_drivers(model: FloweringModel, weather: Weather, plantings: Plantings) -> list[str]:
    lacks = np.isnan(plantings.drivers).all(axis=1) & np.array(model.predictor.normals.known)

    def names(driver: int) -> str:
        places = np.unique(plantings.environment[lacks[:, driver]])
        return list_names([plantings.environments[place] or "the crop" for place in places])

    notices = []
    if (unseen := lacks[:, TMEAN].copy()).any():
        lack = f"{weather.source} has no temperatures after sowing for {names(TMEAN)}"
        if unseen.all():
            raise PlantrcError(f"{lack}; check the names and dates")
        notices.append(f"{lack}, so those rows have no date.")
        lacks[unseen] = False
    if lacks[~unseen, DAYLENGTH].all():
        raise PlantrcError(
            f"the model needs the day length for {names(DAYLENGTH)}; give daylength_h in {weather.source}, "
            "or lat in --environments"
        )
    if weather.repeats and not model.predictor.normals.known[DAYLENGTH]:
        notices.append("The model was trained without day length, so the hours of light change nothing.")
    return notices + [
        f"No {feature} is known for {names(driver)}, so the mean of the training trials stands in."
        for feature, driver in AVERAGED.items()
        if lacks[:, driver].any()
    ]


def _summarise(predictions: list[Prediction], weather: Weather, horizon: int) -> list[str]:
    notices = []
    if n_early := sum(each.weather_ends_early for each in predictions):
        assumed = "its last week to repeat" if weather.repeats else "usual weather, and have wider intervals"
        what = "programme" if weather.repeats else "weather"
        notices.append(
            f"The {what} ends too early for {n_early:,} of the predictions, which assume {assumed}."
        )
    if n_never := sum(each.days_to_flower is None for each in predictions):
        notices.append(f"{n_never:,} do not flower within {horizon} days, and have no date.")
    if unusual := dict.fromkeys(name for each in predictions for name in each.outside_training):
        notices.append(
            f"Outside the range of training, where the intervals may not hold: {', '.join(unusual)}."
        )
    if unknown := {each.genotype for each in predictions if each.line == "average" and each.genotype}:
        notices.append(
            f"Neither tested nor in the markers, so taken as average: {list_names(sorted(unknown))}."
        )
    return notices
