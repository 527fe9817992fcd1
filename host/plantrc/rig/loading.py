"""Reading rig files."""

import time
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from plantrc.durations import format_time_of_day
from plantrc.errors import PlantrcError, refuse_if_any
from plantrc.rig.checks import find_problems
from plantrc.rig.defaults import with_defaults
from plantrc.rig.mistakes import schema_problems, with_lines
from plantrc.rig.model import RIG_VERSION, Rig
from plantrc.rig.protection import PLANT_PRESETS

# The rig that goes with the schedules in its folder.
RIG_FILE_NAME = "rig.toml"
MAX_RIG_BYTES = 64 * 1024

READY_RIGS = ("pico", "esp32")
_KEYS_WITH_FIXED_WORDS = {"board", "preset", "driver", "role", "controls", "input", "clears"}


def local_utc_offset() -> str:
    """Of this computer's standard time, as a rig writes it."""
    return ("-" if time.timezone > 0 else "+") + format_time_of_day(abs(time.timezone) * 1000)


def reference_rig_text(
    sample_period: str = "1s", utc_offset: str = "+00:00", *, board: str = "pico", plant: str = "strawberry"
) -> str:
    """The reference rig, wired for one of `READY_RIGS`, with one of `PLANT_PRESETS`."""
    for kind, choice, choices in (("rig for", board, READY_RIGS), ("preset for", plant, PLANT_PRESETS)):
        if choice not in choices:
            raise PlantrcError(f"there is no ready {kind} {choice!r}; choose {' or '.join(choices)}")
    folder = files(__package__)
    pins = folder.joinpath(f"{board}_pins.toml").read_text(encoding="utf-8")
    text = folder.joinpath("reference.toml").read_text(encoding="utf-8").replace("# <pins>\n", pins)
    for key, usual, value in (
        ("sample_period", "1s", sample_period),
        ("utc_offset", "+00:00", utc_offset),
        ("board", "pico", board),
        ("preset", "strawberry", plant),
    ):
        text = text.replace(f'{key} = "{usual}"', f'{key} = "{value}"')
    return text


def rig_beside(schedule: Path) -> Path | None:
    nearby = schedule.with_name(RIG_FILE_NAME)
    return nearby if nearby.is_file() else None


def read_rig_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_RIG_BYTES:
            raise PlantrcError(f"{path} is larger than the {MAX_RIG_BYTES // 1024} KiB that a rig may be")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PlantrcError(f"cannot read {path}: {error.strerror}") from error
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
        document = _with_words_in_lower_case(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise PlantrcError(f"{source} is not valid TOML: {error}") from error
    if isinstance(version := document.get("version"), int) and version > RIG_VERSION:
        raise PlantrcError(f"{source} has rig format {version}, which needs a newer plantrc")
    try:
        rig = with_defaults(Rig.model_validate(document))
        problems = find_problems(rig)
    except ValidationError as error:
        problems = schema_problems(document, error)
    refuse_if_any(problems and with_lines(problems, text, source))
    return rig


def _with_words_in_lower_case(value: Any, key: str = "") -> Any:
    """Chips are sold as ADS1115 and SHT4x, and that is how people type them."""
    if isinstance(value, dict):
        return {name: _with_words_in_lower_case(inner, name) for name, inner in value.items()}
    return value.lower() if isinstance(value, str) and key in _KEYS_WITH_FIXED_WORDS else value
