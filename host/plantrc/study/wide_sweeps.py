"""Scores on parts of a state, from its rows: subsets of a wide one's channels, and of a camera's pixels."""

from collections.abc import Sequence

import numpy as np

from plantrc.dataset.table import FloatArray, IntArray, is_present
from plantrc.readout.splits import DROPPED
from plantrc.study.results import Evaluation
from plantrc.study.wide_fits import blocks_of_rows, channels_of, group_by_rows, guarded_labels, run_row_trial


def score_channel_sets(
    evaluation: Evaluation, tasks: Sequence[str], channel_sets: Sequence[IntArray], alpha: float | None
) -> dict[str, FloatArray]:
    """Each task's NMSE on each set of channel numbers, on the rows of the whole state; NaN for none."""
    labels, block = guarded_labels(evaluation.split), blocks_of_rows(evaluation.split)
    state = channels_of(evaluation.data, evaluation.columns.state)
    values = dict(zip(tasks, evaluation.data.read(tasks), strict=True))
    usable = labels != DROPPED
    for channel in state:
        usable &= is_present(channel)
    nmse = {task: np.full(len(channel_sets), np.nan) for task in tasks}
    for rows, group in group_by_rows({task: usable & is_present(values[task]) for task in tasks}, tasks):
        targets = np.column_stack([values[task] for task in group])
        for place, channels in enumerate(channel_sets):
            if len(channels) == len(state):
                found = [evaluation.score(task).nmse for task in group]
            else:
                with np.errstate(over="ignore", invalid="ignore"):
                    trial = run_row_trial(
                        [state[each] for each in channels], targets, labels * rows, block, alpha
                    )
                found = [trial.nmse(index) if trial else None for index in range(len(group))]
            for task, each in zip(group, found, strict=True):
                nmse[task][place] = np.nan if each is None else each
    return nmse
