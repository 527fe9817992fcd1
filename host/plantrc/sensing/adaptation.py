"""`plantrc adapt` as a function: fitting a saved model to other clips or another plant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from plantrc.dataset.daytime import HOUR_US
from plantrc.dataset.frames import table_for
from plantrc.dataset.glitches import find_glitches, without_glitches
from plantrc.dataset.table import is_present
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, load_dataset
from plantrc.readout.filters import hour_of_day
from plantrc.readout.model import Model, Target
from plantrc.readout.model_file import as_model
from plantrc.readout.prediction import Predictions
from plantrc.readout.running import local_times_us, without_known_glitches
from plantrc.readout.splits import DROPPED, SplitRule, split_rows
from plantrc.readout.uncertainty import Interval, inverse_spread
from plantrc.sensing.sample import Sample, all_present
from plantrc.sensing.transfer import with_readings
from plantrc.sensing.validation import FoldedRidge, Folds

_FEWEST_ROWS = 12
# A shorter stretch shows where a channel lies, but not how much it moves.
_SHORTEST_TO_RESCALE_US = 20 * HOUR_US
# A short stretch cannot show how levels drift, so cross-validation alone would trust them too much.
_LEAST_PENALTY_ON_LEVELS, _LEAST_PENALTY_ON_CHANGES = 0.03, 0.001


@dataclass(frozen=True)
class Adaptation:
    """`rows` is how many rows the stretch has."""

    model: Model
    rows: int
    notices: tuple[str, ...]


def adapt(
    model: Model | Path | str,
    data: Data,
    *,
    first: str | None = None,
    targets: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Adaptation:
    """A model for the clips of `data`, from its `first` stretch (a duration such as "1d") or all of it.

    Each channel is mapped onto what it read in training, and each estimate is then corrected towards the
    target's new readings. `targets` chooses among the model's, by name or glob. Rows where an `exclude`
    column is true are left out.
    """
    model = as_model(model).with_targets(targets)
    data = table_for(load_dataset(data), model.state_names)
    model, notices = with_readings(model, data)
    simulated = Predictions(model, data).simulated
    usable = split_rows(data, SplitRule.parse(data, "days", exclude)).labels != DROPPED
    if first is not None:
        if not data.has_time:
            raise PlantrcError(f"--first needs the time of each row, and {data.source} has none")
        usable &= data.time_us - data.time_us[usable.argmax()] < 1000 * parse_duration_ms(first)

    names = [target.name for target in model.targets]
    glitches = find_glitches(data, [*model.state_names, *names], usable, state=model.state_names)
    data = without_glitches(data, glitches.limits)
    local_us = local_times_us(data, model)
    sample = Sample.draw(data, local_us, model.state_names, usable, dict.fromkeys(names, int(usable.sum())))
    for index in range(len(names)):
        _refuse_if_too_few(sample.of_target(index), names[index])
    model = _aligned(model, sample)
    state = without_known_glitches(model, list(sample.state.T))
    taken = model.features.filters.takes(state) if model.features else all_present(state)
    corrected = []
    for index, target in enumerate(model.targets):
        own = sample.of_target(index, taken)
        _refuse_if_too_few(own, target.name)
        corrected.append(_corrected(model, target, own))
    provenance = replace(model.provenance, seen=(*model.provenance.seen, sample.seen(usable)))
    model = replace(model, simulated=simulated, provenance=provenance, targets=tuple(corrected))
    return Adaptation(model, int(usable.sum()), (*glitches.notices, *notices))


def _refuse_if_too_few(sample: Sample, name: str) -> None:
    if len(sample.rows) < _FEWEST_ROWS:
        raise PlantrcError(
            f"adapting needs {_FEWEST_ROWS} rows with the whole state and {name}, and the stretch of "
            f"{sample.data.source} has {len(sample.rows)}; take a longer one, or choose targets with --target"
        )


def _aligned(model: Model, sample: Sample) -> Model:
    """The model in terms of the new readings, where `new = gain * old + shift` for each channel."""
    local_us = sample.local_us[sample.rows]
    daily, deviations = (np.array([getattr(c, name) for c in model.state]) for name in ("daily", "deviation"))
    gain = np.ones(len(model.state))
    if np.ptp(local_us) >= _SHORTEST_TO_RESCALE_US:
        varies = (deviations > 0) & (np.ptp(sample.state, axis=0) > 0)
        gain[varies] = sample.state.std(axis=0)[varies] / deviations[varies]
    shift = sample.state.mean(axis=0) - gain * daily[:, hour_of_day(local_us)].mean(axis=1)

    def moved(values: ArrayLike, channels: Any = slice(None)) -> tuple[float, ...]:
        return tuple((gain[channels] * np.asarray(values) + shift[channels]).tolist())

    state = []
    for index, channel in enumerate(model.state):
        low, high = moved(channel.limits or (0, 0), index)
        limits, deviation = channel.limits and (low, high), channel.deviation * float(gain[index])
        state.append(replace(channel, daily=moved(channel.daily, index), deviation=deviation, limits=limits))
    targets = []
    for target in model.targets:
        old = target.readout
        readout = replace(
            old,
            weights=tuple((old.weights / gain).tolist()),
            state_mean=moved(old.state_mean),
            state_min=moved(old.state_min),
            state_max=moved(old.state_max),
        )
        targets.append(replace(target, readout=readout))
    channels = list(model.cloud.channels)
    whitening = tuple(map(tuple, (model.cloud.whitening / gain[channels]).tolist()))
    cloud = replace(model.cloud, centre=moved(model.cloud.centre, channels), whitening=whitening)
    features = model.features
    if features:
        bank = features.filters
        centre, lowest, highest = (gain * each + shift for each in (bank.centre, bank.lowest, bank.highest))
        bank = replace(
            bank, centre=centre, lowest=lowest, highest=highest, mixing=bank.mixing / gain[:, None]
        )
        features = replace(features, filters=bank)
    return replace(model, state=tuple(state), cloud=cloud, targets=tuple(targets), features=features)


def _corrected(model: Model, target: Target, sample: Sample) -> Target:
    """With a gain, an offset and a ridge on the filters' outputs, or on the state if there are no filters."""
    model = replace(model, targets=(target,))
    wanted = np.zeros(sample.data.n_rows, bool)
    wanted[sample.rows] = True
    chunks = [
        (each.values[0, wanted[rows]], each.novelty[wanted[rows]])
        for rows, each, _ in Predictions(model, sample.data).chunks(wanted)
    ]
    estimates, novelty = np.hstack(chunks)
    if not is_present(estimates).all():
        raise PlantrcError(f"the model's estimates of {target.name} overflow on {sample.data.source}")
    truth = sample.targets[:, 0]
    features, least_penalty = sample.state, _LEAST_PENALTY_ON_LEVELS
    if model.features and target.blend:
        high_passes = model.features.filters.groups[1:-2].ravel()
        features, least_penalty = (
            sample.signals(model.features.filters)[:, high_passes],
            _LEAST_PENALTY_ON_CHANGES,
        )

    columns = np.column_stack([estimates, features])
    scales = inverse_spread(columns)
    scales[1:] /= np.sqrt(features.shape[1])
    ridge = FoldedRidge(columns * scales, (truth - estimates)[:, None], Folds.equal(len(truth)))
    penalty = ridge.best_penalties(least_penalty)
    fitted, intercepts = ridge.fit(penalty)
    weights, offset = fitted[:, 0] * scales, float(intercepts[0, 0])
    gain, weights = 1 + float(weights[0]), weights[1:]
    held_out = estimates + ridge.leaving_out_each(penalty)[:, 0]
    # Another plant's state is unusual throughout, and must not widen the intervals twice.
    interval = Interval.calibrate(held_out, held_out + (truth - held_out) / novelty)

    plain = target.readout
    intercept, plain_weights = gain * plain.intercept + offset, gain * np.array(plain.weights)
    blend = target.blend and target.blend.scaled(gain)
    if blend:
        blend.signal_weights[high_passes] += weights
        blend = replace(blend, intercept=blend.intercept + (1 - blend.linear_share) * offset)
        if not np.array_equal(blend.bounded(truth), truth):
            blend = replace(blend, floor=None, ceiling=None)
    else:
        intercept, plain_weights = intercept + float(weights @ plain.state_mean), plain_weights + weights
    plain = replace(plain, intercept=intercept, weights=tuple(plain_weights.tolist()))
    return replace(target, readout=plain, interval=interval, blend=blend)
