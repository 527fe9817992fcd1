"""A second look at a gain, on one instant in each bin of the clock in place of the bin's mean.

A mean hides a link that comes and goes within the bin. And where a bin holds other rows from day to day,
its mean follows the daily cycle in a way that the state knows and the clock cannot. An instant does neither.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from plantrc.dataset.daytime import DAY_US, FINEST_BIN_US, SECOND_US, usual_step_us
from plantrc.dataset.table import BoolArray, FloatArray, IntArray, is_present
from plantrc.errors import PlantrcError
from plantrc.readout.blocks import FEWEST_DAYS
from plantrc.readout.splits import DROPPED, Split
from plantrc.study.holdout import Gain
from plantrc.study.independent_input import read_rows
from plantrc.study.results import Evaluation
from plantrc.study.scoring import inputs_for
from plantrc.study.statistics import SIGNIFICANCE, p_mean_exceeds
from plantrc.study.wide_scoring import gains_of_any_width

# Bins that show a gain this surely need no second look, even among many tasks.
_CONVINCING = SIGNIFICANCE / 20
# With more rows in a bin than this step gives, it hardly matters which of them are there.
_COARSE_STEP_US = 30 * SECOND_US
_SHARE_PRESENT_IF_EVEN = 0.97
_ROWS_ADRIFT_IF_EVEN = 0.05
# A change from row to row that is this many times the median is a jump.
_JUMP_RATIO = 4
# The instants are held in memory, several times over while they are made.
_MOST_VALUES = 10**7


@dataclass(frozen=True)
class _Look:
    gain: Gain
    bins_are_even: bool


def where_instants_are_better(record: Evaluation, gains: dict[str, Gain]) -> dict[str, Gain]:
    """Those of `gains` whose course is to be judged at instants, with that course."""
    is_coarse = usual_step_us(record.data.time_us) >= _COARSE_STEP_US
    doubtful = {
        task: gain
        for task, gain in gains.items()
        if p_mean_exceeds(gain.overall) < SIGNIFICANCE and (is_coarse or _may_be_hidden(gain))
    }
    return {
        task: look.gain
        for task, look in _look(record, doubtful).items()
        if (is_coarse and not look.bins_are_even)
        or (_may_be_hidden(gains[task]) and look.gain.p_value < gains[task].p_value)
    }


def _may_be_hidden(gain: Gain) -> bool:
    """Whether the bins leave doubt, and show less than half of what the rows gain."""
    return p_mean_exceeds(gain.course) > _CONVINCING and bool(gain.course.mean() < gain.overall.mean() / 2)


def at_instants(record: Evaluation, gains: dict[str, Gain], tasks: Collection[str]) -> dict[str, Gain]:
    """`gains`, with the course of `tasks` judged at instants where the record allows it."""
    looks = _look(record, {task: gain for task, gain in gains.items() if task in tasks})
    return gains | {task: look.gain for task, look in looks.items()}


def _look(record: Evaluation, gains: dict[str, Gain]) -> dict[str, _Look]:
    step_us = usual_step_us(record.data.time_us)
    rows_in_a_day = DAY_US / step_us
    keeps_time = abs(rows_in_a_day - round(rows_in_a_day)) < _ROWS_ADRIFT_IF_EVEN
    is_instants_already = keeps_time and step_us > FINEST_BIN_US - SECOND_US
    data, columns = record.data, replace(record.columns, tasks=tuple(gains))
    n_values = (data.time_us[-1] - data.time_us[0]) // FINEST_BIN_US * len(columns.names)
    # Summer time gives two clocks to beat.
    if not gains or is_instants_already or n_values > _MOST_VALUES or data.summer_shift_us is not None:
        return {}
    thinned, present = _thinned(replace(record, columns=columns), step_us)
    try:
        found = gains_of_any_width(thinned)
    except PlantrcError:  # a state that is logged only between the instants
        return {}
    looks = {}
    for task, gain in found.items():
        if len(gain.course) >= FEWEST_DAYS and np.isfinite(gain.course).all():
            needed = (task, *columns.state, *inputs_for(task, columns))
            is_whole = np.all([present[name] for name in needed], axis=0).mean() >= _SHARE_PRESENT_IF_EVEN
            looks[task] = _Look(replace(gains[task], course=gain.course), keeps_time and bool(is_whole))
    return looks


def _thinned(record: Evaluation, step_us: int) -> tuple[Evaluation, dict[str, BoolArray]]:
    """The record at the same instants of each day; and at which of them, unless excluded, a column is read.

    An instant that has no row takes the straight line between the rows on either side.
    """
    data, names = record.data, record.columns.names
    instants_us = np.arange(_first_instant_us(record), data.time_us[-1] + 1, FINEST_BIN_US)
    before = np.searchsorted(data.time_us, instants_us, side="right") - 1
    after = np.maximum(np.searchsorted(data.time_us, instants_us), before)
    spans_us = data.time_us[after] - data.time_us[before]
    wanted, places = np.unique([before, after], return_inverse=True)
    earlier, later = read_rows(data, names, wanted)[places.reshape(2, -1)].swapaxes(1, 2)
    with np.errstate(over="ignore", invalid="ignore"):
        changes = np.where(spans_us > 1.5 * step_us, np.nan, later - earlier)
        between = earlier + changes * (instants_us - data.time_us[before]) / np.maximum(spans_us, 1)
    values, split = dict(zip(names, between, strict=True)), _moved(record.split, before, after)
    present = {name: is_present(column)[split.labels != DROPPED] for name, column in values.items()}
    for task in record.columns.tasks:
        # Where a lamp switches between the two rows, the line is wrong in the task and the state alike.
        sizes = np.abs(changes[names.index(task)])
        if len(usual := sizes[is_present(sizes) & (spans_us > 0)]):
            values[task][sizes > _JUMP_RATIO * np.median(usual)] = np.nan

    def scan(asked: Sequence[str]) -> Iterator[list[FloatArray]]:
        yield [values[name] for name in asked]

    return replace(record, data=replace(data, time_us=instants_us, scan=scan), split=split), present


def _first_instant_us(record: Evaluation) -> int:
    """The fullest row of the first bin, as some columns may be logged only in every few rows."""
    data = record.data
    computed = {task.name for task in record.benchmarks.tasks} if record.benchmarks else ()
    names = [name for name in record.columns.names if name not in computed]
    rows = np.arange(np.searchsorted(data.time_us, data.time_us[0] + FINEST_BIN_US))
    return int(data.time_us[is_present(read_rows(data, names, rows)).sum(axis=1).argmax()])


def _moved(split: Split, before: IntArray, after: IntArray) -> Split:
    """The same split for instants that lie between the rows `before` and `after`."""
    labels = np.where(split.labels[after] == DROPPED, DROPPED, split.labels[before]).astype(np.int8)
    return Split(split.rule, labels, split.blocks.thinned(before), len(labels))
