"""MicroPython's prompt, through mpremote."""

import io
import struct
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from plantrc.board.ports import PORT_ERRORS, LinkError
from plantrc.errors import PlantrcError

_CHUNK_BYTES = 2048
# What mpremote lets through when an answer is cut short or garbled.
_DAMAGED_ANSWER = (struct.error, SyntaxError, ValueError)

# Another program may have left a watchdog running, and an RP2040's survives mpremote's soft reset.
_SET_UP = """
import binascii, hashlib, machine, os, sys, time
if "RP2040" in getattr(sys.implementation, "_machine", ""):
    machine.mem32[0x4005b000] = 1 << 30
def sha256(path):
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1024):
            digest.update(block)
    return binascii.hexlify(digest.digest()).decode()
def walk(folder):
    for entry in os.ilistdir(folder):
        path = folder + "/" + entry[0]
        yield from walk(path) if entry[1] & 0x4000 else (path,)
def is_on_fat():
    try:
        import vfs
        return any(path == "/" and type(files).__name__ == "VfsFat" for files, path in vfs.mount())
    except (ImportError, TypeError):  # before 1.25, MicroPython does not list what is mounted
        return False
"""


@dataclass(frozen=True)
class Interpreter:
    version: str
    mpy_version: int


class Prompt:
    """Entering it interrupts whatever the board runs. LinkError means that another try may succeed."""

    enter_timeout_s = 3.0
    answer_timeout_s = 10.0

    def __init__(self, port: str) -> None:
        self._port = port
        self._transport = self._guarded(SerialTransport, port)
        try:
            self._set_timeouts(self.enter_timeout_s)
            self._guarded(self._transport.enter_raw_repl, timeout_overall=self.enter_timeout_s)
            self._set_timeouts(self.answer_timeout_s)
            self.run(_SET_UP)
        except BaseException:
            self.close()
            raise

    def interpreter(self) -> Interpreter:
        version, mpy_version = self.evaluate(
            "(sys.implementation.version[:3], getattr(sys.implementation, '_mpy', 0))"
        )
        return Interpreter(".".join(map(str, version)), mpy_version)

    def is_on_fat(self) -> bool:
        return bool(self.evaluate("is_on_fat()"))

    def names(self) -> list[str]:
        return list(self.evaluate("os.listdir('/')"))

    def paths_under(self, folder: str) -> list[str]:
        return list(self.evaluate(f"list(walk({folder!r}))"))

    def hashes(self, paths: Iterable[str]) -> dict[str, str]:
        return dict(self.evaluate(f"{{path: sha256(path) for path in {list(paths)!r}}}"))

    def room_bytes(self) -> tuple[int, int]:
        """What is free, and the size of a block."""
        usage = self.evaluate("os.statvfs('/')")
        return usage[1] * usage[4], usage[1]

    def read(self, path: str) -> bytes:
        return bytes(self._guarded(self._transport.fs_readfile, path, _CHUNK_BYTES))

    def write(self, path: str, content: bytes) -> None:
        self._guarded(self._transport.fs_writefile, path, content, _CHUNK_BYTES)

    def make_folder(self, path: str) -> None:
        self.run(f"try:\n os.stat({path!r})\nexcept OSError:\n os.mkdir({path!r})")

    def rearrange(self, remove: Iterable[str] = (), rename: Iterable[tuple[str, str]] = ()) -> None:
        """In one command, which the board finishes even if the host is gone."""
        removing = f"for path in {list(remove)!r}: os.remove(path)"
        self.run(f"{removing}\nfor pair in {list(rename)!r}: os.rename(*pair)", timeout_s=60)

    def restart(self, into_bootloader: bool = False) -> None:
        """A hard reset: after a soft one from the raw prompt, MicroPython would not run main.py."""
        command = f"time.sleep_ms(100); machine.{'bootloader' if into_bootloader else 'reset'}()"
        self._guarded(self._transport.exec_raw_no_follow, command)

    def close(self) -> None:
        with suppress(OSError):  # a port that has vanished
            self._transport.serial.rts = False  # before DTR, or an ESP32 resets; mpremote 1.25 leaves it set
            self._transport.close()
        self._transport.serial.close()

    def evaluate(self, expression: str) -> Any:
        return self._guarded(self._transport.eval, expression)

    def run(self, code: str, timeout_s: float | None = None) -> bytes:
        output, traceback = self._guarded(self._transport.exec_raw, code, timeout_s or self.answer_timeout_s)
        if traceback:
            raise _board_error(traceback.decode(errors="replace"))
        return bytes(output)

    def _set_timeouts(self, timeout_s: float) -> None:
        """mpremote sets none, and would wait for ever on a board that hangs."""
        self._guarded(
            self._transport.serial.apply_settings, {"timeout": timeout_s, "write_timeout": timeout_s}
        )

    def _guarded(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        try:
            with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
                return call(*arguments, **options)
        except TransportExecError as error:
            raise _board_error(error.error_output) from error
        except (TransportError, *PORT_ERRORS, *_DAMAGED_ANSWER) as error:
            raise LinkError(f"no MicroPython prompt on {self._port} ({error})") from error


def _board_error(traceback: str) -> PlantrcError:
    return PlantrcError(f"MicroPython on the board said: {traceback.strip().splitlines()[-1]}")
