"""Every set-up, tested on photographs that it has not seen."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.traits.ensemble import ENSEMBLE, SETUPS, TraitHead
from plantrc.traits.features import Progress
from plantrc.traits.labels import Trait
from plantrc.traits.model import train_traits
from plantrc.traits.scores import Breakdown, Metrics, break_down, measure, r2_interval
from plantrc.traits.study import TraitStudy

MEAN = "mean"


@dataclass(frozen=True)
class TraitScore:
    trait: Trait
    rows: IntArray  # those that were tested
    predicted: FloatArray  # by the ensemble, on the fitted scale
    setups: dict[str, Metrics]
    members: dict[str, Metrics]
    mean: Metrics  # of always answering the training rows' mean
    r2_ci: tuple[float, float] | None
    weights: dict[str, float]  # the mean over the folds
    breakdowns: tuple[Breakdown, ...]

    @property
    def observed(self) -> FloatArray:
        return self.trait.targets[self.rows]

    def to_json(self) -> dict[str, Any]:
        return {
            "trait": self.trait.name,
            "unit": self.trait.unit,
            "log": self.trait.log,
            **asdict(self.setups[ENSEMBLE]),
            "r2_ci": self.r2_ci,
            "mean": asdict(self.mean),
            "setups": {name: asdict(metrics) for name, metrics in self.setups.items()},
            "members": {name: asdict(metrics) for name, metrics in self.members.items()},
            "weights": self.weights,
            "by": {breakdown.column: asdict(breakdown) for breakdown in self.breakdowns},
        }


@dataclass(frozen=True)
class TraitEvaluation:
    study: TraitStudy
    scores: tuple[TraitScore, ...]

    @property
    def notices(self) -> list[str]:
        study = self.study
        capped = [trait.name for trait in study.traits if study.cap_of(trait)]
        cap = max(map(study.cap_of, study.traits))
        notice = f"{', '.join(capped)}: trained on at most {cap} photographs of a species; --cap 0 uses all."
        return [*study.notices, *[notice] * bool(capped)]

    def to_json(self) -> dict[str, Any]:
        features = self.study.inputs.features
        return {
            "photographs": len(self.study.table),
            "from_cache": len({features.digests[row] for row in features.readable_rows})
            - features.n_computed,
            "backbones": [asdict(local.backbone) for local in features.backbones],
            "split": self.study.split.description,
            "default": ENSEMBLE,
            "scores": [score.to_json() for score in self.scores],
            "notices": self.notices,
        }

    def columns(self) -> dict[str, Any]:
        """Predicted against observed for each photograph, in the traits' own units."""
        table = self.study.table
        columns: dict[str, Any] = {"image": [str(path) for path in table.paths]}
        for score in self.scores:
            predicted = np.full(len(table), np.nan)
            predicted[score.rows] = 10**score.predicted if score.trait.log else score.predicted
            columns |= {f"{score.trait.name}_observed": score.trait.values, score.trait.name: predicted}
        return columns


def evaluate_traits(
    study: TraitStudy, *, fine_tune_epochs: int = 0, on_progress: Progress | None = None
) -> TraitEvaluation:
    """Hold out each fold in turn, and score the pooled predictions.

    `fine_tune_epochs` is as in `train_traits`. `on_progress` gets the folds done and in all.
    """
    n_rows, split = len(study.table), study.split
    predictions: list[dict[str, FloatArray]] = [{} for _ in study.traits]
    heads = []
    for fold in range(split.n_folds):
        train, test = split.sides(fold)
        test = np.intersect1d(test, study.inputs.features.readable_rows)
        if not len(test):
            continue
        model = train_traits(study, fine_tune_epochs=fine_tune_epochs, rows=train)
        heads.append(model.heads)
        tested = model.predict(study.inputs, study.table.paths, test)
        for pooled, head, found in zip(predictions, model.heads, tested, strict=True):
            for name, values in {**found, MEAN: np.full(len(test), head.mean)}.items():
                pooled.setdefault(name, np.full(n_rows, np.nan))[test] = values
        if on_progress:
            on_progress(fold + 1, split.n_folds)
    if not heads:
        raise PlantrcError("none of the test photographs could be read")
    per_trait = zip(study.traits, predictions, zip(*heads, strict=True), strict=True)
    return TraitEvaluation(study, tuple(_score(study, *parts) for parts in per_trait))


def _score(
    study: TraitStudy, trait: Trait, predictions: dict[str, FloatArray], heads: tuple[TraitHead, ...]
) -> TraitScore:
    rows = np.flatnonzero(~np.isnan(trait.values) & ~np.isnan(predictions[ENSEMBLE]))
    observed, predicted, units = trait.targets[rows], predictions[ENSEMBLE][rows], study.split.groups[rows]
    if len(np.unique(observed)) < 2:
        raise PlantrcError(
            f"the test photographs have fewer than two values of {trait.name}, so it has no score"
        )
    span = float(np.ptp(observed))
    metrics = {name: measure(observed, values[rows], trait.log, span) for name, values in predictions.items()}
    members = {name: found for name, found in metrics.items() if name not in (ENSEMBLE, MEAN)}
    weights = {
        name: float(np.mean([head.named_weights().get(name, 0) for head in heads])) for name in members
    }
    breakdowns = tuple(
        break_down(column, [labels[row] for row in rows], observed, predicted, units, trait.log, study.seed)
        for column, labels in study.groupings.items()
    )
    setups = {name: metrics[name] for name in SETUPS if name in metrics}
    interval = r2_interval(observed, predicted, units, study.seed)
    return TraitScore(trait, rows, predicted, setups, members, metrics[MEAN], interval, weights, breakdowns)
