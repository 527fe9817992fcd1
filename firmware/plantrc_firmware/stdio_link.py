"""The serial link of a real board, which is MicroPython's own stdin and stdout."""

import select
import sys

# Bounds the time that one call can take away from sampling.
_BYTES_PER_CALL = 64
_WRITE_RETRY_MS = 2


class StdioLink:
    """Moves a byte at a time: a poll promises only one, and a longer read or write can block for seconds."""

    def __init__(self) -> None:
        # The text streams would rewrite line ends.
        self._input = sys.stdin.buffer
        self._output = sys.stdout.buffer
        self._readable = select.poll()
        self._readable.register(self._input, select.POLLIN)
        self._writable = select.poll()
        self._writable.register(self._output, select.POLLOUT)

    def read(self) -> bytes:
        data = b""
        while len(data) < _BYTES_PER_CALL and self._readable.poll(0):
            byte = self._input.read(1)
            if not byte:
                break
            data += byte
        return data

    def write(self, data: memoryview) -> int:
        sent = 0
        while sent < min(len(data), _BYTES_PER_CALL) and self._writable.poll(0):
            if not self._output.write(data[sent : sent + 1]):
                break
            sent += 1
        return sent

    def wait(self, timeout_ms: int, replying: bool) -> None:
        """Sleep until a byte arrives, or only briefly while a reply is held up."""
        self._readable.poll(min(timeout_ms, _WRITE_RETRY_MS) if replying else timeout_ms)
