"""A run's logs, one JSON object to a line: what happened, and what the clocks showed."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from plantrc.files import sync_file, sync_name, write_text

EVENTS_NAME = "events.jsonl"
CLOCKS_NAME = "clocks.jsonl"

Event = dict[str, Any]


def iter_events(run: Path, name: str = EVENTS_NAME) -> Iterator[Event]:
    with suppress(FileNotFoundError), (run / name).open("rb") as file:
        for line in file:
            with suppress(ValueError, RecursionError):  # a line that a crash cut short
                if isinstance(event := json.loads(line), dict) and isinstance(event.get("kind"), str):
                    yield event


def read_events(run: Path) -> list[Event]:
    return list(iter_events(run))


def append_events(run: Path, events: list[Event], name: str = EVENTS_NAME) -> None:
    """All or none of them, so that a try that met a full disk can be repeated."""
    with _exclusive(run), (run / name).open("ab+", buffering=0) as file:
        unwritten = _format(events).encode()
        if size := file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                unwritten = b"\n" + unwritten  # a line that a crash cut short must not swallow the next
        try:
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            sync_file(file.fileno())
            if not size:
                sync_name(run / name)
        except OSError:
            file.truncate(size)
            raise


def remove_events(run: Path, unwanted: Callable[[Event], bool]) -> None:
    with _exclusive(run):
        if any(map(unwanted, iter_events(run))):
            write_text(run / EVENTS_NAME, _format([e for e in iter_events(run) if not unwanted(e)]))


def _format(events: list[Event]) -> str:
    return "".join(json.dumps(event) + "\n" for event in events)


def _exclusive(run: Path) -> AbstractContextManager[Any]:
    """`plantrc note` writes while a recorder does."""
    from filelock import FileLock  # slow to import, and analysis never needs it

    return FileLock(run / ".events.lock")
