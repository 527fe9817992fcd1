"""The rig format, version 1."""

from typing import Literal

from pydantic import Field

from plantrc.rig.channels import Channel
from plantrc.rig.fields import Address, Duration, Name, Pin, Section, Text, TimeOfDay, UtcOffset
from plantrc.rig.outputs import Output
from plantrc.rig.protection import Contact, Plant, Pump, Trip
from plantrc_protocol.schedule_table import MAX_OUTPUTS

RIG_VERSION = 1
MAX_CHANNELS = 40
MAX_TRIPS = 16
# A schedule may have these columns, besides one named for each output.
SCHEDULE_COLUMNS = ("day", "time", "action", "note", "notes", "remark", "remarks", "comment", "comments")


class Bus(Section):
    number: Literal[0, 1]
    sda: Pin
    scl: Pin
    frequency_hz: int = Field(ge=10_000, le=1_000_000, default=100_000)


class Clock(Section):
    driver: Literal["ds3231"]
    bus: int
    address: Address


class Card(Section):
    spi: Literal[0, 1, 2]
    sck: Pin
    mosi: Pin
    miso: Pin
    cs: Pin


class Holding(Section):
    dawn_ms: TimeOfDay = Field(alias="dawn")
    dusk_ms: TimeOfDay = Field(alias="dusk")
    day: dict[str, float]
    night: dict[str, float]


class Rig(Section):
    version: Literal[1]
    name: Text
    board: Literal["pico", "esp32", "other"] = "pico"
    sample_period_ms: Duration = Field(alias="sample_period")
    utc_offset_ms: UtcOffset = Field(alias="utc_offset")
    plant: Plant | None = None
    buses: list[Bus] = Field(default_factory=list, max_length=2)
    clock: Clock | None = None
    card: Card | None = None
    handover: Contact | None = None
    pump: Pump | None = None
    holding: Holding
    outputs: dict[Name, Output] = Field(min_length=1, max_length=MAX_OUTPUTS)
    channels: dict[Name, Channel] = Field(min_length=1, max_length=MAX_CHANNELS)
    trips: dict[Name, Trip] = Field(default_factory=dict)

    @property
    def trip_names(self) -> list[str]:
        """In the order of their bits in a row, lowest first."""
        return list(self.trips)

    def active_trips(self, mask: int) -> list[str]:
        return [name for bit, name in enumerate(self.trips) if mask >> bit & 1]
