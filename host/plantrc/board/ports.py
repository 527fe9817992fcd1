"""From what the user gives as PORT to a stream of bytes."""

import errno
import io
import select
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import serial
from serial.tools.list_ports import comports

from plantrc.errors import PlantrcError

if sys.platform == "win32":
    PORT_ERRORS = (OSError,)
else:
    import termios

    # pyserial lets the second through if a device vanishes while it is being set up.
    PORT_ERRORS = (OSError, termios.error)

SIM_PORT = "sim"
SIM_FOLDER = ".plantrc-sim"

# A Pico with MicroPython; an ESP32's own USB as a debug port, and with MicroPython.
_BOARD_USB_IDS = {(0x2E8A, 0x0005), (0x303A, 0x1001), (0x303A, 0x4001)}
_CP210X = (0x10C4, 0xEA60)
# The serial bridges on ESP32 boards: CP210x, CH340, CH343 and CH9102. Other instruments have them too.
_BRIDGE_USB_IDS = {_CP210X, (0x1A86, 0x7523), (0x1A86, 0x55D3), (0x1A86, 0x55D4)}
_READ_BYTES = 1 << 16
_BAUD = 115_200
_WRITE_TIMEOUT_S = 2.0
_READ_WAIT_S = 0.05
_POLL_INTERVAL_MS = 250


class LinkError(PlantrcError):
    """The board can't be reached just now."""


class Transport(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self) -> bytes:
        """Whatever has arrived, waiting no more than a moment for it."""

    def wait_for_board(self, board_time_ms: int) -> None:
        """Let some of the board's time pass, but no more than this."""

    def close(self) -> None: ...


class UsbPort(NamedTuple):
    device: str
    usb_id: tuple[int, int]
    serial_number: str  # in lower case, since Windows gives capitals; "" if it has none
    socket: str  # where it is plugged in, which outlasts a change of name


def usb_ports() -> list[UsbPort]:
    return [
        UsbPort(
            port.device,
            (port.vid, port.pid),
            (port.serial_number or "").lower(),
            port.location or port.device,
        )
        for port in comports()
        if port.vid is not None and port.pid is not None
    ]


def listed_name(port: str) -> str:
    """Of the names that open one device, that which `usb_ports` gives."""
    if "://" in port:
        return port
    if sys.platform == "win32":
        return port.removeprefix("\\\\.\\").upper()
    return str(Path(port).resolve()).replace("/dev/tty.", "/dev/cu.")  # macOS has both


def usb_port(port: str, attached: list[UsbPort]) -> UsbPort | None:
    return next((each for each in attached if each.device == listed_name(port)), None)


class SerialTransport:
    """A Pico needs DTR set. An ESP32 board resets while RTS is set and DTR is clear."""

    def __init__(self, port: str) -> None:
        try:
            self._serial = serial.serial_for_url(
                port, _BAUD, timeout=0, write_timeout=_WRITE_TIMEOUT_S, exclusive=True, do_not_open=True
            )
            # Left to itself, Windows's driver for the CP210x sets RTS first.
            usb = usb_port(port, usb_ports()) if sys.platform == "win32" else None
            set_in_turn = usb is not None and usb.usb_id == _CP210X
            self._serial.dtr = self._serial.rts = not set_in_turn
            self._serial.open()
            if set_in_turn:
                self._serial.dtr = True
                self._serial.rts = True
            if enlarge := getattr(self._serial, "set_buffer_size", None):
                enlarge(_READ_BYTES)  # Windows gives less than a frame
        except (*PORT_ERRORS, ValueError) as error:
            raise LinkError(f"cannot open {port}: {_why_not_opened(error)}") from error

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def read(self) -> bytes:
        with suppress(io.UnsupportedOperation):  # a port on Windows, where the caller naps instead
            select.select([self._serial], [], [], _READ_WAIT_S)
        return self._serial.read(_READ_BYTES)

    def wait_for_board(self, board_time_ms: int) -> None:
        time.sleep(min(board_time_ms, _POLL_INTERVAL_MS) / 1000)

    def close(self) -> None:
        with suppress(OSError):  # it has vanished, or has no such lines
            self._serial.rts = False
        self._serial.close()


def _why_not_opened(error: Exception) -> str:
    # On Windows, pyserial gives the cause only as text. There, access is denied to a port that is in use.
    number, text = getattr(error, "errno", None), str(error)
    if number in (errno.EAGAIN, errno.EBUSY) or "PermissionError(" in text:
        return "another program, such as a serial monitor or plantrc record, is using it"
    if number == errno.ENOENT or "FileNotFoundError(" in text:
        return "there is no such port"
    if number == errno.EACCES:
        return "permission denied; join the group that owns it, usually dialout, and log in again"
    cause = error.__context__ or error
    if isinstance(cause, OSError):
        return cause.strerror or str(cause)
    return "it is no serial port, nor a URL like socket://127.0.0.1:7070"


def find_port(board_id: str | None = None) -> str:
    """The one attached board. Of several, the one whose serial number is `board_id`, as a Pico's is."""
    ports = usb_ports()
    boards = [port for port in ports if port.usb_id in _BOARD_USB_IDS]
    named = [port for port in boards if port.serial_number == board_id]
    bridges = [port for port in ports if port.usb_id in _BRIDGE_USB_IDS]
    found = [port.device for port in named or boards or bridges]
    if not found:
        raise LinkError(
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
