"""Durations as users write them: `250ms`, `90s`, `15m`, `1d 6h`."""

import re
from decimal import Decimal

from plantrc.errors import PlantrcError

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

_UNITS_MS = {"d": DAY_MS, "h": HOUR_MS, "m": MINUTE_MS, "s": SECOND_MS, "ms": 1}
_TERM = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(ms|min|[dhms]) ?")


def parse_duration_ms(text: str) -> int:
    """A positive duration in whole milliseconds. A bare number is refused: its unit would be a guess."""
    spelling = text.strip().lower()
    if not spelling or _TERM.sub("", spelling):
        raise PlantrcError(f"{text!r} is not a duration; write it with a unit, like 90s, 15m, 6h or 8d")
    total_ms = sum(Decimal(n) * _UNITS_MS[unit.replace("min", "m")] for n, unit in _TERM.findall(spelling))
    if total_ms <= 0 or total_ms % 1:
        raise PlantrcError(f"{text!r} must be a whole number of milliseconds, above zero")
    return int(total_ms)


def format_duration(duration_ms: int, max_terms: int = len(_UNITS_MS)) -> str:
    """The inverse of `parse_duration_ms`; `max_terms` keeps only the largest units."""
    terms = []
    for unit, unit_ms in _UNITS_MS.items():
        count, duration_ms = divmod(duration_ms, unit_ms)
        if count:
            terms.append(f"{count}{unit}")
    return " ".join(terms[:max_terms]) or "0s"
