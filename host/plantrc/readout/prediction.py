"""Applying a saved model to a dataset."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from plantrc.dataset.arrays import from_floats, from_integers, from_mask
from plantrc.dataset.daytime import usual_step_us
from plantrc.dataset.selection import list_names
from plantrc.dataset.table import BoolArray, Dataset, FloatArray
from plantrc.durations import format_duration
from plantrc.errors import PlantrcError
from plantrc.files import atomic_write, refuse_to_overwrite
from plantrc.readout.model import Model
from plantrc.readout.running import (
    Estimates,
    RunningModel,
    check_columns,
    keeps_training_zone,
    local_times_us,
)
from plantrc.readout.threads import worker_threads
from plantrc.run.manifest import SIMULATED_METADATA

TIME_COLUMN = "time"
RANGE_COLUMN = "outside_range"
LOW_SUFFIX, HIGH_SUFFIX = "_low", "_high"
ADVICE_TO_ADAPT = "If the clips were moved or the plant is another, run plantrc adapt."
SIMULATED_MODEL_NOTICE = "The model was trained on simulated data, and says nothing about a real plant."
_STEP_RATIO_WORTH_A_NOTICE = 2
# Sampling noise and weather alone leave some rows outside the range of training.
_SHARE_OUTSIDE_WORTH_A_NOTICE = 0.2


@dataclass(frozen=True)
class Written:
    rows: int
    rows_estimated: int
    rows_outside_range: int

    @property
    def notices(self) -> list[str]:
        notices = range_notices(self.rows_outside_range / max(self.rows, 1))
        if self.rows_outside_range and not notices:
            notices.append(f"In {self.rows_outside_range:,} rows the state is outside the range of training.")
        if n_null := self.rows - self.rows_estimated:
            notices.append(f"{n_null:,} rows are null, as part of the state is missing or a glitch there.")
        return notices


@dataclass(frozen=True)
class Predictions:
    """A model and data that are known to fit each other. Estimates are computed when asked for."""

    model: Model
    data: Dataset = field(repr=False)

    def __post_init__(self) -> None:
        model, data = self.model, self.data
        check_columns(model, data.columns, data.source)
        if model.features and model.step_us and not data.has_time:
            raise PlantrcError(f"the model's filters need the time of each row, and {data.source} has none")

    @property
    def simulated(self) -> bool:
        return self.model.simulated or self.data.simulated

    @property
    def notices(self) -> tuple[str, ...]:
        model, data = self.model, self.data
        notices = list(data.notices)
        unchecked = [c.name for c in model.state if bool(c.unit) != bool(data.columns[c.name].unit)]
        if unchecked:
            notices.append(f"Only one of model and data gives a unit for {list_names(unchecked)}; check it.")
        if model.features and model.step_us and data.n_rows > 1:
            notices += step_notices(model, usual_step_us(data.time_us))
            is_elsewhere = (model.utc_offset_s or 0) != (data.utc_offset_s or 0)
            if model.readout == "best" and is_elsewhere and not keeps_training_zone(model, data):
                notices.append(
                    "The data is not in the time zone of training; the model goes by the data's time of day."
                )
        if model.simulated and not data.simulated:
            notices.append(SIMULATED_MODEL_NOTICE)
        return tuple(notices)

    def chunks(
        self, wanted: BoolArray | None = None, beside: Sequence[str] = ()
    ) -> Iterator[tuple[slice, Estimates, list[FloatArray]]]:
        """The rows of each chunk, their estimates, and the columns named in `beside`.

        With `wanted`, shape (n_rows,), only those rows' estimates are sure to be computed.
        """
        model, n_state = self.model, len(self.model.state)
        local_us = local_times_us(self.data, model)
        with worker_threads() if model.features else nullcontext() as pool:
            running = RunningModel(model, pool)
            for rows, chunk in self.data.chunks([*model.state_names, *beside]):
                estimates = running.advance(
                    local_us[rows], chunk[:n_state], None if wanted is None else wanted[rows]
                )
                yield rows, estimates, chunk[n_state:]

    def read(self) -> dict[str, NDArray[Any]]:
        """The columns that `write_parquet` writes, but for the time, each (n_rows,) with NaN for null."""
        names = self._schema().names[1:-1]
        numbers, outside = np.empty((len(names), self.data.n_rows)), np.empty(self.data.n_rows, bool)
        for rows, estimates, _ in self.chunks():
            numbers[:, rows], outside[rows] = self._numbers(estimates), estimates.outside_range
        return {**dict(zip(names, numbers, strict=True)), RANGE_COLUMN: outside}

    def write_parquet(self, path: Path | str, *, overwrite: bool = False) -> Written:
        """Write the time, the estimates, their intervals and the range flag, chunk by chunk."""
        refuse_to_overwrite(Path(path), overwrite)
        schema = self._schema()
        n_estimated = n_outside = 0
        with (
            atomic_write(Path(path)) as scratch,
            pq.ParquetWriter(scratch, schema, use_dictionary=False) as writer,
        ):
            for rows, estimates, _ in self.chunks():
                arrays = [
                    from_integers(self.data.time_us[rows], schema.types[0]),
                    *(
                        from_floats(np.where(np.isinf(each), np.nan, each))
                        for each in self._numbers(estimates)
                    ),
                    from_mask(estimates.outside_range),
                ]
                writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))
                n_estimated += len(arrays[1]) - arrays[1].null_count
                n_outside += int(np.count_nonzero(estimates.outside_range))
        return Written(self.data.n_rows, n_estimated, n_outside)

    def _numbers(self, estimates: Estimates) -> list[FloatArray]:
        pairs = zip(self.model.targets, estimates.values, strict=True)
        ends = [
            end
            for target, values in pairs
            for end in target.interval_around(values, estimates.widening(target))
        ]
        return [*estimates.values, *ends]

    def _schema(self) -> pa.Schema:
        targets = self.model.targets
        time_type = pa.timestamp("us", None if self.data.utc_offset_s is None else "UTC")
        numbers = [(target.name, target.unit) for target in targets]
        numbers += [
            (target.name + end, target.unit) for target in targets for end in (LOW_SUFFIX, HIGH_SUFFIX)
        ]
        fields = [
            pa.field(TIME_COLUMN, time_type if self.data.has_time else pa.int64()),
            *(
                pa.field(name, pa.float64(), metadata={"unit": unit} if unit else None)
                for name, unit in numbers
            ),
            pa.field(RANGE_COLUMN, pa.bool_()),
        ]
        names = [each.name for each in fields]
        if twice := [name for name in names if names.count(name) > 1]:
            raise PlantrcError(
                f"the predictions would have two columns named {twice[0]}; rename that target and train again"
            )
        return pa.schema(fields, metadata=SIMULATED_METADATA if self.simulated else None)


def step_notices(model: Model, step_us: int) -> list[str]:
    """Whether rows so far apart are unlike those that the model's filters were trained on."""
    if not (model.features and model.step_us):
        return []
    if max(step_us, model.step_us) <= _STEP_RATIO_WORTH_A_NOTICE * min(step_us, model.step_us):
        return []
    trained, now = (format_duration(max(1, round(each / 1000))) for each in (model.step_us, step_us))
    return [f"The model was trained on a row every {trained}, not every {now}; its scores may not hold."]


def range_notices(share_outside: float) -> list[str]:
    """Whether so large a share of rows outside the range of training means that the model does not fit."""
    if share_outside <= _SHARE_OUTSIDE_WORTH_A_NOTICE:
        return []
    share = f"{100 * share_outside:.0f} %"
    return [f"The state is outside the range of training in {share} of the rows. {ADVICE_TO_ADAPT}"]
