"""One plant's readouts on another plant's test rows. What passes between runs is plain JSON."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from plantrc.dataset.daytime import HOUR_US
from plantrc.dataset.glitches import without_glitches
from plantrc.dataset.table import Dataset, FloatArray, is_present
from plantrc.dataset.wide import means_and_deviations, tolerated_holes
from plantrc.readout.splits import TEST, TRAIN, SplitRule, split_rows
from plantrc.study.independent_input import read_rows
from plantrc.study.results import Evaluation, Row, finite_or_none

Readouts = dict[str, Any]
_VALUES_AT_ONCE = 2**22
_CHANNELS_SAMPLED = 4


def portable_readouts(evaluation: Evaluation) -> Readouts:
    """The readouts of the measured tasks, and what it takes to find the record's test rows again."""
    columns, split = evaluation.columns, evaluation.split
    mean, deviation = means_and_deviations(evaluation.data, columns.state, split.parts() == TRAIN)
    return {
        "state": columns.state,
        "inputs": columns.inputs,
        "units": evaluation.units,
        "split": [split.rule.text, split.rule.exclude],
        "limits": dict(evaluation.glitches.limits),
        "samples": _hourly_samples(evaluation.data, columns.state[:_CHANNELS_SAMPLED]),
        "mean": mean.tolist(),
        "deviation": deviation.tolist(),
        "tasks": {
            score.task: {
                "weights": readout.weights,
                "at_mean": readout.intercept + float((mean - readout.state_mean) @ readout.weights),
            }
            for score in evaluation.measured_scores
            if (readout := score.readout)
        },
    }


def _hourly_samples(data: Dataset, names: Sequence[str]) -> dict[str, str]:
    """The readings of the first row of each hour, by its time. Any copy of those rows gives the same."""
    rows = np.flatnonzero(np.diff(data.time_us // HOUR_US)) + 1
    values = read_rows(data, names, rows)
    is_whole = is_present(values).all(axis=1)
    return dict(zip(map(str, data.time_us[rows[is_whole]]), map(str, values[is_whole].tolist()), strict=True))


def share_rows(own: Readouts, other: Readouts) -> bool:
    """Whether two records have the same state where they overlap, as two downloads of one logger do."""
    times = own["samples"].keys() & other["samples"].keys()
    pairs = {(own["samples"][time], other["samples"][time]) for time in times}
    return len(pairs) > 1 and all(ours == theirs for ours, theirs in pairs)


def score_transfer(data: Dataset, own: Readouts, others: Sequence[Readouts | None]) -> list[Row]:
    """A row for each task of each of the `others` whose channels this record has; `from` is its index.

    `nmse` is for the readout as it is. For `nmse_rescaled`, each channel is standardised with this record's
    training rows in place of the other's, which needs no reading of the task on this plant.
    """
    place_of = {name: place for place, name in enumerate(own["state"])}
    rows: list[Row] = []
    weights, offsets = [], []
    for index, other in enumerate(others):
        # A readout that was trained on these very rows would pass for a transfer.
        if other is None or share_rows(own, other):
            continue
        if not all(_is_shared(name, own, other) and name in place_of for name in other["state"]):
            continue
        places = [place_of[name] for name in other["state"]]
        shift, deviation = np.take(own["mean"], places) - other["mean"], np.take(own["deviation"], places)
        ratio = np.divide(other["deviation"], deviation, out=np.zeros(len(places)), where=deviation > 0)
        for task, readout in other["tasks"].items():
            if task in own["tasks"] and _is_shared(task, own, other):
                pair = np.zeros((2, len(place_of)))
                pair[:, places] = readout["weights"], readout["weights"] * ratio
                weights += list(pair)
                offsets += [readout["at_mean"] + shift @ readout["weights"], readout["at_mean"]]
                rows.append({"from": index, "task": task})
    if not rows:
        return []
    tasks = [row["task"] for row in rows for _ in range(2)]
    nmse = _nmse(data, own, tasks, np.array(weights), np.array(offsets)).reshape(-1, 2).tolist()
    return [
        row | {"nmse": finite_or_none(as_it_is), "nmse_rescaled": finite_or_none(rescaled)}
        for row, (as_it_is, rescaled) in zip(rows, nmse, strict=True)
    ]


def _is_shared(name: str, own: Readouts, other: Readouts) -> bool:
    units = {own["units"].get(name), other["units"][name]}
    return len(units - {None}) < 2


def _nmse(
    data: Dataset, own: Readouts, tasks: list[str], weights: FloatArray, offsets: FloatArray
) -> FloatArray:
    """Estimates are `offsets + weights @ (state - mean)`, one for each of `tasks`."""
    state, names = own["state"], list(dict.fromkeys(tasks))
    tests = split_rows(data, SplitRule.parse(data, *own["split"]), own["inputs"], state).parts() == TEST
    data = without_glitches(data, own["limits"])
    origins = np.array([own["tasks"][name]["at_mean"] for name in names])
    task_of, origin = [names.index(task) for task in tasks], np.append(own["mean"], origins)
    totals, step = np.zeros((4, len(tasks))), max(_VALUES_AT_ONCE // (len(tasks) + len(state)), 1)
    with np.errstate(all="ignore"):
        for rows, chunk in data.chunks([*state, *names]):
            tested = np.flatnonzero(tests[rows])
            for start in range(0, len(tested), step):
                values = (
                    np.array([column[tested[start : start + step]] for column in chunk]) - origin[:, None]
                )
                present = is_present(values)
                values[~present] = 0
                has_state = np.count_nonzero(~present[: len(state)], axis=0) <= tolerated_holes(len(state))
                truth, counted = values[len(state) :][task_of], present[len(state) :][task_of] & has_state
                errors = weights @ values[: len(state)] + (offsets - origins[task_of])[:, None] - truth
                totals += [each.sum(axis=1, where=counted) for each in (counted, truth, truth**2, errors**2)]
        count, total, squares, squared_errors = totals
        return np.asarray(squared_errors / (squares - total**2 / count))
