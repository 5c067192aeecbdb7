"""A unit's LMDB environment: every row as of the log position in its mark, or later.

Only checkpoints write it, so one snapshot serves all reads until a checkpoint renews it.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import filterfalse, islice, takewhile
from pathlib import Path
from shutil import disk_usage
from typing import Any

import lmdb
import msgspec

from sherpa.log.format import Position
from sherpa.model import keys
from sherpa.model.keys import KeyRange
from sherpa.runtime.environments import disk_full, open_environment, writing
from sherpa.standby.replica import Checkpoints
from sherpa.storage.bookmarks import Bookmarks
from sherpa.storage.ownership import SavedOwnership
from sherpa.storage.parts import Part
from sherpa.storage.standing import SavedStanding
from sherpa.storage.transfers import Transfers

FORMAT_VERSION = 1
_MARK_KEY = keys.table_prefix(0) + b"checkpoint"
_BOOKKEEPING_PAGES = 64  # that any transaction may add to the file
_CLEARED_PER_CHECKPOINT = 50_000

type Value = bytes | memoryview


class Mark(msgspec.Struct, array_like=True):
    """Where the rows stand in the log, and the rest of the unit's state at that point."""

    log_id: int
    position: Position
    clock_ns: int = 0
    ownership: SavedOwnership = msgspec.field(default_factory=SavedOwnership)
    transfers: Transfers = msgspec.field(default_factory=Transfers)
    bookmarks: Bookmarks = msgspec.field(default_factory=Bookmarks)
    standing: SavedStanding = msgspec.field(default_factory=SavedStanding)


_decode_mark = msgspec.msgpack.Decoder(Mark).decode


class Store:
    def __init__(self, path: Path) -> None:
        self._env = open_environment(path, FORMAT_VERSION)
        self._grew = False
        self._open_snapshot()
        self.checkpoints = Checkpoints(
            self._env, _MARK_KEY, lambda saved: _decode_mark(saved).position, may_run_ahead=True
        )

    def mark(self) -> Mark | None:
        saved = self.get(_MARK_KEY)
        return _decode_mark(saved) if saved else None

    def values_from(self, edge: bytes, descending: bool, count: int) -> tuple[list[Value], bytes]:
        """The first values at or above `edge`, rising, or below it, falling; and the last's key."""
        cursor = self._views
        if not _seek(cursor, edge, descending):
            return [], b""
        onward = cursor.iterprev if descending else cursor.iternext
        return list(islice(onward(False, True), count)), bytes(cursor.key())

    def keys_in(self, low: bytes, high: bytes, descending: bool) -> Iterator[bytes]:
        cursor = self._keys
        if not _seek(cursor, high if descending else low, descending):
            return iter(())
        if descending:
            return takewhile(low.__le__, cursor.iterprev(True, False))
        return takewhile(high.__gt__, cursor.iternext(True, False))

    def put(self, rows: dict[bytes, bytes], part: Part, floor_bytes: int) -> None:
        """Blocks. Writes one part of `rows` in one synced transaction. An empty value deletes."""
        ordered = part.keys
        spare_bytes = disk_usage(self._env.path()).free - floor_bytes
        if part.size > max(0, spare_bytes) + self._reusable_bytes():
            raise disk_full()
        pages = self._env.info()["last_pgno"]
        live = list(filter(rows.__getitem__, ordered))
        with writing(self._env) as txn:
            for key in filterfalse(rows.__getitem__, ordered):
                txn.delete(key)
            # Appending fills each page. Inserting in order would leave them half empty.
            cursor = txn.cursor()
            cursor.last()
            at = bisect_right(live, cursor.key())
            for run, append in (live[:at], False), (live[at:], True):
                cursor.putmulti(zip(run, map(rows.__getitem__, run), strict=True), append=append)
        self._grew = self._env.info()["last_pgno"] > pages + _BOOKKEEPING_PAGES

    def put_mark(self, mark: Mark) -> None:
        """Blocks."""
        with writing(self._env) as txn:
            txn.put(_MARK_KEY, msgspec.msgpack.encode(mark))

    def clear(self, ranges: list[KeyRange]) -> list[KeyRange]:
        """Blocks. Deletes a bounded number of rows, and returns the ranges that are now empty."""
        self._grew = False
        with writing(self._env) as txn:
            return _clear(txn.cursor(), ranges)

    def space(self) -> tuple[int, int]:
        """How many bytes are free for rows, and how many the disk has."""
        disk = disk_usage(self._env.path())
        return disk.free + self._reusable_bytes(), disk.total

    def refresh(self) -> None:
        """Lets reads see what has been written."""
        for snapshot in self._snapshots:
            snapshot.abort()
        self._open_snapshot()

    def close(self) -> None:
        self._env.close()

    def _reusable_bytes(self) -> int:
        """Inside the file. If it has just grown, what is unused is too scattered to count."""
        tree, pages = self._env.stat(), self._env.info()["last_pgno"]
        used = tree["branch_pages"] + tree["leaf_pages"] + tree["overflow_pages"]
        return 0 if self._grew else (pages - used) * tree["psize"]

    def _open_snapshot(self) -> None:
        # The same rows twice: as bytes, and as views of the mapped file, which spare scans a copy.
        copies, views = self._snapshots = self._env.begin(), self._env.begin(buffers=True)
        self.get = copies.get
        self._keys, self._views = copies.cursor(), views.cursor()


def _seek(cursor: lmdb.Cursor[Any], edge: bytes, descending: bool) -> bool:
    """A cursor that found nothing must not be iterated: it would start at the far end."""
    if not descending:
        return cursor.set_range(edge)
    return cursor.prev() if cursor.set_range(edge) else cursor.last()


def _clear(cursor: lmdb.Cursor[bytes], ranges: list[KeyRange]) -> list[KeyRange]:
    allowance = _CLEARED_PER_CHECKPOINT
    for done, (low, high) in enumerate(ranges):
        cursor.set_range(low)
        while low <= cursor.key() < high:  # past the last row, the key is empty
            if not allowance:
                return ranges[:done]
            cursor.delete()
            allowance -= 1
    return ranges
