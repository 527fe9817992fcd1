"""What the user says happened to a run."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

from plantrc.dataset.arrays import to_integers
from plantrc.durations import format_utc, now_utc_ms, parse_duration_ms
from plantrc.errors import PlantrcError
from plantrc.importers.zones import parse_zone
from plantrc.run.events import Event, append_events
from plantrc.run.manifest import Manifest
from plantrc.run.parts import list_parts, read_part

MAX_NOTE_CHARACTERS = 10_000
# A recorder may not have stored its newest samples yet.
_UNSTORED_MS = 60_000

Moment = str | datetime


def add_note(
    run: Path | str, text: str, *, exclude: tuple[Moment, Moment] | None = None, tz: str | None = None
) -> Event:
    """Log a note, also while the run is being recorded. Analysis leaves out the interval `exclude`.

    Each end of it is a date and time, the experiment's age (`36h`), `start` or `now`. A time with no offset
    is in the zone `tz`, or else on the rig's clock.
    """
    run = Path(run)
    manifest = Manifest.load(run)
    if not text.strip() or len(text) > MAX_NOTE_CHARACTERS:
        raise PlantrcError(f"a note needs some text, of at most {MAX_NOTE_CHARACTERS:,} characters")
    zone = parse_zone(tz) if tz else timezone(timedelta(seconds=manifest.utc_offset_s))
    started_ms = _utc_ms(datetime.fromisoformat(manifest.started_utc), UTC)
    now_ms = (_latest_sample_ms(run) or started_ms) if manifest.simulated else now_utc_ms()
    note: Event = {"kind": "note", "time": format_utc(now_ms), "text": text}
    if exclude:
        from_ms, to_ms = (_parse_moment(each, zone, started_ms, now_ms) for each in exclude)
        interval = f"{format_utc(from_ms)} to {format_utc(to_ms)}"
        if to_ms < from_ms:
            raise PlantrcError(f"the interval {interval} ends before it begins")
        planned_ms = _utc_ms(datetime.fromisoformat(manifest.schedule_ends_utc or manifest.started_utc), UTC)
        if to_ms < started_ms or from_ms > max(planned_ms, _latest_sample_ms(run) + _UNSTORED_MS):
            raise PlantrcError(
                f"the interval {interval} lies outside this run, which began at {manifest.started_utc}"
            )
        note["exclude"] = [format_utc(from_ms), format_utc(to_ms)]
    append_events(run, [note])
    return note


def _parse_moment(moment: Moment, zone: tzinfo, started_ms: int, now_ms: int) -> int:
    if isinstance(moment, datetime):
        return _utc_ms(moment, zone)
    spelling = moment.strip().lower()
    if spelling == "now":
        return now_ms
    if re.fullmatch("start|0 ?[dhms]?", spelling):
        return started_ms
    try:
        if re.match(r"\d{4}-?\d\d-?\d\d", spelling):
            utc_ms = _utc_ms(datetime.fromisoformat(spelling.upper()), zone)
        else:
            utc_ms = started_ms + parse_duration_ms(spelling)
        format_utc(utc_ms)
    except (ValueError, OverflowError, PlantrcError) as error:
        raise PlantrcError(
            f"{moment[:60]!r} is not a moment; write 2026-03-02T14:30, an age of the experiment like 36h, "
            "start or now"
        ) from error
    return utc_ms


def _utc_ms(moment: datetime, zone: tzinfo) -> int:
    return round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp() * 1000)


def _latest_sample_ms(run: Path) -> int:
    for path in reversed(list_parts(run)):
        if latest_ms := int(to_integers(read_part(path, ["time"])["time"]).max(initial=0)):
            return latest_ms
    return 0
