"""Writing files so that a crash or a mistake never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from plantrc.errors import PlantrcError


def refuse_to_overwrite(path: Path, overwrite: bool = False) -> None:
    if path.exists() and not overwrite:
        raise PlantrcError(f"{path} already exists; choose another name, or add --overwrite")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a scratch path to fill. It replaces `path`, durably, only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Parquet readers pass over names that start with a dot.
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    if os.name == "posix":
        # A rename survives a power cut only once its folder is synced.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
