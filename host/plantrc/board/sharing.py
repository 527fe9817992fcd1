"""A port takes one program at a time, so a recorder passes on the requests of `status` and `stop`.

They reach it on a loopback TCP port, as Python on Windows has no Unix sockets. Its number, and two random
keys by which guest and recorder know each other, are in a file that only the user can read.
"""

import os
import secrets
import select
import socket
import struct
import sys
import time
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path

from plantrc.board.connection import Connection
from plantrc.board.ports import Transport, listed_name, sim_folder
from plantrc.dataset.cache_folder import cache_folder
from plantrc_protocol import messages
from plantrc_protocol.frames import Decoder, Frame

_PASSED_ON = (
    messages.DESCRIBE,
    messages.STATUS,
    messages.READ_FILE,
    messages.READ_CLOCK,
    messages.READ_SENSORS,
    messages.SET_TIME,
    messages.STOP,
    messages.CLEAR_TRIPS,
)
_REFUSAL = messages.Refusal("recording", "plantrc record is using it; end that with Ctrl-C first")
_LOOPBACK = "127.0.0.1"
_KEY_BYTES = 16
_INVITATION = struct.Struct(f"<H{_KEY_BYTES}s{_KEY_BYTES}s")  # TCP port, the guest's key, the recorder's
# A guest holds the recording up for no longer than this at a time.
_TURN_S = 1.0
_ADMISSION_S = 10.0  # a recorder that is storing, or waiting for an answer, comes to the door late
_READ_BYTES = 1 << 16


class SharedPort:
    """The recorder's side. If it cannot be set up, the recording matters more, and goes on."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._guest_key, self._own_key = secrets.token_bytes(_KEY_BYTES), secrets.token_bytes(_KEY_BYTES)
        self._opened = ExitStack()
        self._listener: socket.socket | None = None
        self._caller: socket.socket | None = None
        self._is_guest = False  # the caller has shown the key
        self._decoder = Decoder()

    def open(self) -> None:
        with suppress(OSError):
            path = _invitation_path(self._connection.port)
            self._listener = self._opened.enter_context(socket.create_server((_LOOPBACK, 0)))
            self._listener.setblocking(False)
            self._opened.callback(path.unlink)
            path.write_bytes(
                _INVITATION.pack(self._listener.getsockname()[1], self._guest_key, self._own_key)
            )

    def serve(self) -> None:
        """Nothing waits for a caller that has not shown the key, and the next one takes its place."""
        try:
            self._admit()  # first, or of two guests at once the second could displace the first
            if self._listener and not self._is_guest and _is_readable(self._listener):
                self._dismiss()
                self._caller = self._listener.accept()[0]
                self._caller.settimeout(_TURN_S)
                self._admit()
            until_s = time.monotonic() + _TURN_S
            while self._caller and self._is_guest and (left_s := until_s - time.monotonic()) > 0:
                if _is_readable(self._caller, left_s):
                    self._answer(self._caller)
        except OSError:
            self._dismiss()

    def close(self) -> None:
        self._dismiss()
        self._listener = None
        with suppress(OSError):
            self._opened.close()

    def _admit(self) -> None:
        caller = self._caller
        if not caller or self._is_guest or not _is_readable(caller):
            return
        if secrets.compare_digest(caller.recv(_KEY_BYTES), self._guest_key):
            caller.sendall(self._own_key)
            self._is_guest, self._decoder = True, Decoder()
        else:
            self._dismiss()

    def _answer(self, guest: socket.socket) -> None:
        if not (received := guest.recv(_READ_BYTES)):
            self._dismiss()
        for request in self._decoder.feed(received):
            if isinstance(request, Frame):
                answer = Frame(messages.REFUSED, 0, _REFUSAL.encode())
                if request.kind in _PASSED_ON:
                    answer = self._connection.exchange(request.kind, request.payload)
                answer.sequence = request.sequence
                guest.sendall(answer.encode())

    def _dismiss(self) -> None:
        if self._caller:
            self._caller.close()
        self._caller, self._is_guest = None, False


def visit_recorder(port: str) -> Transport | None:
    """None if no recorder holds the port. One that was killed leaves an invitation that nobody answers."""
    with suppress(OSError, struct.error), ExitStack() as unless_admitted:
        tcp_port, own_key, recorder_key = _INVITATION.unpack(_invitation_path(port).read_bytes())
        link = socket.create_connection((_LOOPBACK, tcp_port), _ADMISSION_S)
        unless_admitted.enter_context(link)
        link.sendall(own_key)
        if secrets.compare_digest(link.recv(_KEY_BYTES), recorder_key):
            unless_admitted.pop_all()
            return _GuestTransport(link)
    return None


class _GuestTransport:
    def __init__(self, link: socket.socket) -> None:
        self._link = link

    def write(self, data: bytes) -> None:
        self._link.sendall(data)

    def read(self) -> bytes:
        return self._link.recv(_READ_BYTES) if _is_readable(self._link) else b""

    def wait_for_board(self, board_time_ms: int) -> None:
        time.sleep(min(board_time_ms / 1000, _TURN_S))

    def close(self) -> None:
        self._link.close()


def _is_readable(link: socket.socket, within_s: float = 0) -> bool:
    return bool(select.select([link], [], [], within_s)[0])


def _invitation_path(port: str) -> Path:
    """Not in the temporary folder, which systems clear of files that are a few days old."""
    folder = cache_folder() / "recorders"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform != "win32" and ((found := folder.lstat()).st_uid != os.getuid() or found.st_mode & 0o077):
        raise PermissionError(f"{folder} is open to other users")
    name = flash.resolve() if (flash := sim_folder(port)) else listed_name(port)
    return folder / sha256(os.fsencode(name)).hexdigest()[:16]
