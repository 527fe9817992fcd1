"""Refusing, before any work, an output that cannot or must not be written."""

import os
from collections.abc import Iterable
from pathlib import Path

from plantrc.errors import PlantrcError
from plantrc.files import holds_files, refuse_to_overwrite
from plantrc.run.manifest import MANIFEST_NAME, SAMPLES_NAME


def check_outputs(outputs: Iterable[Path | None], overwrite: bool, *sources: Path | None) -> None:
    """None stands for an option that was left out. An existing folder will do if it is empty."""
    seen = set()
    for output in filter(None, outputs):
        if output.resolve() in seen:
            raise PlantrcError(f"{output} is named for two outputs; give each its own name")
        seen.add(output.resolve())
        _refuse_unless_writable(output)
        for source in filter(None, sources):
            _refuse_to_spoil(source, output)
        if not output.is_dir():
            refuse_to_overwrite(output, overwrite)
        elif holds_files(output) and not overwrite:
            raise PlantrcError(f"{output} is not empty; choose another folder, or add --overwrite")


def _refuse_to_spoil(source: Path, output: Path) -> None:
    is_run = (source / MANIFEST_NAME).exists()
    for part in [source / SAMPLES_NAME, source / MANIFEST_NAME] if is_run else [source]:
        if output.resolve().is_relative_to(part.resolve()):
            advice = "write outside that folder" if part.is_dir() and not is_run else "choose another name"
            raise PlantrcError(f"writing {output} would change {source}, which is being read; {advice}")


def _refuse_unless_writable(output: Path) -> None:
    nearest = output if output.is_dir() else next(each for each in output.parents if each.exists())
    if not nearest.is_dir():
        raise PlantrcError(f"cannot write {output}: {nearest} is a file, not a folder")
    if not os.access(nearest, os.W_OK):
        raise PlantrcError(f"cannot write {output}: you may not write in {nearest.absolute()}")
