"""`plantrc sim`: a virtual board behind a TCP port, keeping pace with a real clock."""

import select
import socket
import time
from collections.abc import Callable
from threading import Event

from plantrc.errors import PlantrcError
from plantrc.sim.virtual_board import VirtualBoard

MAX_SPEED = 100_000

_SAVE_INTERVAL_S = 1.0
_IDLE_S = 0.01
_GONE_AFTER_S = 2.0
_REFUSE_AFTER_S = 0.5  # a host that has just left may still have requests on their way
_SAMPLES_PER_TURN = 20  # between looks at the link


class _Cable:
    """One host at a time, like a serial port.

    TCP does not show that a host has gone if a relay holds its connection open, so a silent one gives way.
    """

    def __init__(self, listener: socket.socket, board: VirtualBoard) -> None:
        self._listener = listener
        self._board = board
        self._host: socket.socket | None = None
        self._heard_s = 0.0
        self._knocked_s: float | None = None  # since when a newcomer has been waiting

    def serve(self, timeout_s: float) -> None:
        watched = [self._host, None if self._knocked_s else self._listener]
        ready = select.select(list(filter(None, watched)), [], [], timeout_s)[0]
        now_s = time.monotonic()
        if self._listener in ready:
            self._knocked_s = now_s
        if self._host and self._host in ready:
            self._heard_s = now_s
            try:
                if request := self._host.recv(4096):
                    self._host.sendall(self._board.exchange(request))
                else:
                    self.unplug()
            except BlockingIOError:
                pass  # the host has stopped reading; it will ask again
            except OSError:
                self.unplug()
        if self._knocked_s and (not self._host or now_s - self._heard_s >= _GONE_AFTER_S):
            self.unplug()
            self._host, self._heard_s, self._knocked_s = self._listener.accept()[0], now_s, None
            self._host.setblocking(False)
            self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        elif self._knocked_s and self._heard_s - self._knocked_s >= _REFUSE_AFTER_S:
            self._listener.accept()[0].close()
            self._knocked_s = None

    def unplug(self) -> None:
        if self._host:
            self._host.close()
            self._host = None


def check_speed(speed: float) -> None:
    if not 0 < speed <= MAX_SPEED:
        raise PlantrcError(f"the speed must be above 0 and at most {MAX_SPEED}")


def serve(
    board: VirtualBoard,
    *,
    speed: float = 1,
    listen: tuple[str, int] | None = None,
    on_ready: Callable[[str], None] = print,
    stop: Event | None = None,
) -> None:
    """Run `board` until `stop` is set, `speed` times as fast as real time, or as fast as the computer can.

    `listen` is the address and TCP port, by default the last one on loopback. `on_ready` gets the PORT.
    """
    check_speed(speed)
    with _listen(listen, board.saved.tcp_port) as listener:
        host, board.saved.tcp_port = listener.getsockname()
        on_ready(f"socket://{host}:{board.saved.tcp_port}")
        cable = _Cable(listener, board)
        period_ms = board.board.rig["sample_period_ms"]
        while not (stop and stop.is_set()):
            board.save_world(speed=speed, ahead_ms=min(period_ms, 1000))  # a sample may overrun the pace
            from_s, from_ms = time.monotonic(), board.bench.utc_ms
            elapsed_s = 0.0
            while elapsed_s < _SAVE_INTERVAL_S:
                elapsed_s = time.monotonic() - from_s
                behind_ms = from_ms + int(elapsed_s * speed * 1000) - board.bench.utc_ms
                board.run_for(min(behind_ms, _SAMPLES_PER_TURN * period_ms))
                cable.serve(0 if behind_ms > _SAMPLES_PER_TURN * period_ms else _IDLE_S)
        cable.unplug()


def _listen(address: tuple[str, int] | None, last_port: int) -> socket.socket:
    """By default the same port as last time, so that a recorder finds the board again after a power cut."""
    try:
        return socket.create_server(address or ("127.0.0.1", last_port))
    except OSError as error:
        if address:
            raise PlantrcError(f"cannot listen on {address[0]}:{address[1]}: {error.strerror}") from error
        return socket.create_server(("127.0.0.1", 0))
