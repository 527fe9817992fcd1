"""`plantrc flowering eval` as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from plantrc.dataset.table import FloatArray, IntArray
from plantrc.errors import PlantrcError
from plantrc.flowering.baselines import BASELINES, predict_baselines
from plantrc.flowering.development import BASELINE, DEFAULT, MODELS
from plantrc.flowering.fitting import fit_trial
from plantrc.flowering.inputs import Inputs
from plantrc.flowering.trial import Trial, assemble_trial
from plantrc.processes import naming_killed_workers, start_in_processes
from plantrc.study.statistics import t_critical

LeaveOut = Literal["environment", "year", "genotype"]
Progress = Callable[[int, int], None]

SCORED = (*BASELINES, *MODELS)
COVERAGE = 0.9

_FEWEST_FOR_A_QUANTILE = 9
_FOLDS_WORTH_A_PROCESS = 12  # a new one takes about as long to import the libraries
_MOST_FOLDS = {"environment": 50, "year": 50, "genotype": 10}


def folds_of(trial: Trial, leave_out: LeaveOut, most_folds: int | None = None) -> IntArray:
    """Each observation's fold. Where there are many units, several share one."""
    units = {"environment": trial.environment, "year": trial.year, "genotype": trial.line}
    if leave_out not in units:
        raise PlantrcError(f"--leave-out takes {', '.join(units)}, not {leave_out!r}")
    unit = np.unique(units[leave_out], return_inverse=True)[1]
    if not unit.any():
        raise PlantrcError(f"{trial.source} has only one {leave_out}, so none can be left out")
    # Shuffled, as neighbours in the alphabet are often one site's years or one family's lines.
    order = np.random.default_rng(0).permutation(int(unit.max()) + 1)
    return order[unit] % (most_folds or _MOST_FOLDS[leave_out])


def interval_reach(errors: FloatArray, environment: IntArray) -> float:
    """The size that 90 % of the `errors` of a new environment should stay within.

    Plots of one season err together, so each environment counts once. Few environments show less than
    the full spread, so the share is raised by half the margin of a conformal interval (a worst case).
    """
    counts = np.bincount(environment)
    n_environments = np.count_nonzero(counts)
    share = min(COVERAGE * (n_environments + 0.5) / n_environments, 0.99)
    reach = np.quantile(np.abs(errors), share, weights=1 / counts[environment], method="inverted_cdf")
    # With fewer still, even the largest error is too small a bound.
    return float(reach) * max(t_critical(int(n_environments)) / t_critical(_FEWEST_FOR_A_QUANTILE), 1)


@dataclass(frozen=True)
class FloweringEvaluation:
    """`predicted` is (n_observations, len(SCORED)), each from models that had not seen its fold."""

    trial: Trial
    leave_out: LeaveOut
    fold: IntArray
    predicted: FloatArray

    def days(self, model: str = DEFAULT) -> FloatArray:
        return self.predicted[:, SCORED.index(model)]

    def score(self, model: str = DEFAULT, rows: IntArray | slice = slice(None)) -> dict[str, float]:
        """In days, pooled over the observations. A positive bias is a prediction that is late."""
        errors = (self.days(model) - self.trial.days)[rows]
        return {
            "rmse": float(np.sqrt(np.mean(errors**2))),
            "mae": float(np.abs(errors).mean()),
            "bias": float(errors.mean()),
        }

    @property
    def log_errors(self) -> FloatArray:
        return np.log(self.trial.days / np.maximum(self.days(), 1))

    @property
    def coverage(self) -> float:
        """The share of observations inside intervals that were set from the errors in the other folds."""
        errors, environment = self.log_errors, self.trial.environment
        inside = np.empty(len(errors), bool)
        for fold in np.unique(self.fold):
            rows = self.fold == fold
            inside[rows] = np.abs(errors[rows]) <= interval_reach(errors[~rows], environment[~rows])
        return float(inside.mean())

    def to_json(self) -> dict[str, Any]:
        trial = self.trial
        environments = []
        for index, name in enumerate(trial.plantings.environments):
            rows = np.flatnonzero(trial.environment == index)
            facts = {"env": name, "observations": len(rows), "mean_days": float(trial.days[rows].mean())}
            environments.append(facts | self.score(DEFAULT, rows))
        return {
            "default": DEFAULT,
            "baseline": BASELINE,
            "models": {model: self.score(model) for model in SCORED},
            "leave_out": self.leave_out,
            "folds": int(self.fold.max()) + 1,
            "observations": len(trial.days),
            "genotypes": len(trial.lines),
            "coverage": self.coverage,
            "environments": environments,
            "notices": trial.notices,
        }


def evaluate_flowering(
    inputs: Inputs, *, leave_out: LeaveOut = "environment", on_progress: Progress | None = None
) -> FloweringEvaluation:
    """Score every model on environments, years or genotypes that are left out in turn.

    `inputs` come from `read_flowering_tables`. `on_progress` gets the folds done and in all.
    """
    return cross_validate(assemble_trial(inputs), leave_out, on_progress=on_progress)


def cross_validate(
    trial: Trial, leave_out: LeaveOut, most_folds: int | None = None, on_progress: Progress | None = None
) -> FloweringEvaluation:
    from joblib import Parallel, cpu_count, delayed

    folds = folds_of(trial, leave_out, most_folds)
    n_folds, predicted = int(folds.max()) + 1, np.empty((len(folds), len(SCORED)))
    if trial.markers:
        _ = trial.markers.components  # found once, and not again in each process
    parallel = Parallel(max(min(cpu_count(), n_folds // _FOLDS_WORTH_A_PROCESS), 1), return_as="generator")
    tasks = (delayed(_predict_held_out)(trial, folds == fold) for fold in range(n_folds))
    with naming_killed_workers("set LOKY_MAX_CPU_COUNT=1 to work in one process"):
        for fold, days in enumerate(start_in_processes(parallel, tasks)):
            predicted[folds == fold] = days
            if on_progress:
                on_progress(fold + 1, n_folds)
    # A plant that a model never lets flower is scored as flowering on the last day, not left out.
    predicted[np.isnan(predicted)] = trial.plantings.drivers.shape[1]
    return FloweringEvaluation(trial, leave_out, folds, predicted)


def _predict_held_out(trial: Trial, is_test: NDArray[np.bool_]) -> FloatArray:
    train, test = (trial.subset(np.flatnonzero(rows)) for rows in (~is_test, is_test))
    fit = fit_trial(train)
    return np.column_stack([predict_baselines(fit, train, test), fit.predict(test)])
