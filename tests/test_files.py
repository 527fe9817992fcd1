"""What other systems' files do, played by stand-ins."""

import errno
import fcntl
import os
import stat
from pathlib import Path
from types import SimpleNamespace

import pytest

from plantrc import files


def test_windows_waits_for_a_reader_but_not_for_ever(tmp_path, monkeypatch):
    def replace(source, target, usual=Path.replace):
        if next(is_open, False):
            raise PermissionError(errno.EACCES, "Access is denied")
        usual(source, target)

    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(Path, "replace", replace)
    is_open = iter([True, True])
    files.write_text(tmp_path / "file", "first")
    monkeypatch.setattr(files, "_READER_PATIENCE_S", 0.01)
    is_open = iter(lambda: True, None)
    with pytest.raises(PermissionError):
        files.write_text(tmp_path / "file", "second")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first"]


def test_macos_empties_the_disks_cache_for_the_file_and_its_folder(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, what: flushed.append((os.fstat(file).st_ino, what)))
    files.write_text(tmp_path / "file", "text")
    assert flushed == [((tmp_path / "file").stat().st_ino, 51), (tmp_path.stat().st_ino, 51)]


def test_a_drive_that_cannot_sync_folders_is_usable_and_a_failing_one_is_not(tmp_path, monkeypatch):
    def fsync(file):
        if stat.S_ISDIR(os.fstat(file).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(files, "sync_file", fsync)
    code = errno.EINVAL
    files.write_text(tmp_path / "file", "text")
    code = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        files.write_text(tmp_path / "file", "text")
