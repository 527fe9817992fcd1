"""`plantrc train` and `plantrc predict` as functions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from plantrc.dataset.table import Dataset
from plantrc.readout.model import Channel, HeldOut, Model, Provenance, Target
from plantrc.readout.model_file import load_model
from plantrc.readout.prediction import Predictions
from plantrc.readout.splits import TRAIN
from plantrc.study.evaluation import Data, as_dataset, evaluate
from plantrc.study.results import Evaluation
from plantrc_protocol import RELEASE


@dataclass(frozen=True)
class Training:
    model: Model
    evaluation: Evaluation


def train(
    data: Data,
    *,
    state: Sequence[str] = (),
    inputs: Sequence[str] = (),
    targets: Sequence[str] = (),
    tasks: Sequence[str] = (),
    control: Data | None = None,
    split: str = "days",
    exclude: Sequence[str] = (),
    alpha: float | None = None,
) -> Training:
    """`evaluate`, and a model of the very readouts that it scored: they have seen no test row."""
    evaluation = evaluate(
        data,
        state=state,
        inputs=inputs,
        targets=targets,
        tasks=tasks,
        control=control,
        split=split,
        exclude=exclude,
        alpha=alpha,
    )
    return Training(model_of(evaluation), evaluation)


def predict(model: Model | Path | str, data: Data) -> Predictions:
    """A model's estimates for every row of `data`, to be read or written to a file."""
    return Predictions(model if isinstance(model, Model) else load_model(model), as_dataset(data))


def model_of(evaluation: Evaluation) -> Model:
    """The model of every task that has a score."""
    data, split = evaluation.data, evaluation.split
    trains = split.parts() == TRAIN
    provenance = Provenance(
        plantrc=RELEASE,
        # Models get passed around, and a full path tells more about its owner than about the data.
        source=Path(data.source).name or data.source,
        schedule_sha256=data.schedule_sha256,
        split=split.rule.text,
        exclude=split.rule.exclude,
        trained_from=_time_of(data, int(trains.argmax())),
        trained_to=_time_of(data, -1 - int(trains[::-1].argmax())),
    )
    targets = []
    for score in evaluation.scores:
        if score.readout is not None and score.nmse is not None:
            held_out = HeldOut(
                nmse=score.nmse,
                ci=score.ci,
                nmse_last=score.nmse_last,
                baselines=asdict(score.baselines),
                verdict=score.verdict,
                rows_train=score.rows_train,
                rows_test=score.rows_test,
            )
            targets.append(Target(score.task, score.unit, held_out, score.readout))
    state = tuple(Channel(name, data.columns[name].unit) for name in evaluation.columns.state)
    return Model(evaluation.simulated, provenance, state, tuple(targets))


def _time_of(data: Dataset, row: int) -> str:
    if not data.has_time:
        return f"row {data.time_us[row] + 1}"
    text = str(np.datetime_as_string(data.time_us[row].astype("datetime64[us]"), unit="s"))
    return text if data.utc_offset_s is None else f"{text}Z"
