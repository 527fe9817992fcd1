"""`RUN/samples`: Parquet parts that are whole, and free of duplicates, at every instant.

Merging small files cannot give that: a reader lists the folder and then opens the files one by one, so it
would meet a row twice or a file that has gone. Instead the last part is replaced atomically by a longer
version of itself until it is full. No row ever moves to another file, and no file is ever removed.

A fast rig's part is long, and its stores are frequent. So its newest rows gather in a tail beside the folder,
which is as durable as a part, and join the part once a minute.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from plantrc.dataset.arrays import to_integers
from plantrc.dataset.table import IntArray
from plantrc.durations import HOUR_MS, MINUTE_MS
from plantrc.errors import PlantrcError
from plantrc.recording.rows import time_columns
from plantrc.recording.timeline import Timeline
from plantrc.run.parts import list_parts, part_path, read_part, write_part

# A part is full once it has both. Rewriting it stays cheap, and a month is at most 744 files at any rate.
_FULL_ROWS = 16_384
_FULL_MS = HOUR_MS
_TAIL_NAME = "tail.parquet"
_TAIL_MS = MINUTE_MS
_PROBE_INTERVAL_MS = 10 * MINUTE_MS
_REFIT_BEYOND_MS = 15
_CLOCK_COLUMNS = ["boot", "board_time_ms", "time"]


@dataclass
class _Part:
    """`probes` holds the clock columns of enough rows to show whether the part's times are still right."""

    path: Path
    probes: IntArray


class SampleParts:
    def __init__(self, run: Path, empty: pa.Table, period_ms: int) -> None:
        self._run = run
        self._period_ms = period_ms
        self._full_rows = max(_FULL_ROWS, _FULL_MS // period_ms)
        self._tail_rows = _TAIL_MS // period_ms
        self._parts: list[_Part] = []  # the last may be the tail
        merge_tail(run)
        self.averaged_samples = 0  # in the rows that were there already
        for path in list_parts(run):
            table = read_part(path, [*_CLOCK_COLUMNS, "span_ms"])
            self._parts.append(_Part(path, _probes(table)))
            spans = to_integers(table["span_ms"]) // period_ms
            self.averaged_samples += int(spans[spans > 1].sum())
        for scratch in run.glob(".*.parquet.*.tmp"):  # left by a recorder that was killed
            scratch.unlink()
        if not self._parts:
            write_part(part_path(run, 0), empty)  # so that a reader finds the columns before the first row
            self._parts.append(_Part(part_path(run, 0), _probes(empty)))
        self._last = read_part(self._parts[-1].path)
        if not self._last.schema.equals(empty.schema):
            raise PlantrcError(f"{self._parts[-1].path} does not have the columns of this board's samples")

    @property
    def end_seq(self) -> int:
        if not len(self._last):
            return 0
        seq, span_ms = (int(to_integers(self._last[name][-1:])[0]) for name in ("seq", "span_ms"))
        return seq + span_ms // self._period_ms

    @property
    def last_row(self) -> tuple[int, int]:
        """Its boot, and the board time at which that boot would have taken seq 0."""
        if not len(self._last):
            return 0, 0
        boot, board_time_ms, _ = self._parts[-1].probes[:, -1].tolist()
        return boot, board_time_ms - int(to_integers(self._last["seq"][-1:])[0]) * self._period_ms

    @property
    def latest_time_ms(self) -> int:
        return max(int(part.probes[2].max(initial=0)) for part in self._parts)

    @property
    def rows_to_rewrite(self) -> int:
        """What the next `append` costs, besides the new rows."""
        return len(self._last) if len(self._last) < _FULL_ROWS else 0

    @property
    def is_tail_full(self) -> bool:
        return self._has_tail and len(self._last) >= self._tail_rows

    def append(self, rows: pa.Table) -> None:
        if not self._has_tail and len(self._last) >= self._full_rows:
            self._add(part_path(self._run, int(to_integers(rows["seq"][:1])[0])), rows)
        elif not self._has_tail and len(self._last) >= _FULL_ROWS and len(rows) < self._tail_rows:
            self._add(self._run / _TAIL_NAME, rows)
        else:
            self._replace(len(self._parts) - 1, pa.concat_tables([self._last, rows]).combine_chunks())

    def publish_tail(self) -> None:
        if self._has_tail and (merged := merge_tail(self._run)):
            self._parts.pop()
            self._parts[-1].probes, self._last = _probes(merged), merged

    def refit(self, timeline: Timeline) -> None:
        """Rewrite the times of the parts that later readings of the clocks have shown to be off."""
        boots, board_times_ms, stored_ms = np.concatenate([part.probes for part in self._parts], axis=1)
        fitted_ms = timeline.place(boots, board_times_ms)[0]
        is_off = abs(fitted_ms - stored_ms) > _REFIT_BEYOND_MS
        if not is_off.any():
            return
        part_of = np.repeat(np.arange(len(self._parts)), [part.probes.shape[1] for part in self._parts])
        chosen = np.isin(part_of, part_of[is_off])
        while True:  # a neighbour that the new times would run into is rewritten as well
            times_ms = np.where(chosen, fitted_ms, stored_ms)
            known = np.flatnonzero(times_ms)
            clashes = np.flatnonzero(np.diff(times_ms[known]) <= 0)
            wider = chosen | np.isin(part_of, part_of[np.r_[known[clashes], known[clashes + 1]]])
            if (wider == chosen).all():
                break
            chosen = wider
        # Parts that move later go last to first, so that a reader meanwhile sees the times in order.
        indices = np.unique(part_of[chosen]).tolist()
        later = {index for index in indices if (fitted_ms - stored_ms)[part_of == index][-1] > 0}
        for index in sorted(indices, key=lambda index: -index if index in later else index):
            table = read_part(self._parts[index].path)
            after_ms = int(times_ms[part_of < index].max(initial=0))
            placed = timeline.place(to_integers(table["boot"]), to_integers(table["board_time_ms"]), after_ms)
            for name, column in time_columns(*placed).items():
                table = table.set_column(table.column_names.index(name), name, column)
            self._replace(index, table)

    @property
    def _has_tail(self) -> bool:
        return self._parts[-1].path.name == _TAIL_NAME

    def _add(self, path: Path, rows: pa.Table) -> None:
        write_part(path, rows)
        self._parts.append(_Part(path, _probes(rows)))
        self._last = rows

    def _replace(self, index: int, table: pa.Table) -> None:
        write_part(self._parts[index].path, table)
        self._parts[index].probes = _probes(table)
        if index == len(self._parts) - 1:
            self._last = table


def merge_tail(run: Path) -> pa.Table | None:
    """If there is a tail, move its rows to the last part, which is returned. Needs the run's lock."""
    if not (run / _TAIL_NAME).exists() or not (paths := list_parts(run)):
        return None
    part, tail = read_part(paths[-1]), read_part(run / _TAIL_NAME)
    # After a crash between the next two steps, the part has them already.
    known = np.count_nonzero(to_integers(tail["seq"]) <= to_integers(part["seq"]).max(initial=-1))
    merged = pa.concat_tables([part, tail[known:]]).combine_chunks()
    write_part(paths[-1], merged)
    (run / _TAIL_NAME).unlink()
    return merged


def _probes(table: pa.Table) -> IntArray:
    """The rows either side of a restart, of a change between known and unknown time, and of each interval."""
    boots, board_times_ms, times_ms = columns = np.array(
        [to_integers(table[name]) for name in _CLOCK_COLUMNS]
    )
    begins = np.ones(len(table) + 1, np.bool_)
    begins[1:-1] = (np.diff(boots) != 0) | np.diff(times_ms == 0)
    wanted = begins[:-1] | begins[1:]
    wanted[1:] |= np.diff(board_times_ms // _PROBE_INTERVAL_MS) != 0
    return np.asarray(columns[:, wanted])
