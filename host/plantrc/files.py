"""Writing files so that no crash, mistake or second writer leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from plantrc.errors import PlantrcError

if TYPE_CHECKING:
    from filelock import BaseFileLock


def refuse_to_overwrite(path: Path, overwrite: bool = False) -> None:
    if path.exists() and not overwrite:
        raise PlantrcError(f"{path} already exists; choose another name, or add --overwrite")


def holds_files(folder: Path) -> bool:
    """Hidden ones don't count: they are locks, scratch files and the like."""
    return any(folder.glob("[!.]*"))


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


def lock_folder(folder: Path, if_taken: str) -> "BaseFileLock":
    """Held until it is released or the process dies, however it dies."""
    from filelock import FileLock, Timeout  # slow to import, and analysis never needs it

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise PlantrcError(if_taken) from error
    return lock
