"""Getting at the one file inside gzip or zip. Both are known by content, not by name."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import IO, Literal, NamedTuple, cast

from sherpa.bulk.rows import BadFile
from sherpa.model.errors import excerpt, unknown_name

_DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError)
_SAVE_AS_CSV = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".parquet")
_UNPACK = (".bz2", ".xz", ".zst", ".7z", ".rar", ".tar", ".tgz", ".tar.gz")
# zipfile unpacks the other methods without a bound on memory.
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ENCRYPTED = 0x1


class Packing(NamedTuple):
    kind: Literal["plain", "gzip", "zip"]
    inner_name: str


def find_packing(file: IO[bytes], name: str, member: str | None) -> Packing:
    _refuse_other_formats(name)
    file.seek(0)
    magic = file.read(4)
    if magic in (b"PK\x03\x04", b"PK\x05\x06"):
        with _explaining_damage(ValueError), zipfile.ZipFile(file) as archive:
            chosen = archive.getinfo(_choose_member(archive.namelist(), member))
        if chosen.flag_bits & _ZIP_ENCRYPTED or chosen.compress_type not in _ZIP_METHODS:
            raise BadFile("The zip archive is encrypted, or not deflated. Unpack it first.")
        _refuse_other_formats(chosen.filename)
        return Packing("zip", chosen.filename)
    if member is not None:
        raise BadFile("The file is not a zip archive. Leave --member out.")
    gzipped = magic.startswith(b"\x1f\x8b")
    return Packing("gzip" if gzipped else "plain", name.lower().removesuffix(".gz"))


@contextmanager
def unpacked(file: IO[bytes], packing: Packing) -> Iterator[IO[bytes]]:
    """The inner file from its start. `file` is left open."""
    file.seek(0)
    with _explaining_damage(), ExitStack() as stack:
        if packing.kind == "gzip":
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")))
        elif packing.kind == "zip":
            with _explaining_damage(ValueError):
                archive = stack.enter_context(zipfile.ZipFile(file))
                file = stack.enter_context(archive.open(packing.inner_name))
        yield file


def _choose_member(names: list[str], wanted: str | None) -> str:
    if wanted is not None:
        if wanted not in names:
            raise unknown_name("zip member", wanted, names[:20])
        return wanted
    files = [name for name in names if not _is_clutter(name)]
    if not files:
        raise BadFile("The zip archive holds no file.")
    if len(files) > 1:
        listed = ", ".join(map(excerpt, files[:10]))
        raise BadFile(f"The archive holds {len(files)} files: {listed}. Pick one with --member.")
    return files[0]


def _is_clutter(name: str) -> bool:
    """Folders, and what macOS adds to an archive."""
    hidden = PurePosixPath(name).name.startswith(".")
    return hidden or name.endswith("/") or name.startswith("__MACOSX/")


@contextmanager
def _explaining_damage(*also: type[Exception]) -> Iterator[None]:
    signs: tuple[type[Exception], ...] = (*_DAMAGED, *also)
    try:
        yield
    except signs as error:
        raise BadFile(f"The archive is damaged or cut short ({error}). Get it again.") from None


def _refuse_other_formats(name: str) -> None:
    if name.lower().endswith(_SAVE_AS_CSV):
        raise BadFile(f"{excerpt(name)} is not a text file. Save it as CSV first.")
    if name.lower().endswith(_UNPACK):
        raise BadFile(f"Only gzip and zip are unpacked here. Unpack {excerpt(name)} first.")
