"""`plantrc train` and `plantrc predict` as functions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Unpack, get_args

from plantrc.dataset.frames import table_for
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, load_dataset
from plantrc.readout.model import Model, ReadoutKind
from plantrc.readout.model_file import as_model
from plantrc.readout.prediction import Predictions
from plantrc.readout.splits import LAST_QUARTER, TEST
from plantrc.sensing.fitting import FEWEST_ROWS_TO_BLEND, fit_model
from plantrc.sensing.measuring import ErrorSums, Measured, measure, sum_by_block
from plantrc.study.evaluation import EvaluationOptions, evaluate
from plantrc.study.results import Evaluation


@dataclass(frozen=True)
class Training:
    """`evaluation` has the linear readout's scores and verdicts; each target's `held_out` has its own.

    `coverage` is the share of each target's test rows inside their intervals, unless the readout is linear.
    """

    model: Model
    evaluation: Evaluation = field(repr=False)
    coverage: Mapping[str, float | None] = field(default_factory=dict)

    @property
    def notices(self) -> tuple[str, ...]:
        few = [t.name for t in self.model.targets if t.held_out.rows_train < FEWEST_ROWS_TO_BLEND]
        if few and self.model.readout != "linear":
            return (
                f"{', '.join(few)}: with under {FEWEST_ROWS_TO_BLEND} training rows, the readout is linear.",
            )
        return ()

    def to_json(self) -> dict[str, Any]:
        document = self.evaluation.to_json()
        targets = {target.name: target for target in self.model.targets}
        for score in document["scores"]:
            if target := targets.get(score["task"]):
                held_out = target.held_out
                score |= {name: getattr(held_out, name) for name in ("nmse", "ci", "nmse_last", "baselines")}
                score |= {"shares": target.shares, "coverage": self.coverage.get(target.name)}
        return document | {"readout": self.model.readout, "notices": (*document["notices"], *self.notices)}


def train(
    data: Data,
    *,
    readout: ReadoutKind = "linear",
    tasks: Sequence[str] = (),
    control: Data | None = None,
    on_progress: Callable[[int, int], None] | None = None,
    **options: Unpack[EvaluationOptions],
) -> Training:
    """Score a readout of the state of `data`, and give a model that has seen no test row.

    The "linear" readout is the very one that was scored. "best" may add filters, the time of day, kernels
    and trees; "board" adds only what a board can run. `on_progress` gets the steps done and in all.
    `tasks`, `control` and the `options`, such as `state`, `targets` and `split`, are those of `evaluate`.
    """
    if readout not in get_args(ReadoutKind):
        raise PlantrcError(f"the readout is {', '.join(get_args(ReadoutKind))}, not {readout!r}")
    evaluation = evaluate(data, tasks=tasks, control=control, **options)
    if readout == "linear":
        return Training(fit_model(evaluation, readout)[0], evaluation)
    return _train_blends(evaluation, readout, options.get("alpha"), on_progress)


def _train_blends(
    evaluation: Evaluation,
    readout: ReadoutKind,
    alpha: float | None,
    on_progress: Callable[[int, int], None] | None,
) -> Training:
    is_last_quarter = evaluation.split.rule.test_share == LAST_QUARTER
    n_steps = (len(evaluation.scores) + 1) * (1 if is_last_quarter else 2) + 1
    steps = count(1)

    def on_step() -> None:
        if on_progress:
            on_progress(next(steps), n_steps)

    model, validated = fit_model(evaluation, readout, on_step)
    on_step()
    measured = _measure_on_test(model, evaluation)
    last = measured if is_last_quarter else _on_last_quarter(evaluation, readout, alpha, on_step)
    targets = []
    for target in model.targets:
        held_out, errors = target.held_out, measured[target.name].errors
        if target.blend:
            check = validated[target.name]
            terms = ErrorSums.terms(target, check.estimates, check.truth)
            forward = ErrorSums(sum_by_block(terms, check.block, len(evaluation.split.blocks.starts)))
            if (nmse := errors.nmse) is None:
                raise PlantrcError(f"the error of {target.name} overflows; train with --readout linear")
            held_out = replace(held_out, nmse=nmse, ci=errors.interval(forward))
        nmse_last = last[target.name].errors.nmse if target.name in last else None
        targets.append(replace(target, held_out=replace(held_out, nmse_last=nmse_last)))
    coverage = {name: each.coverage for name, each in measured.items()}
    return Training(replace(model, targets=tuple(targets)), evaluation, coverage)


def predict(model: Model | Path | str, data: Data) -> Predictions:
    """A model's estimates for every row of `data`, to be read or written to a file."""
    model = as_model(model)
    return Predictions(model, table_for(load_dataset(data), model.state_names))


def _measure_on_test(model: Model, evaluation: Evaluation) -> dict[str, Measured]:
    split = evaluation.split
    measured = measure(Predictions(model, evaluation.data), split.parts() == TEST, split.blocks.starts)
    return {target.name: each for target, each in zip(model.targets, measured, strict=True)}


def _on_last_quarter(
    evaluation: Evaluation, readout: ReadoutKind, alpha: float | None, on_step: Callable[[], None]
) -> dict[str, Measured]:
    """The whole training once more, as any other split hides drift. Its model is not kept."""
    scored = [score.task for score in evaluation.scores if score.nmse_last is not None]
    if not scored:
        return {}
    again = evaluate(
        evaluation.data,
        state=evaluation.columns.state,
        targets=scored,
        split=f"last:{LAST_QUARTER}",
        exclude=evaluation.split.rule.exclude,
        alpha=alpha,
        keep_glitches=True,  # they are out already
    )
    model, _ = fit_model(again, readout, on_step)
    on_step()
    return _measure_on_test(model, again)
