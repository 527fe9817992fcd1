"""Sample blocks to the columns of a run."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from plantrc.board.answers import Description
from plantrc.board.unpacking import unpack_rows
from plantrc.dataset.arrays import from_floats, from_integers
from plantrc.dataset.table import BoolArray, FloatArray, IntArray
from plantrc.recording.timeline import TIME_SOURCES, UNKNOWN
from plantrc.rig.calibration import channels_to_units, to_units
from plantrc.rig.model import Rig
from plantrc.run.columns import APPLIED_PREFIX, ESTIMATE_PREFIX, RAW_PREFIX, REQUESTED_PREFIX
from plantrc.run.manifest import SIMULATED_METADATA, Column
from plantrc_protocol.blocks import Block


class Excerpt(NamedTuple):
    """The rows of a block that begin from `seq` on and before `end_seq`."""

    block: Block
    seq: int
    end_seq: int


@dataclass(frozen=True)
class Batch:
    """Rows in the board's integers. `values` and `missing` have the shape (n_fields, n_rows)."""

    seq: IntArray
    span: IntArray
    boot: IntArray
    board_time_ms: IntArray
    values: NDArray[np.int32]
    missing: BoolArray

    def __len__(self) -> int:
        return len(self.seq)

    @property
    def trips(self) -> NDArray[np.int32]:
        return np.asarray(self.values[-1])


def join_batches(batches: Sequence[Batch]) -> Batch:
    return Batch(*(np.concatenate([getattr(b, each.name) for b in batches], -1) for each in fields(Batch)))


def describe_columns(description: Description, rig: Rig) -> dict[str, Column]:
    columns = {name: Column(channel.unit, channel.role) for name, channel in rig.channels.items()}
    columns |= {ESTIMATE_PREFIX + each.name: Column(each.unit, "estimate") for each in description.estimates}
    columns |= {RAW_PREFIX + name: Column("counts", "raw") for name in rig.channels}
    for prefix in (REQUESTED_PREFIX, APPLIED_PREFIX):
        columns |= {prefix + name: Column(output.unit, "setpoint") for name, output in rig.outputs.items()}
    return columns


def time_columns(times_ms: IntArray, sources: NDArray[np.int8]) -> dict[str, pa.Array]:
    return {
        "time": from_integers(times_ms, pa.timestamp("ms", "UTC"), sources != UNKNOWN),
        "time_source": _named(sources, TIME_SOURCES),
    }


def _named(codes: NDArray[np.int8], names: tuple[str, ...]) -> pa.Array:
    """`names[code]` for each code. Quick where the code seldom changes."""
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    counts = np.diff(starts, append=len(codes))
    text = "".join(names[code] * count for code, count in zip(codes[starts], counts, strict=True))
    offsets = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(np.array(list(map(len, names)))[codes], out=offsets[1:])
    return pa.Array.from_buffers(
        pa.string(), len(codes), [None, pa.py_buffer(offsets), pa.py_buffer(text.encode("ascii"))]
    )


class RowDecoder:
    def __init__(self, description: Description, rig: Rig) -> None:
        self.rig = rig
        self.columns = describe_columns(description, rig)
        # The place in a row of each field but the last, the trips.
        self.fields = {
            name: index
            for index, name in enumerate(name for name, each in self.columns.items() if each.role != "raw")
        }
        self._description = description

    def decode(self, excerpts: Sequence[Excerpt]) -> Batch:
        period_ms = self._description.sample_period_ms
        rows = unpack_rows([excerpt.block for excerpt in excerpts], self._description.field_types)
        headers = [
            (seq, end, block.boot, block.board_time_ms - block.seq * period_ms)
            for block, seq, end in excerpts
        ]
        from_seq, end_seq, boot, origin_ms = np.array(headers, np.int64).reshape(-1, 4).T[:, rows.block]
        wanted = (from_seq <= rows.seq) & (rows.seq < end_seq)
        arrays = (rows.seq, rows.span, boot, origin_ms + rows.seq * period_ms, rows.values, rows.missing)
        return Batch(*(arrays if wanted.all() else (array.compress(wanted, -1) for array in arrays)))

    def in_units(self, batch: Batch) -> dict[str, FloatArray]:
        """Every field but the trips, with NaN where it is missing."""
        rig, values = self.rig, np.where(batch.missing, np.nan, batch.values)
        counts = {name: values[index] for name, index in self.fields.items()}
        found = channels_to_units(rig, {name: counts[name] for name in rig.channels})
        for estimate in self._description.estimates:
            name = ESTIMATE_PREFIX + estimate.name
            found[name] = estimate.offset + estimate.scale * counts[name]
        for prefix in (REQUESTED_PREFIX, APPLIED_PREFIX):
            for name, output in rig.outputs.items():
                found[prefix + name] = to_units(output.calibration, counts[prefix + name])
        return found

    def table(self, batch: Batch, times_ms: IntArray, sources: NDArray[np.int8]) -> pa.Table:
        times = time_columns(times_ms, sources)
        arrays = {
            "time": times["time"],
            "seq": from_integers(batch.seq),
            "boot": from_integers(batch.boot, pa.int32()),
            "board_time_ms": from_integers(batch.board_time_ms),
            "time_source": times["time_source"],
            "span_ms": from_integers(batch.span * self._description.sample_period_ms),
            "trips": from_integers(batch.trips.astype(np.int64), pa.int32()),
        }
        in_units = self.in_units(batch)
        for name in self.columns:
            if name in in_units:
                arrays[name] = from_floats(in_units[name])
            else:
                index = self.fields[name.removeprefix(RAW_PREFIX)]
                arrays[name] = from_integers(batch.values[index], pa.int32(), ~batch.missing[index])
        metadata = SIMULATED_METADATA if self._description.simulation else None
        return pa.Table.from_arrays(list(arrays.values()), list(arrays), metadata=metadata)
