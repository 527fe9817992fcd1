"""A text file that can be read whole or, if it is large, in blocks. Standard library only."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TextIO

from plantrc.errors import PlantrcError

MAX_LINE_CHARS = 1_000_000
HEAD_CHARS = 2 << 20
BLOCK_CHARS = 4 << 20

_MOST_QUOTED_LINES = 1000
# What a power cut or an old program leaves at the end of a file.
_PADDING = "\0\x1a"
_FOREIGN_FORMATS = {
    (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ"): "compressed, or an R data file; unpack it, or save it as CSV",
    (b"HOBO\x88", b"HOBO\x8d"): "a HOBO logger's own file; export it as CSV or xlsx",
    (b'"TOB1"', b'"TOB2"', b'"TOB3"'): "a binary Campbell file; convert it to TOA5 with CardConvert",
}


@dataclass(frozen=True)
class TextFile:
    """`stream` opens it as text whose lines end in a line feed."""

    source: str
    stream: Callable[[], AbstractContextManager[TextIO]]
    n_bytes: int
    delimiter: str | None = None  # if it is known
    notices: tuple[str, ...] = ()
    logged: bool = False  # by an instrument, so a power cut may have damaged it
    typed_by_hand: bool = False  # so a small last number is no sign of a cut

    @classmethod
    def of(cls, text: str, source: str, delimiter: str) -> "TextFile":
        data = text.encode()  # A StringIO would take four bytes a character at each opening.
        return cls(source, lambda: io.TextIOWrapper(io.BytesIO(data), "utf-8"), len(data), delimiter)

    @cached_property
    def head(self) -> str:
        """The first lines; all of them in most files."""
        with self.stream() as stream:
            return self._filled(stream.read(HEAD_CHARS) + stream.readline(BLOCK_CHARS))

    def text(self) -> str:
        with self.stream() as stream:
            return self._filled(stream.read())

    def blocks(self, first_line: int) -> Iterator[str]:
        """Whole lines, and whole quoted cells, from `first_line` on."""
        with self.stream() as stream:
            for _ in range(first_line - 1):
                stream.readline()
            while block := stream.read(BLOCK_CHARS):
                pieces = [block, stream.readline(BLOCK_CHARS)]
                n_quotes = sum(piece.count('"') for piece in pieces if '"' in piece)
                while (
                    n_quotes % 2
                    and len(pieces) <= _MOST_QUOTED_LINES
                    and (line := stream.readline(BLOCK_CHARS))
                ):
                    pieces.append(line)
                    n_quotes += line.count('"')
                yield "".join(pieces).rstrip(_PADDING)

    def without_zero_bytes(self, text: str, first_line: int = 1) -> str:
        """A power cut leaves them in a log. In any other file they are an error."""
        if self.logged:
            return text.replace("\0", "")
        if (zero := text.find("\0")) >= 0:
            raise PlantrcError(
                f"{self.source}, line {first_line + line_at(text, zero) - 1}: found a zero byte, so the file "
                "is binary or damaged, or needs another --encoding, such as utf-16-le"
            )
        return text

    def _filled(self, text: str) -> str:
        text = self.without_zero_bytes(text.rstrip(_PADDING))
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
            start = file.read(8)
    except OSError as error:
        raise PlantrcError(f"cannot read {path}: {error.strerror}") from error
    for signatures, advice in _FOREIGN_FORMATS.items():
        if start.startswith(signatures):
            raise PlantrcError(f"{path} is {advice}")
    return TextFile(str(path), partial(_opened, path, encoding or "utf-8"), size)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        # Excel starts UTF-8 with a byte-order mark, which must not become part of the first name.
        stream = path.open(encoding="utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError as error:
        raise PlantrcError(f"--encoding {encoding} is not a known text encoding") from error
    with stream:
        try:
            yield stream
        except UnicodeError as error:
            place, name = f"{path}, line {_line_of(error, stream)}", encoding.removesuffix("-sig").upper()
            raise PlantrcError(
                f"{place}, is not {name} text. If it is a table, save it as UTF-8 or name its encoding, such "
                "as --encoding cp1252 for a spreadsheet's CSV on Windows, or --encoding utf-16"
            ) from error


def _line_of(error: UnicodeError, stream: TextIO) -> int:
    """The error knows its place only among the bytes that were read last."""
    if not isinstance(error, UnicodeDecodeError):
        return 1
    offset = stream.buffer.tell() - len(error.object) + error.start
    stream.buffer.seek(0)
    return len(stream.buffer.read(offset + 1).splitlines())
