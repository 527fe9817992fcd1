"""What a recording tells those who watch it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from plantrc.board.answers import RawStatus
from plantrc.dataset.table import FloatArray, IntArray
from plantrc.rig.model import Rig


@dataclass(frozen=True)
class Recording:
    """How far a run has come. The counts are of the whole run, not only of this call.

    `samples` includes the `averaged_samples`, which survive only as averages.
    """

    run: str
    experiment_id: str
    simulated: bool
    sample_period_s: float
    samples: int
    averaged_samples: int
    missing_samples: int
    missing_causes: list[str]
    wanted_samples: int
    connected: bool
    experiment_running: bool
    disk_error: str | None


@dataclass(frozen=True)
class NewRows:
    """`values` are by column name, in units, with NaN where missing. `time_ms` is 0 where it is unknown."""

    seq: IntArray
    span: IntArray
    time_ms: IntArray
    trips: NDArray[np.int32]
    values: dict[str, FloatArray]


@dataclass(frozen=True)
class Update:
    """`status` is up to a minute old, as is `alone_ms`: how long the board could keep every sample."""

    recording: Recording
    rows: NewRows | None
    caught_up: bool
    status: RawStatus
    alone_ms: int
    port: str
    link_error: str | None
    resent_requests: int


class Watcher(Protocol):
    def begin(self, run: Path, rig: Rig) -> None:
        """The run folder is ready. A PlantrcError here refuses the recording."""

    def update(self, update: Update) -> None:
        """Called in the recorder's loop, several times a second, so it must not wait for anything."""
