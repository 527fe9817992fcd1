"""Applying a saved model to a dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from plantrc.dataset.selection import list_names
from plantrc.dataset.table import Dataset, FloatArray
from plantrc.errors import PlantrcError
from plantrc.files import atomic_write, refuse_to_overwrite
from plantrc.readout.model import Model
from plantrc.run.manifest import SIMULATED_METADATA

TIME_COLUMN = "time"


@dataclass(frozen=True)
class Predictions:
    """A model and data that are known to fit each other. Estimates are computed when asked for."""

    model: Model
    data: Dataset

    def __post_init__(self) -> None:
        data = self.data
        if lacking := [name for name in self._state if name not in data.columns]:
            raise PlantrcError(
                f"the model needs {list_names(lacking)}, which {data.source} lacks; "
                f"it has {list_names(data.columns)}"
            )
        for channel in self.model.state:
            unit = data.columns[channel.name].unit
            if unit and channel.unit and unit != channel.unit:
                raise PlantrcError(
                    f"the model takes {channel.name} in {channel.unit}, but {data.source} has it in {unit}"
                )

    @property
    def _state(self) -> list[str]:
        return [channel.name for channel in self.model.state]

    @property
    def simulated(self) -> bool:
        return self.model.simulated or self.data.simulated

    @property
    def notices(self) -> tuple[str, ...]:
        notices = list(self.data.notices)
        unchecked = [c.name for c in self.model.state if bool(c.unit) != bool(self.data.columns[c.name].unit)]
        if unchecked:
            notices.append(f"Only one of model and data gives a unit for {list_names(unchecked)}; check it.")
        if self.model.simulated and not self.data.simulated:
            notices.append("The model was trained on simulated data, and says nothing about a real plant.")
        return tuple(notices)

    def read(self) -> dict[str, FloatArray]:
        """Each target's estimates, shape (n_rows,); NaN where the state is missing."""
        return {target.name: target.readout.apply_to(self.data, self._state) for target in self.model.targets}

    def write_parquet(self, path: Path | str, *, overwrite: bool = False) -> int:
        """Write `time` and a column for each target, chunk by chunk. Returns the rows with estimates."""
        refuse_to_overwrite(Path(path), overwrite)
        schema = self._schema()
        n_estimated = 0
        with (
            atomic_write(Path(path)) as scratch,
            pq.ParquetWriter(scratch, schema, use_dictionary=False) as writer,
        ):
            for rows, state in self.data.chunks(self._state):
                columns = [self.data.time_us[rows], *(t.readout.apply(state) for t in self.model.targets)]
                arrays = [_to_arrow(column, kind) for column, kind in zip(columns, schema.types, strict=True)]
                writer.write_batch(pa.RecordBatch.from_arrays(arrays, schema=schema))
                n_estimated += len(arrays[1]) - arrays[1].null_count
        return n_estimated

    def _schema(self) -> pa.Schema:
        if any(target.name == TIME_COLUMN for target in self.model.targets):
            raise PlantrcError(
                f"a target named {TIME_COLUMN} would hide the times; rename it and train again"
            )
        time_type = pa.timestamp("us", None if self.data.utc_offset_s is None else "UTC")
        fields = [pa.field(TIME_COLUMN, time_type if self.data.has_time else pa.int64())]
        for target in self.model.targets:
            fields.append(
                pa.field(target.name, pa.float64(), metadata={"unit": target.unit} if target.unit else None)
            )
        return pa.schema(fields, metadata=SIMULATED_METADATA if self.simulated else None)


def _to_arrow(values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    """Null where not finite. Built from buffers, because `pyarrow.array` imports pandas."""
    is_valid = np.packbits(np.isfinite(values), bitorder="little")
    buffers = [pa.py_buffer(is_valid), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(kind, len(values), buffers)
