"""Writing files so that no crash, mistake or second writer leaves half of one."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from plantrc.errors import PlantrcError

_READER_PATIENCE_S = 2.0
_READER_PAUSE_S = 0.02


def refuse_to_overwrite(path: Path, overwrite: bool = False) -> None:
    if path.exists() and not overwrite:
        raise PlantrcError(f"{path} already exists; choose another name, or add --overwrite")


def holds_files(folder: Path) -> bool:
    """Hidden ones don't count: they are locks, scratch files and the like."""
    return any(folder.glob("[!.]*"))


@contextmanager
def atomic_write(path: Path, scratch_folder: Path | None = None) -> Iterator[Path]:
    """Yield a scratch path to fill. It replaces `path`, durably, only if the block succeeds.

    The scratch file lies beside `path`, or in `scratch_folder`, which must be on the same file system.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = (scratch_folder or path.parent) / f".{path.name}.{os.getpid()}.tmp"
    try:
        yield scratch
        _sync_content(scratch)
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)
    sync_name(path)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def sync_file(descriptor: int) -> None:
    """What was written then survives a power cut."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # a network drive has only fsync, which leaves data in a disk's own cache
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_name(path: Path) -> None:
    """A file that was made or renamed then has its name after a power cut."""
    if sys.platform == "win32":  # a folder cannot be opened, but flushing a file takes its metadata along
        with suppress(PermissionError):  # a reader came first, and shuts writers out
            _sync_content(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        sync_file(folder)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shared drives cannot sync a folder
            raise
    finally:
        os.close(folder)


def lock_folder(folder: Path, if_taken: str) -> ExitStack:
    """Held until the result is closed, as by `with`, or until the process dies, however it dies."""
    from filelock import FileLock, Timeout  # slow to import, and analysis never needs it

    folder.mkdir(parents=True, exist_ok=True)
    held = ExitStack()
    try:
        held.enter_context(FileLock(folder / ".lock", timeout=0, thread_local=False))
    except Timeout as error:
        raise PlantrcError(if_taken) from error
    return held


def _sync_content(path: Path) -> None:
    with path.open("rb+") as file:
        sync_file(file.fileno())


def _replace(scratch: Path, path: Path) -> None:
    """Windows replaces no file that is open, as it is for a moment in any reader or virus scanner."""
    give_up_s = time.monotonic() + _READER_PATIENCE_S
    while sys.platform == "win32" and time.monotonic() < give_up_s:
        with suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(_READER_PAUSE_S)
    scratch.replace(path)
