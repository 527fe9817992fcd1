"""Register-level models of the reference rig's chips, for the real drivers to talk to."""

import errno
import struct
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

import crcmod

NowMs = Callable[[], int]


def _no_answer() -> OSError:
    return OSError(errno.EIO, "no acknowledgement on the I2C bus")


class Chip:
    """Sees the bytes of each I2C transfer. A register access starts by writing the register's number."""

    def write(self, data: bytes) -> None:
        raise _no_answer()

    def read(self, count: int) -> bytes:
        raise _no_answer()


class I2cBus:
    """Stands in for `machine.I2C`."""

    _ABSENT = Chip()

    def __init__(self, chips: dict[int, Chip]) -> None:
        self.chips = chips

    def writeto(self, address: int, data: bytes) -> None:
        self.chips.get(address, self._ABSENT).write(data)

    def readfrom(self, address: int, count: int) -> bytes:
        return self.chips.get(address, self._ABSENT).read(count)

    def writeto_mem(self, address: int, register: int, data: bytes) -> None:
        self.chips.get(address, self._ABSENT).write(register.to_bytes() + data)

    def readfrom_mem(self, address: int, register: int, count: int) -> bytes:
        chip = self.chips.get(address, self._ABSENT)
        chip.write(register.to_bytes())
        return chip.read(count)


class Ads1115(Chip):
    _RANGES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256)
    _RATES_HZ = (8, 16, 32, 64, 128, 250, 475, 860)
    _IDLE = 0x8000

    def __init__(self, now_ms: NowMs, input_volts: Mapping[int, Callable[[], float]]) -> None:
        self._now_ms = now_ms
        self._input_volts = input_volts
        self._register = 0
        self._config = 0x8583
        self._result = 0
        self._ready_ms = 0.0

    def write(self, data: bytes) -> None:
        self._register = data[0]
        if len(data) == 3 and data[0] == 1:
            config = data[1] << 8 | data[2]
            self._config = config & ~self._IDLE
            # The slowest oscillator that the chip may have.
            self._ready_ms = self._now_ms() + 1100 / self._RATES_HZ[config >> 5 & 7] if config >> 15 else 0

    def read(self, count: int) -> bytes:
        if not self._config & self._IDLE and self._now_ms() >= self._ready_ms:
            self._config |= self._IDLE
            if self._ready_ms:
                source = self._input_volts.get((self._config >> 12 & 7) - 4)
                code = round((source() if source else 0.0) * 32768 / self._RANGES_V[self._config >> 9 & 7])
                self._result = min(max(code, -32768), 32767) & 0xFFFF
        return (self._config if self._register else self._result).to_bytes(2)


class Sht4x(Chip):
    _MEASURING_MS = {0xFD: 9, 0xF6: 5, 0xE0: 2}  # noqa: RUF012
    _crc8 = staticmethod(crcmod.mkCrcFun(0x131, initCrc=0xFF, rev=False))

    def __init__(
        self, now_ms: NowMs, temperature_c: Callable[[], float], humidity_pct: Callable[[], float]
    ) -> None:
        self._now_ms = now_ms
        self._temperature_c = temperature_c
        self._humidity_pct = humidity_pct
        self._ready_ms: int | None = None

    def write(self, data: bytes) -> None:
        if data[0] not in self._MEASURING_MS:
            raise _no_answer()
        self._ready_ms = self._now_ms() + self._MEASURING_MS[data[0]]

    def read(self, count: int) -> bytes:
        if self._ready_ms is None or self._now_ms() < self._ready_ms:
            raise _no_answer()
        self._ready_ms = None
        answer = b""
        for share in ((self._temperature_c() + 45) / 175, (self._humidity_pct() + 6) / 125):
            word = min(max(round(share * 65535), 0), 65535).to_bytes(2)
            answer += word + self._crc8(word).to_bytes()
        return answer[:count]


class Gp8403(Chip):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.volts = [0.0, 0.0]
        self._on_change = on_change
        self._full_scale_v = 5.0

    def write(self, data: bytes) -> None:
        if data[0] == 0x01:
            self._full_scale_v = 10.0 if data[1] == 0x11 else 5.0
        elif data[0] in (0x02, 0x04):
            self.volts[data[0] // 4] = self._full_scale_v * (struct.unpack("<H", data[1:])[0] >> 4) / 4095
            self._on_change()


class Pcf8574(Chip):
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.pins = 0xFF
        self._on_change = on_change

    def write(self, data: bytes) -> None:
        self.pins = data[-1]
        self._on_change()


class Ds3231(Chip):
    _STATUS = 0x0F

    def __init__(self, now_ms: NowMs) -> None:
        self.status = 0x08
        self._now_ms = now_ms
        self._ahead_ms = 0
        self._register = 0

    def write(self, data: bytes) -> None:
        self._register = data[0]
        if data[0] == 0 and len(data) == 8:
            second, minute, hour, _, day, month, year = (int(f"{bcd:x}") for bcd in data[1:])
            utc_s = datetime(2000 + year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
            self._ahead_ms = int(utc_s) * 1000 - self._now_ms()
        elif data[0] == self._STATUS and len(data) == 2:
            self.status = data[1]

    def read(self, count: int) -> bytes:
        now = datetime.fromtimestamp((self._now_ms() + self._ahead_ms) // 1000, UTC)
        registers = bytes.fromhex(now.strftime(f"%S%M%H0{now.isoweekday()}%d%m%y")).ljust(self._STATUS, b"\0")
        return (registers + self.status.to_bytes())[self._register :][:count]
