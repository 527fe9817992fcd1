"""From the linear readouts of an evaluation to a whole model: intervals, and blends where they do better."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from plantrc.dataset.daytime import usual_step_us
from plantrc.dataset.table import BoolArray, Dataset, FloatArray
from plantrc.readout.model import HeldOut, Model, Provenance, ReadoutKind, Seen, Target
from plantrc.readout.running import local_times_us
from plantrc.readout.splits import TEST, TRAIN
from plantrc.readout.uncertainty import Interval, StateCloud, inverse_spread
from plantrc.sensing.blender import Blender
from plantrc.sensing.sample import Sample
from plantrc.sensing.validation import FoldedRidge, Folds, Validated, forward_by_rows
from plantrc.study.results import Evaluation, Score
from plantrc_protocol import RELEASE

FEWEST_ROWS_TO_BLEND = 96
FEWEST_ROWS_TO_VALIDATE = 12


def fit_model(
    evaluation: Evaluation, readout: ReadoutKind, on_step: Callable[[], None] = lambda: None
) -> tuple[Model, dict[str, Validated]]:
    """The model of every task that has a score. What it says of held-out rows is still the linear readout's.

    `on_step` is called as the blending of each target begins.
    """
    data, names = evaluation.data, evaluation.columns.state
    parts = evaluation.split.parts()
    trains = parts == TRAIN
    scores = [score for score in evaluation.scores if score.readout is not None and score.nmse is not None]
    n_readings = {score.task: score.rows_train for score in scores}
    sample = Sample.draw(data, local_times_us(data), names, trains, n_readings)
    targets = [_plain_target(score, values) for score, values in zip(scores, sample.targets.T, strict=True)]

    blender = None
    if readout != "linear" and len(sample.rows) >= FEWEST_ROWS_TO_BLEND:
        blender = Blender(sample, readout == "board", on_step)
    validated = {}
    for places, group in sample.groups():
        if len(places) < FEWEST_ROWS_TO_VALIDATE:
            continue
        block = np.searchsorted(evaluation.split.blocks.starts, sample.rows[places], "right") - 1
        folds = Folds.of(block)
        checked = folds.checked_rows
        truth, plain = sample.targets[places][:, group], [targets[index] for index in group]
        forward = _plain_forward(sample.state[places], truth, plain, folds)
        results: Iterator[tuple[Target, FloatArray]] = zip(plain, forward.T, strict=True)
        if blender and len(places) >= FEWEST_ROWS_TO_BLEND:
            results = blender.blend(plain, forward, places, truth, folds)
        for index, values, (target, estimates) in zip(group, truth[checked].T, results, strict=True):
            validated[target.name] = Validated(
                sample.rows[places][checked], estimates, values, block[checked]
            )
            interval = Interval.calibrate(estimates[folds.calibrating], values[folds.calibrating])
            targets[index] = replace(target, interval=interval)

    model = Model(
        readout=readout,
        simulated=evaluation.simulated,
        provenance=_provenance(evaluation, trains, sample.seen(parts != TEST)),
        step_us=usual_step_us(data.time_us[trains]) if data.has_time else None,
        utc_offset_s=data.utc_offset_s,
        state=sample.channels(evaluation.glitches.limits),
        cloud=StateCloud.of(sample.state),
        targets=tuple(targets),
        features=blender.features(targets, validated, trains) if blender else None,
    )
    return model, validated


def _plain_target(score: Score, values: FloatArray) -> Target:
    assert score.readout is not None and score.nmse is not None
    held_out = HeldOut(
        nmse=score.nmse,
        ci=score.ci,
        nmse_last=score.nmse_last,
        baselines=asdict(score.baselines) | {"linear": score.nmse},
        verdict=score.verdict,
        rows_train=score.rows_train,
        rows_test=score.rows_test,
    )
    mean, deviation = float(np.nanmean(values)), float(np.nanstd(values))
    return Target(score.task, score.unit, mean, deviation, held_out, score.readout)


def _plain_forward(
    state: FloatArray, truth: FloatArray, targets: Sequence[Target], folds: Folds
) -> FloatArray:
    penalties = np.array([target.readout.alpha / target.held_out.rows_train for target in targets])
    features = (state - state.mean(axis=0)) * inverse_spread(state)
    if features.shape[1] > len(features):
        return forward_by_rows(features, truth, folds, penalties)
    return FoldedRidge(features, truth, folds).forward(penalties)


def _provenance(evaluation: Evaluation, trains: BoolArray, seen: Seen) -> Provenance:
    data, rule = evaluation.data, evaluation.split.rule
    return Provenance(
        plantrc=RELEASE,
        source=seen.source,
        schedule_sha256=data.schedule_sha256,
        split=rule.text,
        exclude=rule.exclude,
        trained_from=_time_of(data, int(trains.argmax())),
        trained_to=_time_of(data, -1 - int(trains[::-1].argmax())),
        seen=(seen,),
    )


def _time_of(data: Dataset, row: int) -> str:
    if not data.has_time:
        return f"row {data.time_us[row] + 1}"
    text = str(np.datetime_as_string(data.time_us[row].astype("datetime64[us]"), unit="s"))
    return text if data.utc_offset_s is None else f"{text}Z"
