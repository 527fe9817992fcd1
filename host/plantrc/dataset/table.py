"""The dataset type."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plantrc.run.manifest import Column

if TYPE_CHECKING:
    import pyarrow as pa

    from plantrc.dataset.scene import Scene

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]

# Enough to make a step in Python negligible, and few enough to stay in memory.
BATCH_ROWS = 65_536
# No instrument reads this much, and sums of squares of anything less cannot overflow.
_LARGEST_READING = 1e100


def is_present(values: FloatArray) -> BoolArray:
    """False for NaN, and for the infinite or absurd values that some loggers write in its place."""
    return np.abs(values) < _LARGEST_READING


class Event(NamedTuple):
    """A remark in an instrument's log, a changed constant, or a note in a run."""

    time_us: int
    text: str


@dataclass(frozen=True, repr=False)
class Dataset:
    """Rows in time order. Only the times are held; values are read when asked for.

    `time_us` counts from 1970: in UTC, or on the file's own clock where `utc_offset_s` is None.
    `scan(names)` yields all rows in consecutive chunks, each a list with one float64 array per name
    (NaN for missing; possibly read-only), so that a long run never has to fit in memory.
    """

    source: str
    time_us: IntArray
    columns: Mapping[str, Column]
    scan: Callable[[Sequence[str]], Iterator[list[FloatArray]]]
    utc_offset_s: int | None = None
    simulated: bool = False
    schedule_sha256: str | None = None
    notices: tuple[str, ...] = ()
    other_columns: tuple[str, ...] = ()  # those that are not numeric
    has_time: bool = True  # if not, `time_us` only counts the rows
    summer_shift_us: IntArray | None = None  # how far each row's wall clock has moved from `utc_offset_s`
    zone: str | None = None  # a name such as Europe/Brussels, where the offset comes from one
    dated: bool = True  # if not, `time_us` counts from some start
    format: str = "table"  # or "run", or the instrument
    events: tuple[Event, ...] = ()
    # Columns that only repeat another under a standard name and unit, such as transpiration: E.
    copies: Mapping[str, str] = field(default_factory=dict)
    # The stretches, from and to, that the clock went through twice.
    doubled_us: tuple[tuple[int, int], ...] = ()
    # Reads those of `other_columns` that have names, as they are.
    read_others: Callable[[], Mapping[str, "pa.ChunkedArray"]] = dict
    scene: "Scene | None" = None  # where some columns are a camera's channels
    frames: "Dataset | None" = None  # a run with a camera, at the times of its frames

    def __repr__(self) -> str:
        return f"<Dataset {self.source!r}: {self.n_rows:,} rows, {len(self.columns):,} numeric columns>"

    @property
    def n_rows(self) -> int:
        return len(self.time_us)

    def chunks(self, names: Sequence[str]) -> Iterator[tuple[slice, list[FloatArray]]]:
        """`scan`, with the rows that each chunk holds."""
        start = 0
        for chunk in self.scan(names) if names else ():
            rows = slice(start, start + len(chunk[0]))
            yield rows, chunk
            start = rows.stop

    def read(self, names: Sequence[str]) -> FloatArray:
        """Whole columns, with shape (len(names), n_rows)."""
        values = np.empty((len(names), self.n_rows))
        for rows, chunk in self.chunks(names):
            for column, part in zip(values, chunk, strict=True):
                column[rows] = part
        return values
