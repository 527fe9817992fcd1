"""Takes blocks in, in any overlap, and stores each sample once or accounts for it as a gap."""

from pathlib import Path
from typing import Any

from plantrc.durations import format_utc
from plantrc.errors import PlantrcError
from plantrc.recording.changes import FAULT_KINDS, FaultTracker
from plantrc.recording.parts import SampleParts
from plantrc.recording.rows import Batch, Excerpt, RowDecoder, join_batches
from plantrc.recording.timeline import Timeline
from plantrc.run.events import CLOCKS_NAME, Event, append_events, iter_events, remove_events
from plantrc.run.gaps import end_of_record, read_gaps
from plantrc.run.manifest import MANIFEST_NAME
from plantrc_protocol.blocks import GAP_AVERAGED, GAP_LATE, GAP_RESET, GAP_STORAGE_FULL, Block

_GAP_CAUSES = {
    GAP_RESET: "power cut or reset",
    GAP_LATE: "board too busy",
    GAP_STORAGE_FULL: "board storage full",
    GAP_AVERAGED: "averaged with stored samples",
}
_UNEXPLAINED_GAP = "unreadable on the board"
_DERIVED_FROM_ROWS = {"gap", "boot", *(kind for kinds in FAULT_KINDS.values() for kind in kinds)}


class RunWriter:
    """`next_seq` is the first sample not yet taken in, and `stored_seq` the first not yet on disk."""

    def __init__(self, run: Path, decoder: RowDecoder) -> None:
        self._run = run
        self._decoder = decoder
        self._period_ms = decoder.rig.sample_period_ms
        try:
            self.timeline = Timeline(iter_events(run, CLOCKS_NAME))
        except (KeyError, TypeError, OverflowError) as error:
            raise PlantrcError(f"{run / CLOCKS_NAME} is damaged: {error!r}") from error
        no_rows = decoder.decode([])
        empty = decoder.table(no_rows, *self.timeline.place(no_rows.boot, no_rows.board_time_ms))
        self._parts = SampleParts(run, empty, self._period_ms)
        gaps = read_gaps(run)
        self.next_seq = self.stored_seq = end_seq = end_of_record(self._parts.end_seq, gaps)
        # A crash came between these and their rows, which the board may have averaged since.
        remove_events(run, lambda e: e["kind"] in _DERIVED_FROM_ROWS and e.get("seq", 0) >= end_seq)
        self.missing_samples = sum(gap.end_seq - gap.seq for gap in gaps if gap.seq < end_seq)
        self.gap_causes = {gap.cause for gap in gaps if gap.seq < end_seq}
        self.averaged_samples = self._parts.averaged_samples
        self.unstored_rows = 0
        self._faults = FaultTracker(decoder, iter_events(run))
        self._boot, self._origin_ms = self._parts.last_row
        self._excerpts: list[Excerpt] = []
        self._batches: list[Batch] = []
        self._events: list[tuple[Event, int, int]] = []  # each with its boot and board time

    @property
    def rows_to_rewrite(self) -> int:
        return self._parts.rows_to_rewrite

    @property
    def has_unstored(self) -> bool:
        return bool(self.unstored_rows or self._events or self.timeline.unsaved)

    def add(self, block: Block, until_seq: int) -> None:
        """An averaged row that begins before `until_seq` is taken whole."""
        self.timeline.add_block(block)
        self.skip_to(min(block.seq, until_seq), _GAP_CAUSES.get(block.gap_cause, _UNEXPLAINED_GAP))
        if self.next_seq >= min(block.end_seq, until_seq):
            return
        first, end = _first_row_from(block, self.next_seq), _first_row_from(block, until_seq)
        from_seq, end_seq = block.row_seq(first), block.row_seq(end)
        self.skip_to(from_seq, _GAP_CAUSES[GAP_AVERAGED])
        if first < end:
            self._origin_ms = block.board_time_ms - block.seq * self._period_ms
            if block.boot != self._boot:
                self._boot = block.boot
                self.log("boot", boot=block.boot)
            self._excerpts.append(Excerpt(block, from_seq, end_seq))
            self.next_seq = end_seq
            self.unstored_rows += end - first

    def skip_to(self, seq: int, cause: str) -> None:
        if seq > self.next_seq:
            self.log("gap", count=seq - self.next_seq, cause=cause)
            self.gap_causes.add(cause)
            self.missing_samples += seq - self.next_seq
            self.next_seq = seq

    def log(self, kind: str, **details: Any) -> None:
        """Unless `details` give a time, it is the one at which `next_seq` was due."""
        event = {"kind": kind, "seq": self.next_seq, "time": None, **details}
        self._events.append((event, self._boot, self._origin_ms + self.next_seq * self._period_ms))

    def decode(self) -> Batch | None:
        """The rows added since the last call, if any."""
        if not self._excerpts:
            return None
        batch = self._decoder.decode(self._excerpts)
        self._excerpts = []
        self._batches.append(batch)
        self.averaged_samples += int(batch.span[batch.span > 1].sum())
        for row, kind, subject in self._faults.changes(batch):
            event = {"kind": kind, "seq": int(batch.seq[row]), "time": None, **subject}
            self._events.append((event, int(batch.boot[row]), int(batch.board_time_ms[row])))
        return batch

    def store(self, publish: bool = False) -> None:
        """Once this returns, the board may forget all below `stored_seq`. After an OSError, call it again.

        With `publish`, no row is left waiting in the tail.
        """
        self.decode()
        if not (self._run / MANIFEST_NAME).exists():
            raise OSError("the run folder has gone")
        if self.timeline.unsaved:
            append_events(self._run, self.timeline.unsaved, CLOCKS_NAME)
            self.timeline.unsaved = []
        if self._events:
            append_events(self._run, sorted(self._timed_events(), key=lambda event: event["seq"]))
            self._events = []
        self._parts.refit(self.timeline)
        if self._batches:
            batch = join_batches(self._batches)
            placed = self.timeline.place(batch.boot, batch.board_time_ms, self._parts.latest_time_ms)
            self._parts.append(self._decoder.table(batch, *placed))
        self._batches, self.unstored_rows, self.stored_seq = [], 0, self.next_seq
        if publish or self._parts.is_tail_full:
            self._parts.publish_tail()

    def _timed_events(self) -> list[Event]:
        for event, boot, board_time_ms in self._events:
            if event["time"] is None:
                time_ms = self.timeline.utc_ms(boot, board_time_ms)
                event["time"] = format_utc(time_ms) if time_ms else None
        return [event for event, _, _ in self._events]


def _first_row_from(block: Block, seq: int) -> int:
    """The index of the first row that begins at or after `seq`, or else the number of rows."""
    if seq <= block.seq:
        return 0
    return min(((seq - 1) >> block.span_bits) + 1 - (block.seq >> block.span_bits), block.row_count)
