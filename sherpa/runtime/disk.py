"""One folder of files, with durability made explicit. Every call blocks."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from typing import Protocol


class File(Protocol):
    def read(self, offset: int, size: int) -> bytes: ...
    def size(self) -> int: ...
    def close(self) -> None: ...

    def write(self, offset: int, data: bytes | memoryview) -> None:
        """A crash may keep any part of the data, until `sync` returns."""

    def sync(self) -> None: ...

    def write_synced(self, offset: int, data: bytes) -> None:
        """Makes this write durable, though not earlier ones, in one system call."""

    def uncache(self, end: int) -> None:
        """Starts writing out all before `end`, and frees the memory of what is already on disk."""


class Folder(Protocol):
    def names(self) -> list[str]: ...
    def free_bytes(self) -> int: ...

    def open(self, name: str) -> File:
        """Creates the file if there is none."""

    def rename(self, old: str, new: str) -> None: ...
    def remove(self, name: str) -> None: ...

    def sync(self) -> None:
        """Makes creations, renames and removals durable."""


def is_disk_full(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def make_private_folder(path: Path) -> None:
    """Creates a folder, and any above it, durably."""
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)  # another process may be making it too
        sync_path(path.parent)


def sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(folder: Folder, name: str, content: bytes) -> None:
    with drafting(folder, name) as file:
        file.write(0, content)


@contextmanager
def drafting(folder: Folder, name: str) -> Iterator[File]:
    """After a crash the file holds the old content or the new, never a mix."""
    draft = f"{name}.draft"
    if draft in folder.names():
        folder.remove(draft)
    file = folder.open(draft)
    try:
        yield file
        file.sync()
    finally:
        file.close()
    folder.rename(draft, name)
    folder.sync()


def _write_all(descriptor: int, offset: int, data: bytes | memoryview) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], offset + written)


class LocalFile:
    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        # RWF_DSYNC would spare this descriptor, but conda-forge's Python is built without it.
        self._syncing = os.open(path, os.O_WRONLY | os.O_DSYNC)

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._descriptor, size, offset)

    def size(self) -> int:
        return os.fstat(self._descriptor).st_size

    def close(self) -> None:
        os.close(self._syncing)
        os.close(self._descriptor)

    def write(self, offset: int, data: bytes | memoryview) -> None:
        _write_all(self._descriptor, offset, data)

    def write_synced(self, offset: int, data: bytes) -> None:
        _write_all(self._syncing, offset, data)

    def sync(self) -> None:
        os.fdatasync(self._descriptor)

    def uncache(self, end: int) -> None:
        os.posix_fadvise(self._descriptor, 0, end, os.POSIX_FADV_DONTNEED)


class LocalFolder:
    def __init__(self, path: Path) -> None:
        make_private_folder(path)
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def names(self) -> list[str]:
        return [entry.name for entry in self._path.iterdir()]

    def free_bytes(self) -> int:
        return disk_usage(self._path).free

    def open(self, name: str) -> LocalFile:
        return LocalFile(self._path / name)

    def rename(self, old: str, new: str) -> None:
        (self._path / old).rename(self._path / new)

    def remove(self, name: str) -> None:
        (self._path / name).unlink()

    def sync(self) -> None:
        sync_path(self._path)
