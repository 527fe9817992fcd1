"""A text file that can be read whole or, if it is large, in blocks of bytes. Standard library only."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from plantrc.errors import PlantrcError

MAX_LINE_CHARS = 1_000_000
HEAD_BYTES = 2 << 20
BLOCK_BYTES = 4 << 20
DEFAULT_ENCODING = "utf-8-sig"

_MOST_QUOTED_LINES = 1000
_LONE_CR = re.compile(rb"\r[^\n]")
# What a power cut or an old program leaves at the end of a file.
_PADDING = b"\0\x1a"
_FOREIGN_FORMATS = {
    (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ"): "compressed, or an R data file; unpack it, or save it as CSV",
    (b"HOBO\x88", b"HOBO\x8d"): "a HOBO logger's own file; export it as CSV or xlsx",
    (b'"TOB1"', b'"TOB2"', b'"TOB3"'): "a binary Campbell file; convert it to TOA5 with CardConvert",
}


@dataclass(frozen=True)
class TextFile:
    """`stream` opens it as UTF-8 bytes whose lines end in LF or CRLF.

    A `tolerant` file is an instrument's, in which a stray byte in a remark or unit must not cost the numbers.
    """

    source: str
    stream: Callable[[], BinaryIO]
    n_bytes: int
    delimiter: str | None = None  # if it is known
    notices: tuple[str, ...] = ()
    tolerant: bool = False
    typed_by_hand: bool = False  # so a small last number is no sign of a cut

    @classmethod
    def of(
        cls, text: str, source: str, delimiter: str | None = None, notices: tuple[str, ...] = ()
    ) -> "TextFile":
        data = text.encode(errors="replace")
        return cls(source, lambda: io.BytesIO(data), len(data), delimiter, notices)

    @cached_property
    def head(self) -> str:
        """The first lines; all of them in most files."""
        with self.stream() as stream:
            return self._filled(self.decode(stream.read(HEAD_BYTES) + stream.readline(BLOCK_BYTES)))

    def text(self) -> str:
        with self.stream() as stream:
            return self._filled(self.decode(stream.read()))

    def blocks(self, first_line: int) -> Iterator[bytes]:
        """Whole lines, and whole quoted cells, from `first_line` on."""
        with self.stream() as stream:
            for _ in range(first_line - 1):
                stream.readline()
            while True:
                # Finding the end first spares a copy of the block.
                start = stream.tell()
                stream.seek(BLOCK_BYTES, io.SEEK_CUR)
                size = BLOCK_BYTES + len(stream.readline(BLOCK_BYTES))
                stream.seek(start)
                if not (pieces := [stream.read(size)])[0]:
                    return
                n_quotes = pieces[0].count(b'"') if b'"' in pieces[0] else 0
                while (
                    n_quotes % 2
                    and len(pieces) < _MOST_QUOTED_LINES
                    and (line := stream.readline(BLOCK_BYTES))
                ):
                    pieces.append(line)
                    n_quotes += line.count(b'"')
                yield b"".join(pieces).rstrip(_PADDING)

    def decode(self, data: bytes, first_line: int = 1) -> str:
        """With every kind of line end turned into a line feed."""
        try:
            errors = "replace" if self.tolerant else "strict"
            text = io.TextIOWrapper(io.BytesIO(data.rstrip(_PADDING)), DEFAULT_ENCODING, errors).read()
        except UnicodeDecodeError as error:
            line = first_line + data.count(b"\n", 0, error.start)
            raise _undecodable(f"{self.source}, line {line},", "UTF-8", error) from error
        if (nul := text.find("\0")) < 0:
            return text
        if self.tolerant:
            return text.replace("\0", "")
        raise PlantrcError(
            f"{self.source}, line {first_line + line_at(text, nul) - 1}: found a zero byte, so the file is "
            "binary or damaged, or needs another --encoding, such as utf-16-le"
        )

    def _filled(self, text: str) -> str:
        if not text or text.isspace():
            raise PlantrcError(f"{self.source} is empty")
        return text


def open_text(path: Path, encoding: str | None, max_bytes: int) -> TextFile:
    try:
        if (size := path.stat().st_size) > max_bytes:
            raise PlantrcError(f"{path} has {size:,} bytes, and the limit for such a file is {max_bytes:,}")
        if not path.is_file():
            raise PlantrcError(f"{path} is not an ordinary file")
        with path.open("rb") as file:
            start = file.read(HEAD_BYTES)
        for signatures, advice in _FOREIGN_FORMATS.items():
            if start.startswith(signatures):
                raise PlantrcError(f"{path} is {advice}")
        if encoding not in (None, DEFAULT_ENCODING):
            return TextFile.of(path.read_text(encoding=encoding), str(path))
        if _LONE_CR.search(start):
            data = re.sub(rb"\r\n?", b"\n", path.read_bytes())
            return TextFile(str(path), lambda: io.BytesIO(data), size)
    except OSError as error:
        raise PlantrcError(f"cannot read {path}: {error.strerror}") from error
    except LookupError as error:
        raise PlantrcError(f"--encoding {encoding} is not a known text encoding") from error
    except UnicodeError as error:
        raise _undecodable(str(path), str(encoding), error) from error
    return TextFile(str(path), lambda: path.open("rb"), size)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _undecodable(place: str, encoding: str, error: UnicodeError) -> PlantrcError:
    return PlantrcError(
        f"{place} is not {encoding} text ({error}). If it is a table, save it as UTF-8 or name its "
        "encoding, such as --encoding cp1252 or --encoding utf-16"
    )
