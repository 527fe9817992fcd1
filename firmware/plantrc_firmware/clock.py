"""Time on the board, in whole milliseconds: its floats are exact for under five hours."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TICKS_MASK = (1 << 30) - 1


def small(number: int) -> int:
    """MicroPython leaves a difference of two long integers long, and every sum with it then takes heap."""
    return int(str(number))


class Uptime:
    """Milliseconds since boot, from a tick counter that wraps every 12.4 days and is read more often."""

    def __init__(self, ticks_ms: "Callable[[], int]", sleep_ms: "Callable[[int], None]") -> None:
        self.sleep_ms = sleep_ms
        self.ticks_ms = ticks_ms
        self._last_ticks = ticks_ms()
        self._now_ms = 0

    def now_ms(self) -> int:
        ticks = self.ticks_ms()
        self._now_ms += (ticks - self._last_ticks) & TICKS_MASK
        self._last_ticks = ticks
        return self._now_ms
