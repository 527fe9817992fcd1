"""An SD card in SPI mode. Every wait has a limit, and every refusal is an OSError."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from plantrc_firmware.clock import Uptime
    from plantrc_firmware.interfaces import Config

SECTOR_BYTES = 512

_GO_IDLE = 0
_SEND_INTERFACE_CONDITION = 8
_SEND_CSD = 9
_SET_BLOCK_LENGTH = 16
_READ_BLOCK = 17
_WRITE_BLOCK = 24
_SEND_OPERATING_CONDITION = 41
_APPLICATION_COMMAND = 55
_READ_OCR = 58

_IDLE = 0x01
_ILLEGAL_COMMAND = 0x04
_VOLTAGE_AND_PATTERN = 0x1AA
_HIGH_CAPACITY = 1 << 30
_START_TOKEN = 0xFE
_DATA_ACCEPTED = 0x05

_STARTING_HZ = 400_000
_WORKING_HZ = 4_000_000  # slow enough for jumper wires
_QUICK_TRIES = 8
_START_LIMIT_MS = 1000
_READ_LIMIT_MS = 100
_WRITE_LIMIT_MS = 500


class SdCard:
    def __init__(self, machine: "Any", config: "Config", uptime: "Uptime") -> None:
        pins = {name: machine.Pin(config[name]) for name in ("sck", "mosi")}
        # Pulled up, so that an empty socket reads as silence.
        pins["miso"] = machine.Pin(config["miso"], machine.Pin.IN, machine.Pin.PULL_UP)
        self._spi = machine.SPI(config["spi"], baudrate=_STARTING_HZ, **pins)
        self._select = machine.Pin(config["cs"], machine.Pin.OUT, value=1)
        self._uptime = uptime
        self._address_step = 1

    def start(self) -> int:
        """Wake the card, as after it is put in. Returns its number of sectors."""
        self._spi.init(baudrate=_STARTING_HZ)
        self._spi.write(b"\xff" * 10)
        # A card that a reset left in the middle of a sector takes this as the rest of it.
        self._select(0)
        self._spi.write(b"\xff" * (SECTOR_BYTES + 8))
        self._release()
        if not any([self._ask(_GO_IDLE)[0] == _IDLE for _ in range(3)]):
            raise OSError("no card")
        status, echo = self._ask(_SEND_INTERFACE_CONDITION, _VOLTAGE_AND_PATTERN, 4)
        is_version_2 = not status & _ILLEGAL_COMMAND
        if is_version_2 and int.from_bytes(echo, "big") & 0xFFF != _VOLTAGE_AND_PATTERN:
            raise OSError("the card does not take 3.3 V")
        for _ in self._tries(_START_LIMIT_MS):
            self._ask(_APPLICATION_COMMAND)
            if not self._ask(_SEND_OPERATING_CONDITION, _HIGH_CAPACITY if is_version_2 else 0)[0]:
                break
        # Small cards are addressed by byte, and the rest by sector.
        by_sector = is_version_2 and int.from_bytes(self._ask(_READ_OCR, 0, 4)[1], "big") & _HIGH_CAPACITY
        self._address_step = 1 if by_sector else SECTOR_BYTES
        self._ask(_SET_BLOCK_LENGTH, SECTOR_BYTES)
        self._spi.init(baudrate=_WORKING_HZ)
        return _sector_count(int.from_bytes(self._read(_SEND_CSD, 0, 16), "big"))

    def read(self, sector: int) -> bytes:
        return self._read(_READ_BLOCK, sector * self._address_step, SECTOR_BYTES)

    def write(self, sector: int, data: bytes) -> None:
        try:
            if self._command(_WRITE_BLOCK, sector * self._address_step):
                raise OSError("the card refused a write")
            self._spi.write(bytes((0xFF, _START_TOKEN)) + data + b"\xff" * (SECTOR_BYTES + 2 - len(data)))
            if self._byte() & 0x1F != _DATA_ACCEPTED:
                raise OSError("the card refused a sector")
            self._await_other_than(0x00, _WRITE_LIMIT_MS)
        finally:
            self._release()

    def _read(self, command: int, argument: int, count: int) -> bytes:
        try:
            if (
                self._command(command, argument)
                or self._await_other_than(0xFF, _READ_LIMIT_MS) != _START_TOKEN
            ):
                raise OSError("the card refused a read")
            return bytes(self._spi.read(count + 2, 0xFF)[:count])
        finally:
            self._release()

    def _ask(self, command: int, argument: int = 0, count: int = 0) -> tuple[int, bytes]:
        """The status, which is 0xFF from no card, and `count` more bytes."""
        status = self._command(command, argument)
        more = self._spi.read(count, 0xFF) if count else b""  # an ESP32 refuses a transfer of no bytes
        self._release()
        return status, more

    def _command(self, command: int, argument: int) -> int:
        self._select(0)
        self._spi.write(b"\xff" + _with_crc(struct.pack(">BI", 0x40 | command, argument)))
        for _ in range(9):
            if not (status := self._byte()) & 0x80:
                return status
        return 0xFF

    def _await_other_than(self, waiting: int, limit_ms: int) -> int:
        for _ in self._tries(limit_ms):
            if (byte := self._byte()) != waiting:
                break
        return byte

    def _tries(self, limit_ms: int) -> "Iterator[int]":
        until_ms = self._uptime.now_ms() + limit_ms
        yield from range(_QUICK_TRIES)
        while self._uptime.now_ms() < until_ms:
            self._uptime.sleep_ms(1)
            yield 0
        raise OSError("the card is too slow")

    def _byte(self) -> int:
        return int(self._spi.read(1, 0xFF)[0])

    def _release(self) -> None:
        self._select(1)
        self._spi.write(b"\xff")  # a card lets go of its output only on a further clock


def _with_crc(frame: bytes) -> bytes:
    """The standard asks for a true CRC-7 on two commands only, but many cards check it on all."""
    crc = 0
    for byte in frame:
        for bit in range(7, -1, -1):
            crc = crc << 1 & 0x7F ^ (0x09 if crc >> 6 ^ byte >> bit & 1 else 0)
    return frame + bytes((crc << 1 | 1,))


def _sector_count(csd: int) -> int:
    if csd >> 126:
        return ((csd >> 48 & 0x3FFFFF) + 1) * 1024
    return ((csd >> 62 & 0xFFF) + 1) << ((csd >> 47 & 7) + 2 + (csd >> 80 & 15) - 9)
