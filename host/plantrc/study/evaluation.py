"""`plantrc eval` as a function."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from plantrc.dataset.selection import Selection, select_columns
from plantrc.dataset.table import Dataset
from plantrc.errors import PlantrcError
from plantrc.importers.loading import load_dataset
from plantrc.readout.blocks import FEWEST_DAYS
from plantrc.readout.splits import SplitRule, split_rows
from plantrc.study.results import Evaluation
from plantrc.study.scoring import Scored, score_record
from plantrc.study.verdicts import judge

Data = Dataset | Path | str


def as_dataset(data: Data) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(data)


def evaluate(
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
) -> Evaluation:
    """Score a linear readout of the state on held-out rows, beside the baselines, with verdicts.

    Columns are given by name or glob, and default to their roles in a run. `tasks` holds "targets",
    "inputs" or both. `split` is "days", "last:SHARE" or "column:NAME". Rows where an `exclude` column
    is true are left out. Without `alpha`, each target's penalty is chosen on the training rows.
    """
    if alpha is not None and not 0 <= alpha < math.inf:
        raise PlantrcError(f"--alpha must be a number from 0 up, not {alpha}")
    data = as_dataset(data)
    rule = SplitRule.parse(data, split, exclude)
    columns = select_columns(data, state, inputs, targets, tasks, reserved=rule.columns)
    plant = _score(data, columns, rule, alpha)
    if control is None:
        return judge(plant)

    control = as_dataset(control)
    # Gains are comparable only over the same inputs, so one that is dead in the plant's record goes here too.
    control_columns = _control_columns(
        control, replace(columns, inputs=plant.evaluation.columns.inputs), state
    )
    # What spoilt some of the plant's rows need not have happened to the control.
    flags = [name for name in rule.exclude if name in control.columns]
    scored_control = _score(control, control_columns, SplitRule.parse(control, split, flags), alpha)
    notices = [f"The control has no {name} to exclude rows by." for name in rule.exclude if name not in flags]

    # More thermometers make a better thermometer, which must not pass for the plant's doing.
    used, control_state = plant.evaluation.columns, scored_control.evaluation.columns.state
    matched = None
    if len(control_state) < len(used.state):
        shared_first = sorted(used.state, key=lambda name: name not in control_state)
        matched = _score(data, replace(used, state=tuple(shared_first[: len(control_state)])), rule, alpha)
        notices.append(
            f"The plant is compared with the control on {len(control_state)} channels, as it has no more."
        )
    evaluation = judge(plant, scored_control, matched)
    return replace(evaluation, notices=(*evaluation.notices, *_control_notices(evaluation), *notices))


def _score(data: Dataset, columns: Selection, rule: SplitRule, alpha: float | None) -> Scored:
    scored = score_record(data, columns, split_rows(data, rule, columns.inputs, columns.state), alpha)
    scores = scored.evaluation.scores
    if all(score.nmse is None for score in scores):
        lines = [f"{score.task}: {score.reason}" for score in scores] + list(scored.evaluation.notices)
        raise PlantrcError(f"nothing in {data.source} can be scored.\n  " + "\n  ".join(lines))
    if data.summer_shift_us is None:
        return scored
    # The sun keeps to the fixed offset and a lamp's timer may not, so the state has to beat both clocks.
    wall_us = np.maximum.accumulate(data.time_us + data.summer_shift_us)
    by_wall = _score(replace(data, time_us=wall_us, summer_shift_us=None), columns, rule, alpha).gains
    gains = {
        task: max(gain, by_wall[task], key=lambda each: each.p_value)
        for task, gain in scored.gains.items()
        if task in by_wall and min(len(gain.overall), len(by_wall[task].overall)) >= FEWEST_DAYS
    }
    return replace(scored, gains=gains)


def _control_columns(control: Dataset, plant: Selection, state: Sequence[str]) -> Selection:
    """The plant's tasks and inputs as far as the control has them, with the control's own state."""
    inputs, targets, tasks = (
        tuple(name for name in names if name in control.columns)
        for names in (plant.inputs, plant.targets, plant.tasks)
    )
    if not tasks:
        raise PlantrcError(
            f"the control {control.source} has none of the columns to score ({', '.join(plant.tasks)}); "
            "it needs its own readings of them"
        )
    if lacking := [name for name in plant.state if name not in control.columns]:
        if not state and not any(column.role == "state" for column in control.columns.values()):
            raise PlantrcError(f"the control {control.source} lacks the state column {lacking[0]}")
        own_state = select_columns(control, state, inputs, tasks).state
        return Selection(own_state, inputs, targets, tasks)
    return Selection(plant.state, inputs, targets, tasks)


def _control_notices(evaluation: Evaluation) -> list[str]:
    control = evaluation.control_evaluation
    assert control is not None
    notices = [f"Control: {notice}" for notice in control.notices]
    if lacking := [name for name in evaluation.columns.names if name not in control.data.columns]:
        notices.append(f"The control has no {', '.join(lacking)}.")
    if evaluation.same_schedule is False:
        notices.append("The control ran another schedule, so it differs by more than the plant.")
    if control.data.simulated != evaluation.data.simulated:
        notices.append(f"Only the {'control' if control.data.simulated else 'plant'} is simulated.")
    return notices
