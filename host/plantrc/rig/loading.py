"""Reading rig files."""

import time
import tomllib
from importlib.resources import files
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from plantrc.durations import format_time_of_day
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.rig.checks import find_problems
from plantrc.rig.model import RIG_VERSION, Rig

# The rig that goes with the schedules in its folder.
RIG_FILE_NAME = "rig.toml"
MAX_RIG_BYTES = 64 * 1024

_PLAIN_WORDS = {
    "extra_forbidden": "unknown key",
    "missing": "this key is needed",
    "union_tag_not_found": "a driver is needed",
}


def local_utc_offset() -> str:
    """Of this computer's standard time, as a rig writes it."""
    return ("-" if time.timezone > 0 else "+") + format_time_of_day(abs(time.timezone) * 1000)


def reference_rig_text(sample_period: str = "1s", utc_offset: str = "+00:00") -> str:
    text = files(__package__).joinpath("reference.toml").read_text(encoding="utf-8")
    return text.replace('"1s"', f'"{sample_period}"').replace('"+00:00"', f'"{utc_offset}"')


def read_rig_text(path: Path) -> str:
    if path.stat().st_size > MAX_RIG_BYTES:
        raise PlantrcError(f"{path} is larger than the {MAX_RIG_BYTES // 1024} KiB that a rig file may be")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise PlantrcError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def checked_rig_text(path: Path) -> str:
    """A valid rig as its author wrote it, which is how a board and a run keep it."""
    text = read_rig_text(path)
    parse_rig(text, str(path))
    return text


def load_rig(path: Path | str | None = None) -> Rig:
    """The rig in a file, or the reference rig."""
    if path is None:
        return parse_rig(reference_rig_text(), "the reference rig")
    return parse_rig(read_rig_text(Path(path)), str(path))


def parse_rig(text: str, source: str) -> Rig:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PlantrcError(f"{source} is not valid TOML: {error}") from error
    if isinstance(version := document.get("version"), int) and version > RIG_VERSION:
        raise PlantrcError(f"{source} has rig format {version}, which needs a newer plantrc")
    try:
        rig = Rig.model_validate(document)
        problems = find_problems(rig)
    except ValidationError as error:
        problems = [_describe(details) for details in error.errors()]
    refuse_if_any([f"{source}: {problem}" for problem in problems])
    return rig


def _describe(details: ErrorDetails) -> str:
    place = [str(key) for key in details["loc"]]
    message = _PLAIN_WORDS.get(details["type"], details["msg"].removeprefix("Value error, "))
    if place[-1] == "[key]":
        message = "a name has up to 40 lower-case letters, digits and _, and starts with a letter"
    if place[0] in ("channels", "outputs"):
        del place[2:3]  # pydantic puts the driver's name here
    return f"{'.'.join(place)}: {message[0].lower()}{message[1:]}"
