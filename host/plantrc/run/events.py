"""`events.jsonl`: what happened to a run, one JSON object to a line."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

EVENTS_NAME = "events.jsonl"

Event = dict[str, Any]


def read_events(run: Path) -> list[Event]:
    path = run / EVENTS_NAME
    events = []
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError):  # a line that a crash cut short
            if isinstance(event := json.loads(line), dict) and "kind" in event:
                events.append(event)
    return events


def append_events(run: Path, events: list[Event]) -> None:
    with (run / EVENTS_NAME).open("ab+") as file:
        if file.tell():
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")  # so that a line that a crash cut short does not swallow the next
        file.write("".join(json.dumps(event) + "\n" for event in events).encode())
        file.flush()
        os.fsync(file.fileno())
