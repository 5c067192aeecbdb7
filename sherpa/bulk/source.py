"""A file, plain or compressed, as text that can be read many times."""

import codecs
import gzip
import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import IO

from sherpa.bulk.rows import ROW_CHARS, BadFile, bad_line
from sherpa.model.errors import excerpt, unknown_name

_DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
_SAVE_AS_CSV = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet")
_UNPACK = (".bz2", ".xz", ".zst", ".7z", ".rar", ".tar", ".tgz", ".tar.gz")


class Source:
    """`file` is any seekable binary file. Its owner closes it."""

    def __init__(
        self, file: IO[bytes], name: str, encoding: str = "utf-8", member: str | None = None
    ) -> None:
        _refuse_other_formats(name)
        self._file = file
        self._encoding = encoding
        self._codec = _codec(encoding)
        self._stamp = _stamp(file)
        self._size = file.seek(0, os.SEEK_END)
        file.seek(0)
        magic = file.read(4)
        self._gzipped = magic.startswith(b"\x1f\x8b")
        self._member = None
        if magic in (b"PK\x03\x04", b"PK\x05\x06"):
            with _unpacking(), zipfile.ZipFile(file) as archive:
                self._member = choose_member(archive.namelist(), member)
        elif member is not None:
            raise BadFile("The file is not a zip archive. Leave --member out.")
        self.suffix = PurePosixPath((self._member or name).lower().removesuffix(".gz")).suffix

    def fraction_read(self) -> float:
        return self._file.tell() / max(self._size, 1)

    def check_unchanged(self) -> None:
        if _stamp(self._file) != self._stamp:
            raise BadFile("The file changed while it was being read. Let its writer finish.")

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text from its start, with line ends as they are. One may be open at a time."""
        with _unpacking():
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
        self._file.seek(0)
        with ExitStack() as stack:
            data: IO[bytes] | gzip.GzipFile = self._file
            if self._gzipped:
                data = stack.enter_context(gzip.GzipFile(fileobj=self._file, mode="rb"))
            elif self._member is not None:
                archive = stack.enter_context(zipfile.ZipFile(self._file))
                data = stack.enter_context(_open_member(archive, self._member))
            text = io.TextIOWrapper(data, self._codec, newline="")
            stack.callback(text.detach)  # closing it would close the file
            yield text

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


def choose_member(names: list[str], wanted: str | None) -> str:
    if wanted is not None:
        if wanted not in names:
            raise unknown_name("zip member", wanted, names[:20])
        return wanted
    files = [name for name in names if not _is_clutter(name)]
    if not files:
        raise BadFile("The zip archive holds no file.")
    if len(files) > 1:
        listed = ", ".join(map(excerpt, files[:10]))
        raise BadFile(
            f"The zip archive holds {len(files)} files: {listed}. Pick one with --member."
        )
    _refuse_other_formats(files[0])
    return files[0]


def _is_clutter(name: str) -> bool:
    """Folders, and what macOS adds to an archive."""
    hidden = PurePosixPath(name).name.startswith(".")
    return hidden or name.endswith("/") or name.startswith("__MACOSX/")


def _open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except RuntimeError:
        raise BadFile(
            "The zip archive is encrypted, or compressed in a rare way. Unpack it first."
        ) from None


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except _DAMAGED as error:
        raise BadFile(f"The archive is damaged or cut short ({error}). Get it again.") from None


def _refuse_other_formats(name: str) -> None:
    if name.lower().endswith(_SAVE_AS_CSV):
        raise BadFile(f"{excerpt(name)} is not a text file. Save it as CSV first.")
    if name.lower().endswith(_UNPACK):
        raise BadFile(f"Only gzip and zip are unpacked here. Unpack {excerpt(name)} first.")


def _codec(encoding: str) -> str:
    try:
        "x".encode(encoding)
    except (LookupError, ValueError):
        raise BadFile(f"Unknown encoding {excerpt(encoding)}. Try cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _stamp(file: IO[bytes]) -> tuple[int, int] | None:
    try:
        status = os.fstat(file.fileno())
    except io.UnsupportedOperation:
        return None
    return status.st_size, status.st_mtime_ns
