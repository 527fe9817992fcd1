"""The kinds of value that options and arguments take. Each has one name in the help, and one completion."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plantrc.cli import suggestions
from plantrc.durations import parse_duration_ms
from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_KNOWN_SUFFIXES = frozenset(
    [".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".json", ".parquet", ".html", ".pdf", ".png", ".svg"]
)


class Place(click.Path):
    def __init__(self, metavar: str, *, exists: bool = True, file: bool = True, folder: bool = False) -> None:
        super().__init__(exists=exists, file_okay=file, dir_okay=folder, path_type=Path)
        self._metavar = metavar
        self.name = "path"  # or a refusal would read "File 'run' is a directory"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self._metavar


class NewFile(Place):
    """Any name will do, but for one that promises another format than `suffixes` do."""

    def __init__(self, metavar: str, written_as: str, *suffixes: str) -> None:
        super().__init__(metavar, exists=False)
        self._written_as, self._suffixes = written_as, suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        super().convert(value, param, ctx)
        path = Path(value)
        if path.suffix.lower() in _KNOWN_SUFFIXES.difference(self._suffixes):
            better = path.with_suffix(self._suffixes[0])
            self.fail(f"it is written as {self._written_as}; name the file {better}", param, ctx)
        return path


class Text(click.ParamType):  # type: ignore[type-arg]
    """`parse` refuses with a PlantrcError. `suggest` is given what has been typed of the value."""

    name = "text"

    def __init__(
        self,
        metavar: str,
        parse: Callable[[str], Any] = str,
        suggest: Callable[[click.Context, str], Iterable[str]] = lambda _context, _typed: (),
    ) -> None:
        self._metavar, self._parse, self._suggest = metavar, parse, suggest

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self._metavar

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except PlantrcError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        try:
            words = dict.fromkeys(self._suggest(ctx, incomplete))
        except Exception:  # whatever it is, a message would land in the middle of the user's line
            return []
        return [CompletionItem(word) for word in words if word.startswith(incomplete)]


class Count(click.IntRange):
    name = "whole number"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "N"


class Number(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not abs(number) < float("inf"):
            self.fail(f"{value!r} is not a finite number.", param, ctx)
        return number


def _checked_duration(text: str) -> str:
    parse_duration_ms(text)
    return text


FILE = Place("FILE")
FILE_OR_FOLDER = Place("FILE", folder=True)
DATA = Place("DATA", folder=True)
MODEL = Place("MODEL")
RUN = Place("RUN", file=False, folder=True)
FOLDER = Place("DIR", file=False, folder=True)
NEW_FOLDER = Place("DIR", exists=False, file=False, folder=True)
NEW_MODEL = NewFile("MODEL", "JSON", ".json", ".txt")
NEW_PARQUET = NewFile("OUT.parquet", "Parquet", ".parquet")
NEW_TABLE = NewFile("OUT.csv", "CSV or Parquet", ".csv", ".parquet")

COLUMN = Text("COL", suggest=suggestions.columns)
DURATION = Text("DURATION", _checked_duration)
NAME = Text("NAME")
NUMBER = Number()
