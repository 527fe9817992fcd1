"""What a board says of itself. Times are its own reckoning of UTC, in milliseconds."""

from pydantic import BaseModel


class Description(BaseModel):
    firmware: str
    board_id: str
    simulation: str | None
    rig_sha256: str
    sample_period_ms: int
    channels: list[str]
    outputs: list[str]
    field_types: str


class StoredSchedule(BaseModel):
    sha256: str
    start_ms: int
    end_ms: int


class Progress(BaseModel):
    id: str
    running: bool
    schedule_sha256: str
    schedule_origin_ms: int
    started_ms: int
    stored_seq: int
    next_seq: int


class RawStatus(BaseModel):
    boot: int
    board_time_ms: int
    utc_ms: int
    battery_clock_s: int | None
    free_bytes: int
    schedule: StoredSchedule | None
    experiment: Progress | None
    faults: list[str]
    readings: list[int | None]
    requested: list[int | None]
    applied: list[int | None]
