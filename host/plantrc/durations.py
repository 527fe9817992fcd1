"""Durations and times as users write and read them: `90s`, `1d 6h`, `06:00`."""

import re
import time
from datetime import datetime, timedelta
from decimal import Decimal

from plantrc.errors import PlantrcError

SECOND_MS = 1000
MINUTE_MS = 60 * SECOND_MS
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS

_UNITS_MS = {"d": DAY_MS, "h": HOUR_MS, "m": MINUTE_MS, "s": SECOND_MS, "ms": 1}
_TERM = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(ms|min|[dhms]) ?")
_TIME_OF_DAY = re.compile(
    r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9])(?:[.,]([0-9]{1,3}))?)?\s?(?:([ap])\.?m\.?)?"
)


def parse_duration_ms(text: str) -> int:
    """A positive duration in whole milliseconds. A bare number is refused: its unit would be a guess."""
    spelling = str(text).strip().lower()
    if not spelling or _TERM.sub("", spelling):
        raise PlantrcError(f"{text!r} is not a duration; write it with a unit, like 90s, 15m, 6h or 8d")
    total_ms = sum(Decimal(n) * _UNITS_MS[unit.replace("min", "m")] for n, unit in _TERM.findall(spelling))
    if total_ms <= 0 or total_ms % 1:
        raise PlantrcError(f"{text!r} must be a whole number of milliseconds, above zero")
    return int(total_ms)


def format_duration(duration_ms: int, max_terms: int = len(_UNITS_MS)) -> str:
    """The inverse of `parse_duration_ms`; `max_terms` keeps that many units, from the largest in use."""
    terms: list[tuple[int, str]] = []
    for unit, unit_ms in _UNITS_MS.items():
        count, duration_ms = divmod(duration_ms, unit_ms)
        if count or terms:
            terms.append((count, unit))
    return " ".join(f"{count}{unit}" for count, unit in terms[:max_terms] if count) or "0s"


def parse_time_of_day_ms(text: str) -> int:
    """`06:00`, `6:00:30.5`, `6:00 PM` or `24:00`, as milliseconds since midnight."""
    if match := _TIME_OF_DAY.fullmatch(text.strip().lower()):
        hour, minute, second, fraction, half_day = match.groups("")
        hours = int(hour) % 12 + 12 * (half_day == "p") if half_day else int(hour)
        seconds = hours * 3600 + int(minute) * 60 + int(second or 0)
        total_ms = seconds * SECOND_MS + int(fraction.ljust(3, "0"))
        if total_ms <= DAY_MS and (not half_day or 1 <= int(hour) <= 12):
            return total_ms
    raise PlantrcError(f"{text!r} is not a time of day; write it like 06:00 or 21:30:15")


def format_time_of_day(time_ms: int) -> str:
    minutes, rest_ms = divmod(time_ms % DAY_MS, MINUTE_MS)
    seconds = f":{rest_ms / SECOND_MS:06.3f}".removesuffix(".000") if rest_ms else ""
    return f"{minutes // 60:02d}:{minutes % 60:02d}{seconds}"


def now_utc_ms() -> int:
    return time.time_ns() // 1_000_000


def format_utc(utc_ms: int) -> str:
    moment = datetime(1970, 1, 1) + timedelta(milliseconds=utc_ms)
    return moment.isoformat(timespec="milliseconds").removesuffix(".000") + "Z"
