"""A model's estimates of a recording in progress."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from plantrc.dataset.daytime import SECOND_US
from plantrc.readout.model import Model
from plantrc.readout.running import UNTIMED_STEP_US, RunningModel, check_columns
from plantrc.run.manifest import Column


class LiveEstimator:
    """Gives what `plantrc predict` would for the rows so far. `utc_offset_s` is that of the rig.

    `outside_range` belongs to the latest row.
    """

    def __init__(self, model: Model, utc_offset_s: int = 0) -> None:
        self.model = model
        self._running, self._offset_us, self._n_rows = RunningModel(model), utc_offset_s * SECOND_US, 0
        self._latest = {target.name: np.nan for target in model.targets}
        self.outside_range = False

    def check(self, columns: Mapping[str, Column], source: str = "the run") -> None:
        """Refuse a run that lacks a channel of the model, or has it in another unit."""
        check_columns(self.model, columns, source)

    def update(self, time_us: ArrayLike, channels: Mapping[str, ArrayLike]) -> dict[str, float]:
        """Take the next rows, with times in UTC. Gives each target's estimate for the last; NaN for none."""
        local_us = np.asarray(time_us, np.int64) + self._offset_us
        if n_rows := len(local_us):
            if self.model.step_us is None:
                local_us = (self._n_rows + np.arange(n_rows)) * UNTIMED_STEP_US
            self._n_rows += n_rows
            state = [np.asarray(channels[name], np.float64) for name in self.model.state_names]
            estimates = self._running.advance(local_us, state, wanted=np.arange(n_rows) == n_rows - 1)
            self.outside_range = bool(estimates.outside_range[-1])
            for target, values in zip(self.model.targets, estimates.values, strict=True):
                self._latest[target.name] = float(values[-1])
        return dict(self._latest)
