"""`scoring.score_record` for a state of hundreds to tens of thousands of channels."""

import math
from dataclasses import replace
from itertools import compress

import numpy as np

from plantrc.dataset.daytime import DAY_US, Clock, usual_step_us
from plantrc.dataset.reshaping import free_name
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import BoolArray, FloatArray, is_present
from plantrc.dataset.wide import MOST_NARROW_CHANNELS, holding, tolerated_holes
from plantrc.errors import PlantrcError
from plantrc.readout.dual import standard_scale
from plantrc.readout.ridge import ALPHA_WITHOUT_FOLDS
from plantrc.readout.splits import DROPPED, TEST, TRAIN
from plantrc.run.manifest import Column
from plantrc.study.holdout import FEWEST_BLOCKS, DailyErrors, Gain
from plantrc.study.results import Evaluation, Score
from plantrc.study.scoring import (
    DEAD_SHARE,
    Scored,
    blank_scores,
    gains_alone,
    inputs_for,
    most_columns,
    score_record,
)
from plantrc.study.wide_days import MOST_ROWS, DaysHeldOut, Rows
from plantrc.study.wide_fits import (
    Channels,
    blocks_of_rows,
    channels_of,
    first_rows,
    group_by_rows,
    guarded_labels,
    in_parts,
    run_row_trial,
    take_rows,
)

# Each set of rows costs a decomposition, so tasks whose rows are this much alike may share theirs.
_SHARE_OF_ROWS_KEPT = 0.8


def score_any_width(record: Evaluation, alpha: float | None) -> Scored:
    return (score_record if _is_narrow(record) else score_wide_record)(record, alpha)


def gains_of_any_width(record: Evaluation) -> dict[str, Gain]:
    """Empty if a channel would have to be left out."""
    if _is_narrow(record):
        return gains_alone(record)
    scored = score_wide_record(record, ALPHA_WITHOUT_FOLDS)
    return scored.gains if scored.evaluation.columns == record.columns else {}


def _is_narrow(record: Evaluation) -> bool:
    n_state = len(record.columns.state)
    n_others = len(record.columns.names) - n_state
    return n_state <= min(MOST_NARROW_CHANNELS, max(most_columns(record.split) - n_others, 1))


def score_wide_record(record: Evaluation, alpha: float | None) -> Scored:
    record, state, has_state = _with_holes_filled(record)
    names = list(dict.fromkeys((*record.columns.inputs, *record.columns.tasks)))
    values = record.data.read(names)
    usable = has_state & (record.split.labels != DROPPED)
    rows_of = {name: usable & is_present(column) for name, column in zip(names, values, strict=True)}
    benchmarks = [task for task, score in blank_scores(record).items() if not score.is_measured]
    for shared, tasks in group_by_rows(rows_of, benchmarks, _SHARE_OF_ROWS_KEPT):
        for task in tasks:
            rows_of[task] = shared
            values[names.index(task), ~shared] = np.nan

    outline = _baselines(record, names, values, np.where(has_state, state[0], np.nan), alpha)
    record = replace(
        record, columns=replace(record.columns, inputs=outline.columns.inputs), notices=outline.notices
    )
    work = _Work(record, state, dict(zip(names, values, strict=True)), rows_of, alpha)
    scores = {score.task: score for score in outline.scores}
    for rows, tasks in group_by_rows(rows_of, [s.task for s in outline.scores if s.nmse is not None]):
        scores |= work.score(rows, [scores[task] for task in tasks])
    gains = work.hold_out_days(scores)
    return Scored(replace(record, scores=tuple(scores.values()), notices=tuple(work.notices)), gains)


def _with_holes_filled(record: Evaluation) -> tuple[Evaluation, Channels, BoolArray]:
    """The record less its dead channels; its state; and the rows that have one.

    Among thousands of channels nearly every row lacks some, and leaving such rows out would leave none.
    """
    data, columns, trains = record.data, record.columns, record.split.parts() == TRAIN
    names, state = columns.state, channels_of(data, columns.state)
    if all(is_present(channel).all() for channel in state):
        return record, state, np.ones(data.n_rows, bool)
    present, notices = np.array([is_present(channel) for channel in state]), []
    n_readings = np.count_nonzero(present[:, trains], axis=1)
    if not n_readings.any():
        raise PlantrcError(f"the state ({list_names(names, 3)}) has no readings to train on in {data.source}")
    is_live = n_readings >= DEAD_SHARE * n_readings.max()
    if dead := list(compress(names, ~is_live)):
        notices.append(f"Left out of the state, with too few readings to train on: {list_names(dead, 3)}.")
    names, present = tuple(compress(names, is_live)), present[is_live]
    values = np.array(list(compress(state, is_live)))
    n_missing = len(names) - np.count_nonzero(present, axis=0)
    has_state = n_missing <= tolerated_holes(len(names))
    if n_filled := int(n_missing[has_state].sum()):
        known = present & trains & has_state
        means = values.sum(axis=1, where=known) / np.maximum(np.count_nonzero(known, axis=1), 1)
        np.copyto(values, means[:, None], where=~present & has_state)
        notices.append(f"Missing readings of the state count as their channel's mean: {n_filled:,} in all.")
    columns = replace(columns, state=names, notices=(*columns.notices, *notices))
    return replace(record, data=holding(data, names, values), columns=columns), list(values), has_state


def _baselines(
    record: Evaluation, names: list[str], values: FloatArray, channel: FloatArray, alpha: float | None
) -> Evaluation:
    """Baselines, counts, reasons and notices depend on the state only by its rows, so one channel will do."""
    stand_in = free_name("the state", record.data.columns)
    data = replace(record.data, columns={**record.data.columns, stand_in: Column()})
    data = holding(data, [stand_in, *names], np.vstack([channel, values]))
    narrow = replace(record, data=data, columns=replace(record.columns, state=(stand_in,)))
    return score_record(narrow, alpha).evaluation


class _Work:
    def __init__(
        self,
        record: Evaluation,
        state: Channels,
        values: dict[str, FloatArray],
        rows_of: dict[str, BoolArray],
        alpha: float | None,
    ) -> None:
        self._record, self._state, self._values, self._rows_of = record, state, values, rows_of
        self._alpha, self._block = alpha, blocks_of_rows(record.split)
        self._tests: dict[str, tuple[DailyErrors, int]] = {}
        self.notices = list(record.notices)

    def _table(self, names: list[str]) -> FloatArray:
        return np.array([self._values[name] for name in names]).reshape(len(names), len(self._block)).T

    def score(self, rows: BoolArray, outlines: list[Score]) -> dict[str, Score]:
        split, targets = self._record.split, self._table([score.task for score in outlines])
        labels = guarded_labels(split) * rows
        by_quarter = np.where(np.arange(len(rows)) < split.last_quarter_row, TRAIN, TEST) * rows
        with np.errstate(over="ignore", invalid="ignore"):
            trial = last = run_row_trial(self._state, targets, labels, self._block, self._alpha)
            if not np.array_equal(labels, by_quarter):
                last = run_row_trial(self._state, targets, by_quarter, self._block, self._alpha)
        assert trial is not None
        readouts, scores = trial.readouts(self._state, labels >= TRAIN), {}
        for index, outline in enumerate(outlines):
            nmse, nmse_last = trial.nmse(index), last.nmse(index) if last else None
            reason = "its error overflows in the test rows, so it has no NMSE" * (nmse is None)
            readout = None if nmse is None else readouts[index]
            self._tests[outline.task] = trial.test, index
            scores[outline.task] = replace(
                outline, nmse=nmse, ci=None, nmse_last=nmse_last, readout=readout, reason=reason
            )
        return scores

    def hold_out_days(self, scores: dict[str, Score]) -> dict[str, Gain]:
        """Also gives the `scores` their intervals."""
        record, blocks = self._record, self._record.split.blocks
        numbers = np.arange(len(self._block))
        in_core = (numbers >= blocks.core_starts[self._block]) & (numbers < blocks.core_stops[self._block])
        rivals = {task: inputs_for(task, record.columns) for task, score in scores.items() if score.readout}
        rows_of = {
            task: np.logical_and.reduce([in_core, *(self._rows_of[name] for name in (task, *inputs))])
            for task, inputs in rivals.items()
        }
        gains: dict[str, Gain] = {}
        for rows, tasks in group_by_rows(rows_of, rivals, _SHARE_OF_ROWS_KEPT):
            if len(np.unique(self._block[rows])) < FEWEST_BLOCKS:
                continue
            share = self._thin(rows)
            inputs = max((list(rivals[task]) for task in tasks), key=len)
            clock = Clock.of(record.data) if blocks.are_days else None
            with np.errstate(over="ignore", invalid="ignore"):
                days = DaysHeldOut(self._rows(rows, inputs, tasks), clock)
                chosen = share * np.array([scores[task].alpha for task in tasks], float)
                errors = days.errors(chosen, is_given=self._alpha is not None)
                kinds = {bool(rivals[task]) for task in tasks if clock}
                found = {each: days.gains(with_inputs=each) for each in kinds}
            for index, task in enumerate(tasks):
                if clock:
                    gains[task] = found[bool(rivals[task])][index]
                (test, place), nmse = self._tests[task], scores[task].nmse
                assert nmse is not None
                aligned = test.of_targets([place] * len(tasks))
                ci = errors.interval(nmse, aligned, index, test_is_typical=record.split.rule.alternates)
                scores[task] = replace(scores[task], ci=ci)
        return gains

    def _thin(self, rows: BoolArray) -> float:
        """Leaves no more than `MOST_ROWS` of the `rows` true, evenly spaced, and gives their share."""
        numbers = np.flatnonzero(rows)
        if len(numbers) <= MOST_ROWS:
            return 1
        # At the same times each day, or the state could tell where in the clock's bin a row lies.
        time_us = self._record.data.time_us[numbers]
        step_us, kept = usual_step_us(time_us), numbers
        per_day = DAY_US / step_us * MOST_ROWS / len(numbers)
        while len(kept) > MOST_ROWS:
            period_us = DAY_US / math.floor(per_day) if per_day >= 1 else DAY_US * math.ceil(1 / per_day)
            kept = numbers[first_rows(((time_us - time_us[0] + step_us / 2) // period_us).astype(np.int64))]
            per_day *= 0.9
        rows[:] = False
        rows[kept] = True
        notice = (
            f"With so wide a state, intervals and verdicts rest on up to {MOST_ROWS:,} evenly spaced rows."
        )
        self.notices += [notice] * (notice not in self.notices)
        return len(kept) / len(numbers)

    def _rows(self, rows: BoolArray, inputs: list[str], tasks: list[str]) -> Rows:
        state, trains = take_rows(self._state, rows), rows & (self._record.split.labels >= TRAIN)
        parts = in_parts(self._state, trains if trains.any() else rows)
        scale = np.concatenate([standard_scale(part) for _, part in parts])
        state -= state.mean(axis=0)
        state /= scale
        beside = self._table(inputs)[rows], self._table(tasks)[rows]
        return Rows(state, *beside, self._block[rows], self._record.data.time_us[rows])
