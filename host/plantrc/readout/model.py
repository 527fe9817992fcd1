"""Fitted readouts, and the model that holds them with their columns, scores and origin."""

import fnmatch
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from plantrc.dataset.selection import as_list, list_names
from plantrc.dataset.table import Dataset, FloatArray, is_present
from plantrc.dataset.wide import tolerated_holes
from plantrc.errors import PlantrcError
from plantrc.readout.blend import LINEAR, Blend, Features
from plantrc.readout.filters import HOURS
from plantrc.readout.uncertainty import Interval, StateCloud

ReadoutKind = Literal["linear", "best", "board"]


@dataclass(frozen=True)
class Readout:
    """estimate = intercept + sum(weights * (state - state_mean)), in the columns' own units.

    Each tuple has one number per state channel; the minima and maxima are those of the training rows.
    """

    alpha: float
    intercept: float
    weights: tuple[float, ...]
    state_mean: tuple[float, ...]
    state_min: tuple[float, ...]
    state_max: tuple[float, ...]

    def apply(self, state: Sequence[FloatArray]) -> FloatArray:
        """One array of shape (n_rows,) per channel gives (n_rows,), NaN where the state is missing.

        A few missing channels of a wide state count as their means.
        """
        estimate = np.full(len(state[0]), self.intercept)
        if most_holes := tolerated_holes(len(state)):
            return np.asarray(estimate + self._apply_wide(state, most_holes))
        with np.errstate(invalid="ignore", over="ignore"):
            for channel, weight, mean in zip(state, self.weights, self.state_mean, strict=True):
                estimate += weight * (channel - mean)
                estimate[~is_present(channel)] = np.nan
        return estimate

    def _apply_wide(self, state: Sequence[FloatArray], most_holes: int) -> FloatArray:
        with np.errstate(invalid="ignore", over="ignore"):
            offsets = np.array(state)
            offsets -= np.array(self.state_mean)[:, None]
            missing = ~is_present(offsets)
            offsets[missing] = 0
            return np.where(missing.sum(axis=0) > most_holes, np.nan, np.array(self.weights) @ offsets)

    def apply_to(self, data: Dataset, state: Sequence[str]) -> FloatArray:
        return np.concatenate([self.apply(chunk) for chunk in data.scan(state)])


@dataclass(frozen=True)
class Channel:
    """`daily` is the training mean at each hour of the day, and `deviation` the standard deviation.

    Only a channel that had glitches has `limits`; a reading beyond them counts as missing.
    """

    name: str
    unit: str | None
    daily: tuple[float, ...]
    deviation: float
    limits: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if len(self.daily) != HOURS:
            raise ValueError(f"{self.name} needs a mean for each of {HOURS} hours")


@dataclass(frozen=True)
class HeldOut:
    """How a readout did on the test rows, which it was not fitted on. The verdict is the linear one's."""

    nmse: float
    ci: tuple[float, float] | None
    nmse_last: float | None
    baselines: dict[str, float | None]
    verdict: str
    rows_train: int
    rows_test: int


@dataclass(frozen=True)
class Target:
    """`readout` is the plain one. With a `blend`, it has only a share in the estimate.

    `mean` and `deviation` are those of the training rows. `interval` is None if they were too few for one.
    """

    name: str
    unit: str | None
    mean: float
    deviation: float
    held_out: HeldOut
    readout: Readout
    interval: Interval | None = None
    blend: Blend | None = None

    @property
    def shares(self) -> dict[str, float]:
        return self.blend.shares if self.blend else {LINEAR: 1.0}

    def interval_around(self, estimates: FloatArray, widening: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The low and high ends of the 90 % interval; NaN where there is none."""
        with np.errstate(over="ignore", invalid="ignore"):
            half_width = widening * self.interval.half_width(estimates) if self.interval else np.nan
            low, high = estimates - half_width, estimates + half_width
        return (self.blend.bounded(low), self.blend.bounded(high)) if self.blend else (low, high)


@dataclass(frozen=True)
class Seen:
    """Rows that the model has learnt from. The `marks` tell their record, or a part of it, from any other.

    Each is a time, and the readings of the first state channels then.
    """

    source: str
    marks: tuple[tuple[int, tuple[float, ...]], ...]
    spans_us: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Provenance:
    plantrc: str
    source: str
    schedule_sha256: str | None
    split: str
    exclude: tuple[str, ...]
    trained_from: str
    trained_to: str
    seen: tuple[Seen, ...]  # in training, and then in each adaptation


@dataclass(frozen=True)
class Model:
    """`step_us` is the usual time between the training rows; None if they had no times."""

    readout: ReadoutKind
    simulated: bool
    provenance: Provenance
    step_us: int | None
    utc_offset_s: int | None
    state: tuple[Channel, ...]
    cloud: StateCloud
    targets: tuple[Target, ...]
    features: Features | None = None

    def __post_init__(self) -> None:
        names = [*self.state_names, *(target.name for target in self.targets)]
        if not self.state or not self.targets:
            raise ValueError("it needs at least one state channel and one target")
        if len(set(names)) < len(names):
            raise ValueError("two of its columns have the same name")
        if self.step_us is not None and not 0 < self.step_us < 2**63:
            raise ValueError("its step_us is out of range")
        if self.features and len(self.features.filters.centre) != len(self.state):
            raise ValueError(f"its filters do not fit the {len(self.state)} state channels")
        if not set(self.cloud.channels) <= set(range(len(self.state))):
            raise ValueError("its cloud has a channel that there is not")
        marks = [mark for seen in self.provenance.seen for mark in seen.marks]
        if not all(abs(time_us) < 2**62 and 0 < len(state) <= len(self.state) for time_us, state in marks):
            raise ValueError(f"its provenance does not fit the {len(self.state)} state channels")
        for target in self.targets:
            readout = target.readout
            per_channel = (readout.weights, readout.state_mean, readout.state_min, readout.state_max)
            if any(len(numbers) != len(self.state) for numbers in per_channel):
                raise ValueError(
                    f"the readout of {target.name} does not fit the {len(self.state)} state channels"
                )
            if min(readout.alpha, target.deviation) < 0:
                raise ValueError(f"the alpha or the deviation of {target.name} is negative")
            if target.blend and not (self.features and self.features.fits(target.blend)):
                raise ValueError(f"the blend of {target.name} does not fit the features")

    def __repr__(self) -> str:
        """Short, as a notebook prints it."""
        targets = list_names([target.name for target in self.targets])
        return f"<{self.readout} model of {targets}, from {len(self.state)} channels>"

    @property
    def state_names(self) -> list[str]:
        return [channel.name for channel in self.state]

    def with_targets(self, patterns: Sequence[str]) -> "Model":
        """The model of only the targets with these names or globs; with none given, of all."""
        names = [target.name for target in self.targets]
        chosen: set[str] = set()
        for pattern in as_list(patterns):
            if not (matches := [pattern] if pattern in names else fnmatch.filter(names, pattern)):
                raise PlantrcError(f"the model has no target {pattern!r}; it has {list_names(names)}")
            chosen.update(matches)
        return replace(self, targets=tuple(t for t in self.targets if t.name in chosen)) if chosen else self
