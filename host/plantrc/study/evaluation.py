"""Scores and verdicts of one record beside its control."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from plantrc.dataset.frames import table_for
from plantrc.dataset.glitches import find_glitches, without_glitches
from plantrc.dataset.selection import (
    BENCHMARK_KINDS,
    MEASURED_KINDS,
    Selection,
    as_list,
    list_names,
    select_columns,
)
from plantrc.dataset.table import Dataset
from plantrc.dataset.wide import MOST_NARROW_CHANNELS, in_memory
from plantrc.errors import PlantrcError
from plantrc.importers.loading import Data, load_dataset
from plantrc.readout.blocks import FEWEST_DAYS
from plantrc.readout.splits import TEST, TRAIN, SplitRule, split_rows
from plantrc.study.benchmark_columns import with_benchmarks
from plantrc.study.benchmark_plan import Benchmark, BenchmarkOptions, BenchmarkPlan, plan_benchmarks
from plantrc.study.results import Evaluation
from plantrc.study.scoring import Scored
from plantrc.study.verdicts import judge
from plantrc.study.wide_scoring import score_any_width

EVERY_TASK = "all"


class EvaluationOptions(TypedDict, total=False):
    """The options of `evaluate` but for `tasks` and `control`, for functions that pass them on."""

    state: Sequence[str]
    inputs: Sequence[str]
    targets: Sequence[str]
    split: str
    exclude: Sequence[str]
    alpha: float | None
    benchmarks: BenchmarkOptions | None
    keep_glitches: bool


def task_kinds(tasks: Sequence[str]) -> list[str]:
    """From a list, or from text with commas between."""
    return ",".join(as_list(tasks)).replace(",", " ").split()


def background_of(source: str) -> str:
    return f"the background of {source}"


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
    benchmarks: BenchmarkOptions | None = None,
    keep_glitches: bool = False,
) -> Evaluation:
    """Score a linear readout of the state on held-out rows, beside the baselines, with verdicts.

    Columns are given by name or glob, and default to their roles in a run. `tasks` holds any of "targets",
    "inputs", "delay", "polynomial" and "narma". The last three are scored only if named there or in
    `benchmarks`, which has their settings; "all" is every task that the record allows. `split` is "days",
    "last:SHARE" or "column:NAME". Rows where an `exclude` column is true are left out, and so are gross
    glitches, unless `keep_glitches`. Without `alpha`, each target's penalty is chosen on the training rows.
    Without `control`, a camera's background is it.
    """
    if alpha is not None and not 0 <= alpha < math.inf:
        raise PlantrcError(f"--alpha must be a number from 0 up, not {alpha}")
    data = table_for(load_dataset(data), state)
    rule = SplitRule.parse(data, split, exclude)
    kinds, benchmarks = task_kinds(tasks), benchmarks or BenchmarkOptions()
    only_targets = bool(targets and not inputs)
    if is_every := kinds == [EVERY_TASK]:
        kinds = ["targets"] if only_targets else list(MEASURED_KINDS)
    columns = select_columns(data, state, inputs, targets, kinds, reserved=rule.columns)
    if is_every and ((columns.inputs and not only_targets) or benchmarks != BenchmarkOptions()):
        kinds += BENCHMARK_KINDS if data.has_time else ["polynomial"]
    computed = {*kinds, *benchmarks.kinds} & set(BENCHMARK_KINDS)
    plan = plan_benchmarks(data, columns.inputs, computed, benchmarks) if computed else None
    method = _Method(alpha, plan, keep_glitches)
    data = _held_if_wide(data, columns, rule)
    plant = method.score(data, columns, rule)
    if control is not None:
        control = load_dataset(control)
        control = control.frames if control.frames and data.scene else control
    elif data.scene and data.scene.background and set(columns.state) <= set(data.scene.plant):
        control, state = _background(data), ()
    else:
        return judge(plant)
    return _beside_control(plant, data, columns, control, state, method)


def _beside_control(
    plant: Scored,
    data: Dataset,
    columns: Selection,
    control: Dataset,
    state: Sequence[str],
    method: "_Method",
) -> Evaluation:
    """`data` and `columns` are the plant's before it was scored; `state` is as the user named it."""
    rule = plant.evaluation.split.rule
    # Gains are comparable only over the same inputs, so one that is dead in the plant's record goes here too.
    used = replace(columns, state=plant.evaluation.columns.state, inputs=plant.evaluation.columns.inputs)
    control_columns = _control_columns(control, replace(used, state=columns.state), state, method.plan)
    # What spoilt some of the plant's rows need not have happened to the control.
    flags = [name for name in rule.exclude if name in control.columns]
    control_rule = SplitRule.parse(control, rule.text, flags)
    control = _held_if_wide(control, control_columns, control_rule)
    scored_control = method.score(control, control_columns, control_rule)
    notices = [f"The control has no {name} to exclude rows by." for name in rule.exclude if name not in flags]
    # A camera's channels are named for where they lie in its own picture.
    expected = replace(used, state=()).names if data.scene else used.names
    if lacking := [name for name in expected if name not in control.columns]:
        notices.append(f"The control has no {list_names(lacking)}.")

    # More thermometers make a better thermometer, which must not pass for the plant's doing.
    control_state = set(scored_control.evaluation.columns.state)
    matched = None
    if len(control_state) < len(used.state):
        shared_first = sorted(used.state, key=lambda name: name not in control_state)
        matched = method.score(data, replace(used, state=tuple(shared_first[: len(control_state)])), rule)
        notices.append(
            f"The plant is compared with the control on {len(control_state)} channels, as it has no more."
        )
    evaluation = judge(plant, scored_control, matched)
    return replace(evaluation, notices=(*evaluation.notices, *_control_notices(evaluation), *notices))


def _held_if_wide(data: Dataset, columns: Selection, rule: SplitRule) -> Dataset:
    """Each pass over thousands of columns costs seconds, so they are read once."""
    if len(columns.state) <= MOST_NARROW_CHANNELS:
        return data
    return in_memory(data, list(dict.fromkeys([*columns.names, *rule.columns])))


def _background(data: Dataset) -> Dataset:
    """The same frames without the plant, and with the background as their state."""
    assert data.scene is not None
    plant, background = set(data.scene.plant), set(data.scene.background)
    columns = {
        name: replace(column, role="state") if name in background else column
        for name, column in data.columns.items()
        if name not in plant and column.role != "state"
    }
    return replace(data, source=background_of(data.source), columns=columns, notices=())


@dataclass(frozen=True)
class _Method:
    """What is done alike to the plant's record and the control's."""

    alpha: float | None
    plan: BenchmarkPlan | None
    keep_glitches: bool

    def score(self, data: Dataset, columns: Selection, rule: SplitRule) -> Scored:
        record = self._prepare(data, columns, rule)
        scored = score_any_width(record, self.alpha)
        scores = scored.evaluation.scores
        if all(score.nmse is None for score in scores):
            lines = [f"{score.task}: {score.reason}" for score in scores] + list(scored.evaluation.notices)
            raise PlantrcError(f"nothing in {data.source} can be scored.\n  " + "\n  ".join(lines))
        if data.summer_shift_us is None:
            return scored
        # The sun keeps to the fixed offset and a lamp's timer may not, so the state has to beat both clocks.
        wall_us = np.maximum.accumulate(data.time_us + data.summer_shift_us)
        on_wall = replace(record.data, time_us=wall_us, summer_shift_us=None)
        wall_split = split_rows(on_wall, rule, columns.inputs, columns.state)
        by_wall = score_any_width(replace(record, data=on_wall, split=wall_split), self.alpha).gains
        gains = {
            task: max(gain, by_wall[task], key=lambda each: each.p_value)
            for task, gain in scored.gains.items()
            if task in by_wall and min(len(gain.overall), len(by_wall[task].overall)) >= FEWEST_DAYS
        }
        return replace(scored, gains=gains)

    def _prepare(self, data: Dataset, columns: Selection, rule: SplitRule) -> Evaluation:
        """The record split, without its glitches and with its benchmark columns, but with no scores yet."""
        split = split_rows(data, rule, columns.inputs, columns.state)
        parts = split.parts()
        record = Evaluation(data, columns, split, ())
        if not self.keep_glitches:
            roles = {"state": set(columns.state), "inputs": set(columns.inputs)}
            glitches = find_glitches(data, columns.names, parts == TRAIN, parts == TEST, **roles)
            record = replace(record, data=without_glitches(data, glitches.limits), glitches=glitches)
        if self.plan is None or self.plan.driver not in data.columns:
            return record
        names = [task.name for task in self.plan.tasks]
        # The first power is the input itself, and so has no inputs to beat.
        targets = [name for name in names if name != Benchmark("polynomial", 1).name]
        return replace(
            record,
            data=with_benchmarks(record.data, self.plan, parts == TRAIN),
            columns=replace(columns, targets=(*columns.targets, *targets), tasks=(*columns.tasks, *names)),
            benchmarks=self.plan,
        )


def _control_columns(
    control: Dataset, plant: Selection, state: Sequence[str], plan: BenchmarkPlan | None
) -> Selection:
    """The plant's tasks and inputs as far as the control has them, with the control's own state."""
    inputs, targets, tasks = (
        tuple(name for name in names if name in control.columns)
        for names in (plant.inputs, plant.targets, plant.tasks)
    )
    if not tasks and not (plan and plan.driver in inputs):
        raise PlantrcError(
            f"the control {control.source} has none of the columns to score "
            f"({list_names(plant.tasks or plant.inputs)}); it needs its own readings of them"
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
    if evaluation.same_schedule is False:
        notices.append("The control ran another schedule, so it differs by more than the plant.")
    if control.data.simulated != evaluation.data.simulated:
        notices.append(f"Only the {'control' if control.data.simulated else 'plant'} is simulated.")
    return notices
