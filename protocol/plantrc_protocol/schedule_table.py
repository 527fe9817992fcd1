"""The compiled schedule: fixed-size records in time order, read in place.

A setpoint is a pure function of schedule time, so a board that restarts cannot lose its place, and a
schedule of any length costs no memory. Schedule time counts from the local midnight before the start.
"""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TABLE_VERSION = 1
MAX_OUTPUTS = 30
MAX_REPEAT_DEPTH = 8
MAX_TICKS = 0x7FFFFFFF

_MAGIC = b"PRCS"
_HEADER = "<4sBBHII"  # magic, version, outputs, ms per tick, records, CRC-32 of the outputs' definitions
_HEADER_BYTES = struct.calcsize(_HEADER)


class Record:
    """From `start_ms` until the next record; the last record only marks the end.

    Outputs whose bit is set in `ramp_mask` move linearly to the next record's codes. If `repeat_ms` is
    not 0, the stretch of that length before `start_ms` is played over and over instead.
    """

    def __init__(self, start_ms: int, codes: tuple[int, ...], ramp_mask: int = 0, repeat_ms: int = 0) -> None:
        self.start_ms = start_ms
        self.codes = codes
        self.ramp_mask = ramp_mask
        self.repeat_ms = repeat_ms


def _record_format(output_count: int) -> str:
    return "<Ii" + "H" * output_count  # start; ramp mask, or minus the length to repeat; codes


def encode_table(records: list[Record], tick_ms: int, outputs_crc: int) -> bytes:
    output_count = len(records[0].codes)
    layout = _record_format(output_count)
    parts = [struct.pack(_HEADER, _MAGIC, TABLE_VERSION, output_count, tick_ms, len(records), outputs_crc)]
    for record in records:
        mode = -(record.repeat_ms // tick_ms) or record.ramp_mask
        parts.append(struct.pack(layout, record.start_ms // tick_ms, mode, *record.codes))
    return b"".join(parts)


class ScheduleTable:
    def __init__(self, read_at: "Callable[[int, int], bytes]", size_bytes: int) -> None:
        """`read_at(offset, count)` gives bytes of the encoded table. ValueError if it is not one."""
        if size_bytes < _HEADER_BYTES:
            raise ValueError("the schedule is cut short")
        header = struct.unpack(_HEADER, read_at(0, _HEADER_BYTES))
        if header[0] != _MAGIC or header[1] != TABLE_VERSION:
            raise ValueError("the schedule is not in a known format")
        self.output_count: int = header[2]
        self._tick_ms: int = header[3]
        self.record_count: int = header[4]
        self.outputs_crc: int = header[5]
        self._read_at = read_at
        self._layout = _record_format(self.output_count)
        self._record_bytes = struct.calcsize(self._layout)
        if self.record_count < 2 or size_bytes != _HEADER_BYTES + self.record_count * self._record_bytes:
            raise ValueError("the schedule has the wrong length")
        self._last_pair = (self.record(0), self.record(1))
        self.start_ms = self._last_pair[0].start_ms
        self.end_ms = self.record(self.record_count - 1).start_ms

    def record(self, index: int) -> Record:
        data = self._read_at(_HEADER_BYTES + index * self._record_bytes, self._record_bytes)
        fields = struct.unpack(self._layout, data)
        mode = fields[1]
        return Record(fields[0] * self._tick_ms, fields[2:], max(mode, 0), max(-mode, 0) * self._tick_ms)

    def setpoints_at(self, time_ms: int, ramp_step_ms: int = 1000) -> tuple[list[int], int] | None:
        """The codes at `time_ms` and the ms until they may change; None outside the schedule."""
        steady_ms = self.end_ms - time_ms
        for _ in range(MAX_REPEAT_DEPTH + 1):
            if not self.start_ms <= time_ms < self.end_ms:
                break
            record, following = self._records_around(time_ms)
            steady_ms = min(steady_ms, following.start_ms - time_ms)
            if record.ramp_mask:
                steady_ms = min(steady_ms, ramp_step_ms - time_ms % ramp_step_ms)
            if not record.repeat_ms:
                return codes_between(record, following, time_ms), steady_ms
            time_ms = record.start_ms - record.repeat_ms + (time_ms - record.start_ms) % record.repeat_ms
        return None

    def _records_around(self, time_ms: int) -> tuple[Record, Record]:
        if self._last_pair[0].start_ms <= time_ms < self._last_pair[1].start_ms:
            return self._last_pair  # spares the flash a search at every step of a ramp
        low, high = 0, self.record_count - 1
        while high - low > 1:
            middle = (low + high) // 2
            if self.record(middle).start_ms <= time_ms:
                low = middle
            else:
                high = middle
        self._last_pair = (self.record(low), self.record(high))
        return self._last_pair


def codes_between(record: Record, following: Record, time_ms: int) -> list[int]:
    codes = list(record.codes)
    length_ms = following.start_ms - record.start_ms
    for index, code in enumerate(codes):
        if record.ramp_mask >> index & 1:
            rise = (following.codes[index] - code) * (time_ms - record.start_ms)
            codes[index] = code + (2 * rise + length_ms) // (2 * length_ms)  # rounded to nearest
    return codes
