"""A run at the times of its camera's frames."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plantrc.dataset.daytime import usual_step_us
from plantrc.dataset.resampling import nearest
from plantrc.dataset.reshaping import wall_offsets_us, with_offsets, with_whole_columns
from plantrc.dataset.selection import as_list, find_columns
from plantrc.dataset.table import Dataset, FloatArray


def with_camera(samples: Dataset, camera: Dataset) -> Dataset:
    """`samples`, whose `frames` has a row for each frame: its channels, and the sample nearest to it.

    Thousands of channels at every sample would fit in no memory. A frame with no sample within a step lies
    in a gap or in an interval that a note excludes, and so has no reading of the run's columns.
    """
    rows = nearest(camera.time_us, samples.time_us)
    is_near = np.abs(samples.time_us[rows] - camera.time_us) <= usual_step_us(samples.time_us)

    def read(names: Sequence[str]) -> list[FloatArray]:
        return list(np.where(is_near, samples.read(names)[:, rows], np.nan))

    # The background is no control for the clips, so they are state here only if they are named.
    columns = {
        name: replace(column, role="auxiliary") if column.role == "state" else column
        for name, column in samples.columns.items()
        if name not in camera.columns
    }
    frames = replace(
        with_whole_columns(camera, columns, read),
        source=samples.source,
        simulated=samples.simulated or camera.simulated,
        schedule_sha256=samples.schedule_sha256,
        notices=samples.notices,
        events=samples.events,
        copies=samples.copies,
    )
    return replace(samples, frames=with_offsets(frames, wall_offsets_us(samples)[rows]))


def table_for(data: Dataset, state: Sequence[str] = ()) -> Dataset:
    """A run's frames, unless the `state`, by name or glob, is all among its samples' own channels."""
    if data.frames is None:
        return data
    matches = [find_columns(data.frames, pattern) for pattern in as_list(state)]
    is_own = matches and all(names and set(names) <= data.columns.keys() for names in matches)
    return data if is_own else data.frames
