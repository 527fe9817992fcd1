"""The scores of one record, before any verdict and without its control."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from plantrc.dataset.selection import Selection, list_names
from plantrc.dataset.table import Dataset, IntArray
from plantrc.errors import PlantrcError
from plantrc.readout.ridge import ALPHA_WITHOUT_FOLDS
from plantrc.readout.splits import TEST, TRAIN, Split
from plantrc.readout.tally import Need, Tally, tally_rows
from plantrc.study import holdout
from plantrc.study.holdout import Gain
from plantrc.study.intervals import HeldOutErrors
from plantrc.study.results import Baselines, Evaluation, Score

# A channel with fewer readings than this share of the others' would take nearly every row with it.
DEAD_SHARE = 0.1
_MOST_COLUMNS_NAMED = 5
# Memory grows with the blocks times the square of the columns; this is some 8 GB.
_MOST_PRODUCTS = 10**8
_NESTED_FOLDS_AS_BLOCKS = 120


@dataclass(frozen=True)
class Scored:
    """`gains` has the tasks that could be held out day by day."""

    evaluation: Evaluation
    gains: dict[str, Gain]


def score_record(record: Evaluation, alpha: float | None) -> Scored:
    """Fill in the scores of a record that has its columns and its split."""
    data, columns, split = record.data, record.columns, record.split
    notices = [*data.notices, *columns.notices, *record.glitches.notices]
    n_kept = int(np.count_nonzero(split.labels))
    if n_kept < data.n_rows:
        notices.append(f"{data.n_rows - n_kept:,} of {data.n_rows:,} rows are excluded.")
    _refuse_if_too_wide(columns, split)
    tallies, readings = _tally(data, columns, split)
    # Which channels a model reads is a choice like any other, so test rows have no say in it.
    if dead := _dead_channels(data, columns, readings):
        for name, role in dead.items():
            notices.append(
                f"{name} is left out of the {role}: it has {readings[name][0]:,} readings to train on."
            )
        columns = replace(
            columns,
            state=tuple(name for name in columns.state if name not in dead),
            inputs=tuple(name for name in columns.inputs if name not in dead),
        )
        tallies, _ = _tally(data, columns, split)
    scores = blank_scores(replace(record, columns=columns))
    n_missing = {
        name: n_kept - sum(readings[name]) - record.glitches.counts.get(name, 0)
        for name in columns.names
        if name not in scores or scores[name].is_measured
    }
    notices += _describe_missing(n_missing, n_kept)

    tally_of_task: dict[str, Tally] = {}
    input_baselines: dict[str, float | None] = {}
    gains: dict[str, Gain] = {}
    # A gross enough glitch overflows; the score that it spoils is then reported as missing.
    with np.errstate(over="ignore", invalid="ignore"):
        for tally in tallies:
            group = _Group(tally, split, columns, alpha, data.has_time)
            scores |= group.score([scores[task] for task in group.tasks(())], notices)
            tally_of_task |= dict.fromkeys(group.tasks(()), tally.without_clock())
            input_baselines |= group.input_baselines()
            gains |= group.gains()
    for task, nmse in input_baselines.items():
        scores[task] = replace(scores[task], baselines=replace(scores[task].baselines, inputs=nmse))
    if no_last := [s.task for s in scores.values() if s.nmse is not None and s.nmse_last is None]:
        notices.append(
            f"No score on the last quarter for {list_names(no_last, _MOST_COLUMNS_NAMED)}: "
            "that takes readings before it, and readings in it that vary."
        )
    evaluation = replace(
        record, columns=columns, scores=tuple(scores.values()), notices=tuple(notices), tallies=tally_of_task
    )
    return Scored(evaluation, gains)


def gains_alone(record: Evaluation) -> dict[str, Gain]:
    """The `gains` of `score_record`, for far less work; empty if a channel would have to be left out."""
    data, columns, split = record.data, record.columns, record.split
    tallies, readings = _tally(data, columns, split)
    if _dead_channels(data, columns, readings):
        return {}
    groups = (_Group(tally, split, columns, None, data.has_time) for tally in tallies)
    with np.errstate(over="ignore", invalid="ignore"):
        return {task: gain for group in groups for task, gain in group.gains().items()}


def blank_scores(record: Evaluation) -> dict[str, Score]:
    """Each task as it stands if no row serves it."""
    benchmarks = {task.name: task for task in record.benchmarks.tasks} if record.benchmarks else {}
    scores = {}
    for task in record.columns.tasks:
        unit = record.data.columns[task].unit
        if benchmark := benchmarks.get(task):
            reason = "its input does not vary, or has no gap-free stretch that is long enough"
            scores[task] = Score(task, benchmark.kind, unit, benchmark.parameter, reason=reason)
        else:
            reason = "no row has a reading of it and of every state channel"
            scores[task] = Score(
                task, "target" if task in record.columns.targets else "input", unit, reason=reason
            )
    return scores


def most_columns(split: Split) -> int:
    return math.isqrt(_MOST_PRODUCTS // (len(split.blocks.starts) + _NESTED_FOLDS_AS_BLOCKS))


def _refuse_if_too_wide(columns: Selection, split: Split) -> None:
    """A wide state goes another way, so this is about inputs and tasks."""
    if len(columns.names) > most_columns(split):
        raise PlantrcError(
            f"{len(columns.names):,} columns would need too much memory; a record of this length can have "
            f"{most_columns(split)} inputs and tasks. Choose fewer with --target"
        )


def inputs_for(task: str, columns: Selection) -> tuple[str, ...]:
    """The inputs that the state has to beat: none where the task is itself an input."""
    return columns.inputs if task in columns.targets and task not in columns.inputs else ()


def _need(task: str, columns: Selection, inputs: Sequence[str]) -> Need:
    return frozenset((task, *columns.state, *inputs))


def _tally(
    data: Dataset, columns: Selection, split: Split
) -> tuple[Iterator[Tally], dict[str, tuple[int, int]]]:
    needs = [
        _need(task, columns, inputs) for task in columns.tasks for inputs in ((), inputs_for(task, columns))
    ]
    names = [name for name in columns.names if any(name in need for need in needs)]
    tallies, n_readings = tally_rows(data, split, names, needs)
    return tallies, dict.fromkeys(columns.names, (int(np.count_nonzero(split.labels)), 0)) | n_readings


def _dead_channels(data: Dataset, columns: Selection, readings: dict[str, tuple[int, int]]) -> dict[str, str]:
    """Each dead channel, with the list that it leaves."""
    n_readings = {name: n_train for name, (n_train, _) in readings.items()}
    fullest_state = max(n_readings[name] for name in columns.state)
    if not fullest_state:
        raise PlantrcError(
            f"the state ({', '.join(columns.state)}) has no readings to train on in {data.source}"
        )
    # Inputs that are logged as rarely as the targets cost no rows.
    usable = min(fullest_state, max(n_readings[task] for task in columns.tasks))
    dead = {name: "state" for name in columns.state if n_readings[name] < DEAD_SHARE * fullest_state}
    return dead | {name: "inputs" for name in columns.inputs if n_readings[name] < DEAD_SHARE * usable}


def _describe_missing(n_missing: dict[str, int], n_rows: int) -> list[str]:
    worst_first = sorted(
        (name for name in n_missing if n_missing[name] > 0), key=lambda name: -n_missing[name]
    )
    if not worst_first:
        return []
    counts = [
        f"{n_missing[name]:,} lack{'s' * (n_missing[name] == 1)} {name}"
        for name in worst_first[:_MOST_COLUMNS_NAMED]
    ]
    if len(worst_first) > _MOST_COLUMNS_NAMED:
        counts.append(f"and so on for {len(worst_first)} columns in all")
    return [f"Of {n_rows:,} rows, {', '.join(counts)}. Each task uses the rows that are complete for it."]


@dataclass(frozen=True)
class _Group:
    """The work on tasks that share their rows, and so are solved together."""

    tally: Tally
    split: Split
    columns: Selection
    alpha: float | None
    has_time: bool

    @property
    def labels(self) -> IntArray:
        return self.tally.labels_under(self.split)

    def tasks(self, inputs: tuple[str, ...]) -> list[str]:
        """The tasks for which this tally has the rows with the state and `inputs` present."""
        needs = self.tally.needs
        return [
            task
            for task in self.columns.tasks
            if inputs in ((), inputs_for(task, self.columns)) and _need(task, self.columns, inputs) in needs
        ]

    def score(self, blanks: list[Score], notices: list[str]) -> dict[str, Score]:
        if not blanks:
            return {}
        tally, state, tasks = self.tally, self.columns.state, [blank.task for blank in blanks]
        counts = tally.cells.count
        n_train, n_test = int(counts[self.labels >= TRAIN].sum()), int(counts[self.labels == TEST].sum())
        blanks = [replace(blank, rows_train=n_train, rows_test=n_test) for blank in blanks]
        trial = holdout.run_trial(tally, self.labels, state, tasks, self.alpha)
        clock = holdout.run_trial(tally, self.labels, (), tasks, None)
        if trial is None or clock is None:
            reason = (
                f"too few complete rows: {n_train:,} to train and {n_test:,} to test; try another --split"
            )
            return {blank.task: replace(blank, reason=reason) for blank in blanks}
        if self.alpha is None and not trial.had_folds:
            notices.append(
                f"alpha is {ALPHA_WITHOUT_FOLDS:g} for {', '.join(tasks)}: "
                "there is no second training day to choose it by."
            )
        last = holdout.run_trial(
            tally, np.where(tally.in_last_quarter, TEST, TRAIN), state, tasks, self.alpha
        )
        blocks = holdout.core_blocks(tally, [*state, *tasks])
        held_out = HeldOutErrors.of(blocks, len(state), self.alpha, trial.alphas) if blocks else None
        alternates = self.split.rule.alternates

        scores = {}
        for index, blank in enumerate(blanks):
            if (nmse := trial.nmse(index)) is None:
                cause = "its error overflows" if trial.test_variance[index] else "it is constant"
                scores[blank.task] = replace(blank, reason=f"{cause} in the test rows, so it has no NMSE")
                continue
            scores[blank.task] = replace(
                blank,
                nmse=nmse,
                ci=held_out.interval(nmse, trial.test, index, test_is_typical=alternates)
                if held_out
                else None,
                nmse_last=last.nmse(index) if last else None,
                baselines=Baselines(clock=clock.nmse(index) if self.has_time else None),
                readout=trial.fit.readout(index, float(trial.alphas[index])),
                reason="",
            )
        return scores

    def input_baselines(self) -> dict[str, float | None]:
        inputs = self.columns.inputs
        tasks = self.tasks(inputs) if inputs else []
        trial = holdout.run_trial(self.tally, self.labels, inputs, tasks, self.alpha) if tasks else None
        return {task: trial.nmse(index) for index, task in enumerate(tasks)} if trial else {}

    def gains(self) -> dict[str, Gain]:
        state = self.columns.state
        found: dict[str, Gain] = {}
        for inputs in {(), self.columns.inputs} if self.split.blocks.are_days else ():
            tasks = [task for task in self.tasks(inputs) if inputs_for(task, self.columns) == inputs]
            if tasks and (days := holdout.core_blocks(self.tally, [*state, *inputs, *tasks])):
                found |= zip(tasks, holdout.gains(days, len(state), len(inputs)), strict=True)
        return found
