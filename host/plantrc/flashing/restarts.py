"""Keeping hold of a board while it restarts, when its port is gone or silent."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from plantrc.board.ports import LinkError, usb_port, usb_ports

T = TypeVar("T")

PATIENCE_S = 45.0
_RETRY_PAUSE_S = 0.2


def follow(port: str) -> Callable[[], str]:
    """A board may come back from a restart under another name, but keeps its USB serial number."""
    own = usb_port(port, usb_ports())
    number = own and own.serial_number

    def find() -> str:
        same = [each.device for each in usb_ports() if number and each.serial_number == number]
        return same[0] if len(same) == 1 else port

    return find


def keep_trying(attempt: Callable[[], T], patience_s: float = PATIENCE_S) -> T:
    """For as long as it ends in a LinkError."""
    deadline_s = time.monotonic() + patience_s
    while time.monotonic() < deadline_s:
        with suppress(LinkError):
            return attempt()
        time.sleep(_RETRY_PAUSE_S)
    return attempt()
