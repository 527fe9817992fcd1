"""Changing keys of a rig file, and nothing else in it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import tomlkit

from plantrc.errors import PlantrcError
from plantrc.files import write_text
from plantrc.rig.loading import parse_rig, read_rig_text
from plantrc.rig.model import Rig

Section = Literal["channels", "outputs"]
# By section, name and key; None removes the key.
Changes = Mapping[tuple[str, str, str], Any]

# Only these decide what a raw count means.
_WIRING = {"driver", "bus", "address", "input", "output", "pin", "range_mv", "addresses", "lamps", "pins"}


def edited(text: str, changes: Changes, source: str) -> str:
    """Refuses changes after which the rig would not be valid."""
    document: Any = tomlkit.parse(text)
    for (section, name, key), value in changes.items():
        entry = document[section][name]
        if value is None:
            entry.pop(key, None)
        elif isinstance(value, dict):
            table = tomlkit.inline_table()
            table.update(value)
            entry[key] = table
        else:
            entry[key] = value
    result = tomlkit.dumps(document)
    parse_rig(result, f"{source} with this calibration")
    return result


def edit_rig_file(path: Path, changes: Changes) -> None:
    write_text(path.resolve(), edited(read_rig_text(path), changes, str(path)))


def refuse_unless_known(section: Section, name: str, rig: Rig) -> None:
    if name not in (known := getattr(rig, section)):
        raise PlantrcError(f"the rig has no {section[:-1]} {name!r}; it has {', '.join(known)}")


def refuse_unless_same(section: Section, name: str, rig: Rig, other: Rig, where: str) -> None:
    """That `rig` has the channel or output, and that `other`, which is `where`'s, has it wired alike."""
    refuse_unless_known(section, name, rig)
    ours, theirs = getattr(rig, section)[name], getattr(other, section).get(name)
    if theirs is None or theirs.model_dump(include=_WIRING) != ours.model_dump(include=_WIRING):
        raise PlantrcError(f"{where} does not have {name} wired as the rig file does, so its counts differ")
