"""A schedule, row by row, in the outputs' own units."""

from dataclasses import dataclass, field
from typing import Literal

from plantrc.durations import DAY_MS, format_time_of_day

MAX_ROWS = 200_000
MAX_DAYS = 3650

Action = Literal["step", "ramp", "repeat", "end"]


@dataclass(frozen=True, slots=True)
class Row:
    """At `time_ms` after the first local midnight: set `values`, reach them by a ramp, repeat, or end."""

    time_ms: int
    values: dict[str, float] = field(default_factory=dict)
    action: Action = "step"
    repeat_ms: int = 0
    line: int | None = field(default=None, compare=False)
    note: str = field(default="", compare=False)

    @property
    def sets_values(self) -> bool:
        return self.action in ("step", "ramp")


@dataclass(frozen=True)
class Schedule:
    """`units` are those that a file's header states, which must be the rig's."""

    outputs: tuple[str, ...]
    rows: list[Row] = field(repr=False)
    source: str = field(default="the schedule", compare=False)
    comment: str = field(default="", compare=False)
    units: dict[str, str] = field(default_factory=dict, compare=False)

    def place(self, row: Row) -> str:
        if row.line:
            return f"{self.source}, line {row.line}"
        return f"{self.source}, day {row.time_ms // DAY_MS + 1} at {format_time_of_day(row.time_ms)}"
