"""`plantrc flowering explain` as a function."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from plantrc.dataset.table import BoolArray, FloatArray, IntArray
from plantrc.explain.permutation import (
    GROUP_ABOVE,
    HeldOut,
    group_features,
    measure_importance,
    rank_correlations,
    shuffled,
)
from plantrc.explain.results import Explanation, Subject
from plantrc.flowering.development import FAMILIES, MODELS
from plantrc.flowering.evaluation import Progress, folds_of
from plantrc.flowering.features import FEATURES, value_at
from plantrc.flowering.fitting import Fit, crossing_days, fit_trial
from plantrc.flowering.inputs import Inputs
from plantrc.flowering.trial import Trial, assemble_trial

_GENOTYPE = "genotype"
_MOST_FOLDS = 15
_MOST_DONORS = 10
_MOST_PLOTS_OF_A_PLANTING = 100
_MOST_PLANTINGS_OF_AN_ENVIRONMENT = 4
_USUAL_DELAY = 1.15  # of a shuffled planting, against its latest plot
_FAMILY_COLUMNS = [MODELS.index(family) for family in FAMILIES]


def explain_flowering(
    inputs: Inputs, *, group_above: float = GROUP_ABOVE, on_progress: Progress | None = None
) -> Explanation:
    """Permutation importance of the weather and the genotype in a random forest, XGBoost and an SVM.

    A held-out environment takes a driver's whole course from another, and flowering is predicted again.
    Drivers that correlate above `group_above` go together. The rest is as in `evaluate_flowering`.
    """
    trial = assemble_trial(inputs)
    # This fit to everything only says which features there are, and which of them move together.
    whole = fit_trial(trial, blend=False)
    used, seasons = list(whole.predictor.development.used), whole.seasons
    features = whole.predictor.development.inputs(seasons.drivers, seasons.terms)[0]
    # On one day for all: by its own flowering day, each environment's features would carry the answer.
    same_day = np.full(len(features), np.median(seasons.days))
    correlations = rank_correlations(value_at(features, np.arange(len(features)), same_day)[:, used])
    groups = [[used[index] for index in group] for group in group_features(correlations, group_above)]
    groups += [[len(FEATURES)]] * (len(trial.lines) > 1)

    folds = folds_of(trial, "environment", _MOST_FOLDS)
    method = f"{len(trial.plantings.environments)} environments are held out in {folds.max() + 1} folds"
    measure = "mean absolute error (days)"
    subject = Subject(trial.source, "flowering time", measure, "environment", method, notices=trial.notices)
    return measure_importance(
        subject, FAMILIES, (*FEATURES, _GENOTYPE), groups, _held_out(trial, folds, on_progress)
    )


@dataclass(frozen=True)
class _Season:
    """A held-out planting. `effects` is (n_plots, 2, len(MODELS)), and `strangers` is it reordered."""

    fit: Fit
    features: FloatArray
    donors: FloatArray
    days: FloatArray
    effects: FloatArray
    strangers: FloatArray

    def errors(self, mask: BoolArray) -> FloatArray:
        variants = shuffled(self.features, self.donors, mask[:-1])
        effects = (self.strangers if mask[-1] else self.effects)[..., _FAMILY_COLUMNS]
        # The horizon is far off, and the families need not be asked about the days after flowering.
        days = self._days(variants[:, : int(_USUAL_DELAY * self.days.max()) + 2], effects)
        if (is_late := np.isnan(days).any(axis=(1, 2))).any():
            days[is_late] = self._days(variants[is_late], effects)
        misses = np.nan_to_num(days, nan=len(self.features) - 1) - np.resize(self.days, len(effects))
        return np.asarray(np.abs(misses).mean(axis=(0, 2)))

    def _days(self, variants: FloatArray, effects: FloatArray) -> FloatArray:
        """Shape (n_variants, len(FAMILIES), n_plots); NaN where a variant's days end too soon."""
        predictor = self.fit.predictor
        stages = predictor.development.family_stages(variants, np.arange(variants.shape[1]))
        margins = stages - predictor.thresholds[_FAMILY_COLUMNS]
        return np.array(
            [
                [
                    crossing_days(margin[:, family], covariate, effects[..., family])
                    for family in range(len(FAMILIES))
                ]
                for margin, covariate in zip(margins, predictor.covariate(variants), strict=True)
            ]
        )


def _held_out(trial: Trial, folds: IntArray, on_progress: Progress | None) -> Iterator[HeldOut]:
    generator = np.random.default_rng(0)
    environment_of = trial.plantings.environment

    def some(candidates: IntArray, most: int) -> IntArray:
        return generator.permutation(candidates)[:most]

    for fold in range(folds.max() + 1):
        fit = fit_trial(trial.subset(np.flatnonzero(folds != fold)), blend=False)
        features = fit.predictor.inputs(trial.plantings.drivers)[0]
        mean_days = trial.days[folds != fold].mean()
        for environment in np.unique(trial.environment[folds == fold]):
            seasons = []
            for planting in some(
                np.flatnonzero(environment_of == environment), _MOST_PLANTINGS_OF_AN_ENVIRONMENT
            ):
                plots = np.flatnonzero(trial.planting == planting)
                plots = some(
                    plots[np.lexsort((trial.days[plots], trial.line[plots]))], _MOST_PLOTS_OF_A_PLANTING
                )
                donors = features[some(np.flatnonzero(environment_of != environment), _MOST_DONORS)]
                effects = fit.genetics.fit.lines[trial.line[plots]]
                strangers = np.concatenate([generator.permutation(effects) for _ in range(_MOST_DONORS)])
                seasons.append(
                    _Season(fit, features[planting], donors, trial.days[plots], effects, strangers)
                )
            days = np.concatenate([season.days for season in seasons])
            yield HeldOut(_mean_errors(seasons), float(np.abs(days - mean_days).mean()))
        if on_progress:
            on_progress(fold + 1, int(folds.max()) + 1)


def _mean_errors(seasons: list[_Season]) -> Callable[[BoolArray], FloatArray]:
    weights = [len(season.days) for season in seasons]
    return lambda mask: np.average([season.errors(mask) for season in seasons], axis=0, weights=weights)
