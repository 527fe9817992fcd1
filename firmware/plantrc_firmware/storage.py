"""Files in one folder of the board's file system."""

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO


class Storage:
    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return self.folder + "/" + name

    def open(self, name: str, mode: str = "rb") -> "BinaryIO":
        return open(self.path(name), mode)  # type: ignore[return-value]

    def names(self) -> list[str]:
        return os.listdir(self.folder)

    def size_bytes(self, name: str) -> int:
        return os.stat(self.path(name))[6]

    def free_bytes(self) -> int:
        try:
            usage = os.statvfs(self.folder)
        except OSError:
            return 0  # littlefs walks every file to find room, so one that is damaged leaves none
        return usage[1] * usage[4]

    def remove(self, name: str) -> None:
        os.remove(self.path(name))

    def replace(self, source: str, target: str) -> None:
        """Atomic on littlefs: after a power cut, `target` is the old file or the new one."""
        os.rename(self.path(source), self.path(target))

    def read_json(self, name: str) -> "Any":
        with self.open(name) as file:
            return json.loads(file.read())

    def write_json(self, name: str, document: "Any") -> None:
        with self.open(name + ".new", "wb") as file:
            file.write(json.dumps(document).encode())
        self.replace(name + ".new", name)
