"""An SD card at the level of its SPI commands, for the real driver to talk to."""

from collections.abc import Callable
from typing import BinaryIO

import crcmod

SECTOR_BYTES = 512

_IDLE, _ILLEGAL_COMMAND, _CRC_ERROR, _ADDRESS_ERROR = 0x01, 0x04, 0x08, 0x40
_START_TOKEN = 0xFE
_HIGH_CAPACITY = 1 << 30
_MAX_STARTING_HZ = 400_000
_crc7 = crcmod.mkCrcFun(0x112, initCrc=0, rev=False)  # already shifted left, as it is sent


class SdCardModel:
    """Stands in for `machine.SPI` with a card on it. `image` holds its sectors."""

    def __init__(self, image: BinaryIO, sector_count: int, high_capacity: bool = True) -> None:
        self.image = image
        self.sector_count = sector_count
        self.high_capacity = high_capacity
        self.store: Callable[[int, bytes], None] = self.write_sector
        self._selected = False
        self._baudrate = 0
        self.insert()

    def insert(self) -> None:
        """Also what a card is like when power returns."""
        self.present = True
        self._in_spi_mode = False
        self._polls_until_ready = 2
        self._writing_sector: int | None = None
        self._received = self._answer = b""

    def write_sector(self, sector: int, data: bytes) -> None:
        self.image.seek(sector * SECTOR_BYTES)
        self.image.write(data)

    def read_sector(self, sector: int) -> bytes:
        self.image.seek(sector * SECTOR_BYTES)
        return self.image.read(SECTOR_BYTES).ljust(SECTOR_BYTES, b"\0")

    def select(self, level: int) -> None:
        self._selected = not level
        self._answer = b""

    def init(self, baudrate: int) -> None:
        self._baudrate = baudrate

    def read(self, count: int, fill: int) -> bytes:
        if not count:
            raise ValueError("buffer too short")  # as on an ESP32
        answer, self._answer = self._answer[:count], self._answer[count:]
        return (answer if self.present else b"").ljust(count, b"\xff")

    def write(self, data: bytes) -> None:
        if not (self.present and self._selected):
            return
        received = self._received = (self._received + data).lstrip(b"\xff")
        if self._writing_sector is not None:
            if len(received) >= 1 + SECTOR_BYTES + 2:
                sector, self._writing_sector, self._received = self._writing_sector, None, b""
                if received[0] == _START_TOKEN:
                    self.store(sector, received[1 : 1 + SECTOR_BYTES])
                    self._answer = b"\xe5\x00"  # accepted, then busy
        elif len(received) >= 6:
            self._received = b""
            self._answer = b"\xff" + self._carry_out(received[:6])

    def _carry_out(self, frame: bytes) -> bytes:
        command, argument = frame[0] & 0x3F, int.from_bytes(frame[1:5])
        starting = self._polls_until_ready > 0
        if not (self._in_spi_mode or command == 0) or (starting and self._baudrate > _MAX_STARTING_HZ):
            return b""
        if frame[5] != _crc7(frame[:5]) | 1:  # as the strictest cards do
            return bytes([_CRC_ERROR | _IDLE])
        if command == 0:
            self.insert()
            self._in_spi_mode = True
            return bytes([_IDLE])
        if command == 8 and self.high_capacity:
            return bytes([starting]) + (argument & 0xFFF).to_bytes(4)
        if command == 55 or (command == 16 and not starting):
            return bytes([starting])
        if command == 41:
            self._polls_until_ready -= bool(
                starting and (argument & _HIGH_CAPACITY or not self.high_capacity)
            )
            return bytes([self._polls_until_ready > 0])
        if command == 58:
            return bytes([starting]) + (1 << 31 | self.high_capacity * _HIGH_CAPACITY).to_bytes(4)
        if starting or command not in (9, 17, 24):
            return bytes([_ILLEGAL_COMMAND | starting])
        sector = argument if self.high_capacity else argument // SECTOR_BYTES
        if sector >= self.sector_count:
            return bytes([_ADDRESS_ERROR])
        if command == 24:
            self._writing_sector = sector
            return b"\0"
        return b"\0\xfe" + (self._csd() if command == 9 else self.read_sector(sector)) + b"\0\0"

    def _csd(self) -> bytes:
        if self.high_capacity:
            return (1 << 126 | (self.sector_count // 1024 - 1) << 48).to_bytes(16)
        return (9 << 80 | (self.sector_count // 512 - 1) << 62 | 7 << 47).to_bytes(16)
