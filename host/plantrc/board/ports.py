"""From what the user gives as PORT to a stream of bytes."""

import errno
import time
from pathlib import Path
from typing import Protocol

import serial
from serial.tools.list_ports import comports

from plantrc.errors import PlantrcError

SIM_PORT = "sim"
SIM_FOLDER = ".plantrc-sim"

_PICO_USB_ID = (0x2E8A, 0x0005)
_BAUD = 115_200
_WRITE_TIMEOUT_S = 2.0
_POLL_INTERVAL_MS = 250


class LinkError(PlantrcError):
    """The board can't be reached just now."""


class Transport(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """Whatever has arrived, without waiting."""

    def wait_for_board(self, board_time_ms: int) -> None:
        """Let some of the board's time pass, but no more than this."""

    def close(self) -> None: ...


class SerialTransport:
    def __init__(self, port: str) -> None:
        try:
            self._serial = serial.serial_for_url(
                port, baudrate=_BAUD, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise LinkError(f"cannot open {port}: {_why_not_opened(error)}") from error

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def read(self) -> bytes:
        return self._serial.read(1 << 16)

    def wait_for_board(self, board_time_ms: int) -> None:
        time.sleep(min(board_time_ms, _POLL_INTERVAL_MS) / 1000)

    def close(self) -> None:
        self._serial.close()


def _why_not_opened(error: Exception) -> str:
    if getattr(error, "errno", None) in (errno.EAGAIN, errno.EBUSY):
        return "another program, such as plantrc record, is using it"
    cause = error.__context__ or error
    return (
        str(cause)
        if isinstance(cause, OSError)
        else "it is no serial port, nor a URL like socket://127.0.0.1:7070"
    )


def find_port() -> str:
    found = [port.device for port in comports() if (port.vid, port.pid) == _PICO_USB_ID]
    if not found:
        raise PlantrcError(
            "no board is attached; plug one in, name it with --port, or use a virtual one: --port sim"
        )
    if len(found) > 1:
        raise PlantrcError(f"several boards are attached; choose one with --port: {', '.join(found)}")
    return found[0]


def sim_folder(port: str | None) -> Path | None:
    """The folder that `sim` or `sim:FOLDER` stands for; None for any other port."""
    scheme, _, folder = (port or "").partition(":")
    return Path(folder or SIM_FOLDER) if scheme == SIM_PORT else None


def open_transport(port: str) -> Transport:
    if folder := sim_folder(port):
        from plantrc.sim.in_process import InProcessTransport

        return InProcessTransport(folder)
    return SerialTransport(port)
