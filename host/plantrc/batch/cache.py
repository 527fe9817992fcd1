"""Results as JSON files, named by a hash of all that they depend on."""

import gzip
import hashlib
import json
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from plantrc.dataset.cache_folder import cache_folder
from plantrc.dataset.table import Dataset
from plantrc.files import atomic_write
from plantrc_protocol import RELEASE

CACHE_VERSION = 2
MOST_BYTES = 512 * 2**20
_SUFFIX = ".json.gz"


def key_of(*parts: Any) -> str:
    """`parts` are JSON values."""
    text = json.dumps([CACHE_VERSION, RELEASE, *parts], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def content_digest(data: Dataset | Path) -> str:
    """The same wherever a file or folder lies, and whenever it was written."""
    digest = hashlib.sha256()
    if isinstance(data, Dataset):
        clock = data.utc_offset_s, data.has_time, data.dated, data.simulated, data.schedule_sha256
        digest.update(repr((dict(data.columns), dict(data.copies), data.notices, data.scene, clock)).encode())
        for times in (data.time_us, data.summer_shift_us):
            digest.update(b"" if times is None else times.tobytes())
        for chunk in data.scan(list(data.columns)):
            for values in chunk:
                digest.update(values.tobytes())
        return digest.hexdigest() + (content_digest(data.frames) if data.frames else "")
    for path in sorted(data.rglob("[!.]*")) if data.is_dir() else [data]:
        if path.is_file():
            with path.open("rb") as file:
                digest.update(
                    os.fsencode(path.relative_to(data)) + hashlib.file_digest(file, "sha256").digest()
                )
    return digest.hexdigest()


@dataclass(frozen=True)
class Cache:
    """Results in `folder`. Past `most_bytes`, those used longest ago go. A failure only costs time."""

    folder: Path = field(default_factory=lambda: cache_folder() / "studies")
    most_bytes: int = MOST_BYTES

    def get(self, key: str) -> Any:
        """None if it is not there, or damaged, which the checksum of gzip shows."""
        path = self.folder / f"{key}{_SUFFIX}"
        try:
            result = json.loads(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            return None
        with suppress(OSError):
            os.utime(path)
        return result

    def put(self, key: str, result: Any) -> None:
        with suppress(OSError):
            with atomic_write(self.folder / f"{key}{_SUFFIX}") as scratch:
                scratch.write_bytes(gzip.compress(json.dumps(result).encode(), compresslevel=1))
            entries = [(path.stat(), path) for path in self.folder.glob(f"{'[0-9a-f]' * 64}{_SUFFIX}")]
            n_bytes = 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
                if (n_bytes := n_bytes + status.st_size) > self.most_bytes:
                    path.unlink(missing_ok=True)
