"""What a command has to say, as text or as JSON."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import click

from plantrc.errors import PlantrcError
from plantrc.notices import print_notices


def say(text: str) -> None:
    """Talk to the user during the work: on stderr, which `--json` leaves free."""
    click.echo(text, err=True)


def notify(notice: str) -> None:
    """Print a notice now, and keep it for the JSON document."""
    _notified().append(notice)
    print_notices([notice])


def _notified() -> list[str]:
    notices: list[str] = click.get_current_context().meta.setdefault("plantrc.notices", [])
    return notices


def command_line(*words: str | Path, port: str | None = None) -> str:
    """A command that can be pasted, for the board that this one was given."""
    from subprocess import list2cmdline  # its double quotes suit every shell

    return list2cmdline(["plantrc", *words, *(["--port", port] if port else [])])


@dataclass(frozen=True)
class Outcome:
    """`result` is a dict, a dataclass or anything with `to_json`.

    `text` is the result for people, or a function that prints it with its notices; `notices` are any
    others. `written` says what each path holds, and passes over None. A `failure` comes after all of that.
    """

    result: Any
    text: str | Callable[[], None] = ""
    notices: Sequence[str] = ()
    written: Mapping[Path | None, str] | Mapping[Path, str] = field(default_factory=dict)
    next_step: str | None = None
    failure: str | None = None

    def report(self, as_json: bool) -> None:
        if as_json:
            self._print_json()
        else:
            self._print_text()
        if self.failure:
            raise PlantrcError(self.failure)

    def _print_text(self) -> None:
        if callable(self.text):
            self.text()
        elif self.text:
            click.echo(self.text)
        print_notices(self.notices)
        for path, content in self.written.items():
            if path:
                click.echo(f"Wrote {path}: {content}")
        if self.next_step:
            click.echo(f"Next: {self.next_step}")

    def _print_json(self) -> None:
        document = self.result.to_json() if hasattr(self.result, "to_json") else self.result
        document = document if isinstance(document, dict) else asdict(document)
        notices = list(dict.fromkeys([*_notified(), *document.get("notices", ()), *self.notices]))
        print_notices(notice for notice in notices if notice not in _notified())
        document = document | {"written": list(filter(None, self.written)), "notices": notices}
        # JSON has no NaN or infinity, so they are read back as null.
        strict = json.loads(json.dumps(document, default=os.fspath), parse_constant=lambda _: None)
        click.echo(json.dumps(strict, indent=2))
