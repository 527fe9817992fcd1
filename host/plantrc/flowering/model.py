"""`plantrc flowering train` as a function, and the model that it makes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plantrc.flowering.development import DEFAULT, MODELS
from plantrc.flowering.evaluation import FloweringEvaluation, Progress, cross_validate, interval_reach
from plantrc.flowering.features import FEATURES, first_crossing
from plantrc.flowering.fitting import Fit, Predictor, fit_trial
from plantrc.flowering.genotypes import marker_effects
from plantrc.flowering.inputs import Inputs
from plantrc.flowering.markers import MarkerEffects
from plantrc.flowering.trial import Trial, assemble_trial
from plantrc.flowering.weather import DAYLENGTH, DRIVERS, TMEAN
from plantrc.readout.documents import StoredFloat64, load_document, save_document
from plantrc_protocol import RELEASE

_KIND = "flowering train"
_MOST_FOLDS = 15  # enough to set an interval
_MOST_PLANTINGS_CUT_SHORT = 40
_LEAST_DAYS_PER_GUESS = 0.05


@dataclass(frozen=True)
class Spreads:
    """In log days: how far 90 % of held-out errors reach, and the standard deviation of an untested line.

    `days_per_guess` is the standard deviation that a day of guessed weather adds, in days.
    """

    reach: float
    line_with_markers: float
    line_without_markers: float
    days_per_guess: float

    def __post_init__(self) -> None:
        if not all(0 <= value <= 10 for value in vars(self).values()):
            raise ValueError("its intervals are out of range")


@dataclass(frozen=True, eq=False)
class FloweringModel:
    """`effects` is (n_lines, 2, len(MODELS)): the `tested` lines, then those known only by their markers."""

    plantrc: str
    source: str
    held_out: dict[str, float]
    sun_angle_deg: float
    spreads: Spreads
    predictor: Predictor
    tested: tuple[str, ...]
    marked: tuple[str, ...]
    effects: StoredFloat64
    markers: MarkerEffects | None

    def __post_init__(self) -> None:
        if self.effects.shape != (len(self.tested) + len(self.marked), 2, len(MODELS)):
            raise ValueError("its lines and their effects differ in number")
        if self.markers and self.markers.offsets.size != 2 * len(MODELS):
            raise ValueError("its markers predict the wrong number of effects")

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        save_document(self, _KIND, path, overwrite=overwrite)

    @classmethod
    def load(cls, path: Path | str) -> "FloweringModel":
        return load_document(cls, _KIND, path)


@dataclass(frozen=True)
class FloweringTraining:
    model: FloweringModel
    evaluation: FloweringEvaluation

    def to_json(self) -> dict[str, Any]:
        development = self.model.predictor.development
        return self.evaluation.to_json() | {
            "response": vars(development.photothermal.cardinals),
            "weights": dict(zip(MODELS[:-1], development.shares.tolist(), strict=True)),
            "features": [FEATURES[index] for index in development.used],
        }


def train_flowering(inputs: Inputs, *, on_progress: Progress | None = None) -> FloweringTraining:
    """A model of all the observations. Its intervals and scores come from leaving environments out.

    The arguments are those of `evaluate_flowering`.
    """
    trial = assemble_trial(inputs)
    evaluation = cross_validate(trial, "environment", _MOST_FOLDS, on_progress)
    fit = fit_trial(trial)
    genetics = fit.genetics

    marked: tuple[str, ...] = ()
    effects, stored_markers = genetics.fit.lines, None
    if genetics.markers and trial.markers:
        untested = np.setdiff1d(np.arange(len(trial.markers.lines)), trial.markers.rows_of(trial.lines))
        marked = tuple(trial.markers.lines[row] for row in untested)
        effects = np.concatenate([effects, marker_effects(genetics.markers, trial.markers)[untested]])
        stored_markers = genetics.markers.stored(trial.markers)
    spreads = Spreads(
        interval_reach(evaluation.log_errors, trial.environment),
        fit.log_days_per_stage * genetics.fit.level_variance**0.5,
        fit.log_days_per_stage * genetics.plain.level_variance**0.5,
        _days_per_guess(fit, trial),
    )
    model = FloweringModel(
        RELEASE,
        Path(trial.source).name,
        evaluation.score(),
        trial.sun_angle_deg,
        spreads,
        fit.predictor,
        trial.lines,
        marked,
        effects,
        stored_markers,
    )
    return FloweringTraining(model, evaluation)


def _days_per_guess(fit: Fit, trial: Trial) -> float:
    """From how far the training seasons' dates move when their weather ends a third of the way."""
    step = -(-len(fit.plantings) // _MOST_PLANTINGS_CUT_SHORT)
    whole, days = trial.plantings.drivers[fit.plantings[::step]], fit.seasons.days[::step, None]
    ages = np.arange(whole.shape[1])
    is_cut = ages >= days / 3
    short = np.where(is_cut[..., None] & (np.arange(len(DRIVERS)) != DAYLENGTH), np.nan, whole)
    margins = (fit.predictor.course(each)[1] - fit.predictor.thresholds for each in (whole, short))
    before, after = (first_crossing(each[..., MODELS.index(DEFAULT)]) for each in margins)
    n_lost = (is_cut & (ages < days) & np.isfinite(whole[..., TMEAN])).sum()
    # Each season is part of the normals that stand in for it, which shrinks its departure.
    optimism = len(fit.plantings) / (len(fit.plantings) - 1)
    moved = np.sqrt(np.nansum((after - before) ** 2) * len(days)) * optimism
    return float(np.clip(moved / max(n_lost, 1), _LEAST_DAYS_PER_GUESS, 1))
