"""A unit's LMDB environment: every row as of one log position.

Only checkpoints write it, so one read transaction serves all reads until the next checkpoint.
"""

from collections.abc import Iterator
from pathlib import Path

import lmdb
import msgspec

from sherpa.log.format import Position
from sherpa.model import keys
from sherpa.runtime.environments import open_environment, writing
from sherpa.storage.ownership import SavedOwnership

FORMAT_VERSION = 1
_MARK_KEY = keys.table_prefix(0) + b"checkpoint"
_CLEARED_PER_CHECKPOINT = 50_000

Row = tuple[bytes, bytes]
KeyRange = tuple[bytes, bytes]


class Mark(msgspec.Struct, array_like=True):
    """Where the rows stand in the log, and the rest of the unit's state at that point."""

    log_id: int
    position: Position
    clock_ns: int
    ownership: SavedOwnership


class Store:
    def __init__(self, path: Path) -> None:
        self._env = open_environment(path, FORMAT_VERSION)
        self._snapshot = self._env.begin()
        self.get = self._snapshot.get

    def mark(self) -> Mark | None:
        saved = self.get(_MARK_KEY)
        return msgspec.msgpack.decode(saved, type=Mark) if saved else None

    def rows_from(self, edge: bytes, descending: bool) -> Iterator[Row]:
        """Rows at or above `edge`, rising; or below it, falling."""
        cursor = self._snapshot.cursor()
        # A cursor that found nothing would iterate from the far end of the database.
        if not descending:
            return cursor.iternext() if cursor.set_range(edge) else iter(())
        found = cursor.prev() if cursor.set_range(edge) else cursor.last()
        return cursor.iterprev() if found else iter(())

    def write(self, rows: dict[bytes, bytes], mark: Mark, clear: list[KeyRange]) -> list[KeyRange]:
        """Blocks. Applies `rows` (an empty value deletes) and `mark` in one synced transaction,
        and deletes a bounded number of rows from `clear`. Returns the ranges now empty."""
        ordered = sorted(rows)
        with writing(self._env) as txn:
            cursor = txn.cursor()
            cursor.putmulti([(key, rows[key]) for key in ordered if rows[key]])
            for key in ordered:
                if not rows[key]:
                    txn.delete(key)
            txn.put(_MARK_KEY, msgspec.msgpack.encode(mark))
            return _clear(cursor, clear)

    def refresh(self) -> None:
        """Lets reads see the last `write`."""
        self._snapshot.abort()
        self._snapshot = self._env.begin()
        self.get = self._snapshot.get

    def close(self) -> None:
        self._env.close()


def _clear(cursor: "lmdb.Cursor[bytes]", ranges: list[KeyRange]) -> list[KeyRange]:
    allowance = _CLEARED_PER_CHECKPOINT
    for done, (low, high) in enumerate(ranges):
        cursor.set_range(low)
        while low <= cursor.key() < high:  # past the last row, the key is empty
            if not allowance:
                return ranges[:done]
            cursor.delete()
            allowance -= 1
    return ranges
