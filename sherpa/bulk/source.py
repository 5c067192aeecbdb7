"""A file, plain or compressed, as text that can be read many times."""

import codecs
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from sherpa.bulk.packing import find_packing, unpacked
from sherpa.bulk.rows import ROW_CHARS, BadFile, bad_line
from sherpa.model.errors import excerpt

CHANGED = "The file changed while it was being read. Let its writer finish."


class Source:
    """`file` is any seekable binary file. Its owner closes it."""

    def __init__(
        self, file: IO[bytes], name: str, encoding: str = "utf-8", member: str | None = None
    ) -> None:
        self._file = file
        self._encoding = encoding
        self._codec = _codec(encoding)
        self._stamp = _stamp(file)
        self._size = file.seek(0, os.SEEK_END)
        self._packing = find_packing(file, name, member)
        self.suffix = PurePosixPath(self._packing.inner_name.lower()).suffix

    def fraction_read(self) -> float:
        return self._file.tell() / max(self._size, 1)

    def check_unchanged(self) -> None:
        if _stamp(self._file) != self._stamp:
            raise BadFile(CHANGED)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text from its start, with line ends as they are. One may be open at a time."""
        try:
            with self._decoded() as text:
                yield text
        except UnicodeError:
            raise bad_line(
                self._undecodable_line(),
                f"This is not {self._encoding} text. Name the file's encoding, such as "
                "--encoding cp1252 or --encoding utf-16, or save it as UTF-8.",
            ) from None

    @contextmanager
    def _decoded(self) -> Iterator[IO[str]]:
        with unpacked(self._file, self._packing) as data:
            text = io.TextIOWrapper(data, self._codec, newline="")
            try:
                yield text
            finally:
                text.detach()  # closing it would close the file

    def _undecodable_line(self) -> int:
        line = 1
        with self._decoded() as text:
            try:
                while piece := text.readline(ROW_CHARS):
                    line += piece.endswith(("\n", "\r"))
            except UnicodeDecodeError as error:
                line += error.object.count(b"\n", 0, error.start)
            except UnicodeError:
                pass  # UTF-16 without its byte-order mark
        return line


@contextmanager
def seekable(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """The file itself or, since a pipe can be read only once, a temporary copy."""
    if file.seekable():
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        yield copy


def _codec(encoding: str) -> str:
    try:
        "x".encode(encoding)
    except LookupError, ValueError:
        raise BadFile(f"Unknown encoding {excerpt(encoding)}. Try cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _stamp(file: IO[bytes]) -> tuple[int, int] | None:
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:
        return None
    return status.st_size, status.st_mtime_ns
