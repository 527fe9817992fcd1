"""The offset of each instrument's clock: the one that the user gives, or one found from a shared signal."""

import re
from collections.abc import Sequence

from plantrc.dataset.daytime import DAY_US, SECOND_US
from plantrc.dataset.table import Dataset
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.importers.synchronising import estimate_offset, has_signal

_MAX_OFFSET_US = 36_525 * DAY_US


class Clocks:
    """`offsets_s`, by source, and `notices` tell of the offsets that it has given out."""

    def __init__(self, offset: str | None, sync: str | None) -> None:
        if offset and sync:
            raise PlantrcError("give --offset or --sync, not both")
        self._sync = sync
        self._given_us = _signed_duration_us(offset) if offset else 0
        self.offsets_s: dict[str, float] = {}
        self.notices: list[str] = []

    def offsets_us(self, records: Sequence[Dataset], reference: Dataset) -> list[int]:
        """What to add to the times of each record."""
        if not (signal := self._sync):
            self.offsets_s |= {data.source: self._given_us / SECOND_US for data in records if self._given_us}
            return [self._given_us] * len(records)
        lacks = [not has_signal(data, signal) for data in records]
        offsets_us = []
        for data, is_lacking in zip(records, lacks, strict=True):
            if is_lacking and not all(lacks):
                self.notices.append(
                    f"{data.source}: its clock is left as it is, as it has no signal for --sync"
                )
                offsets_us.append(0)
            else:
                offsets_us.append(self._found_us(data, reference, signal))
        return offsets_us

    def _found_us(self, data: Dataset, reference: Dataset, signal: str) -> int:
        found = estimate_offset(reference, data, signal)
        self.offsets_s[data.source] = offset_s = found.offset_us / SECOND_US
        self.notices.append(
            f"{data.source}: its clock is moved by {offset_s:+g} s, where the changes of {signal} correlate "
            f"at {found.correlation:.2f}"
        )
        return found.offset_us


def _signed_duration_us(duration: str) -> int:
    size = duration.strip().lstrip("+-−")
    if re.fullmatch("0+ ?[a-z]*", size):
        return 0
    if (size_us := 1000 * parse_duration_ms(size)) > _MAX_OFFSET_US:
        raise PlantrcError(f"--offset {duration} is more than 100 years")
    return -size_us if duration.strip()[0] in "-−" else size_us
