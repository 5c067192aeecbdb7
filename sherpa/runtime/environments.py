"""Opening and writing LMDB environments, the one safe way."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lmdb

from sherpa.model.errors import CannotStart, DiskFull
from sherpa.runtime.disk import is_disk_full, make_private_folder, sync_path

# Address space, not disk: the map cannot be resized under open readers.
_MAP_BYTES = 1 << 40
FORMAT_KEY = b"\x00\x00\x00\x00format"


def open_environment(path: Path, format_version: int) -> lmdb.Environment:
    make_private_folder(path)
    wanted = b"%d" % format_version
    try:
        # Engine 1.0 takes keys of over 511 bytes. No writemap: it dies of SIGBUS on a full disk.
        env = lmdb.open(str(path), map_size=_MAP_BYTES, mode=0o600, lib_version=1)
        with env.begin() as txn:
            found = txn.get(FORMAT_KEY)
        if found is None:
            with writing(env) as txn:
                txn.put(FORMAT_KEY, wanted)
            sync_path(path)
    except (lmdb.Error, DiskFull) as error:
        raise CannotStart(f"Cannot open {path}: {error}") from error
    if found is not None and found != wanted:
        env.close()
        raise CannotStart(unknown_format(path, int(found), format_version))
    return env


def unknown_format(where: object, found: int, known: int) -> str:
    return f"{where} is in format {found}, and this Sherpa reads format {known}. Upgrade Sherpa."


@contextmanager
def writing(env: lmdb.Environment) -> Iterator[lmdb.Transaction[bytes]]:
    """A write transaction that is on disk when the block ends, or has left no trace."""
    try:
        with env.begin(write=True) as txn:
            yield txn
    except lmdb.Error as error:
        # LMDB reports a write that ran out of room midway only as a short one.
        if is_disk_full(OSError(error.code, "")) or "MDB_SHORT_WRITE" in str(error):
            raise disk_full() from error
        raise


def disk_full() -> DiskFull:
    return DiskFull("The server's disk is full. Reads work; writes resume once there is space.")
