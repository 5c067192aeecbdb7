"""The committed rows, as reads see them: recent ones in memory, over the last checkpoint."""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

from sherpa.storage.store import Row, Store

_SORT_FROM = 64  # new keys; with fewer, inserting each is quicker


class Overlay:
    """Rows that no checkpoint holds yet. An empty value hides the row below it."""

    def __init__(self) -> None:
        self.rows: dict[bytes, bytes] = {}
        self.weight = 0
        self._ordered: list[bytes] = []

    def rows_from(self, edge: bytes, descending: bool) -> Iterator[Row]:
        ordered = self._order()
        at = bisect_left(ordered, edge)
        for index in range(at - 1, -1, -1) if descending else range(at, len(ordered)):
            key = ordered[index]
            yield key, self.rows[key]

    def _order(self) -> list[bytes]:
        # Only scans pay for order. A dict keeps insertion order, so the new keys are its last.
        new = len(self.rows) - len(self._ordered)
        if new >= _SORT_FROM:
            self._ordered += islice(reversed(self.rows), new)
            self._ordered.sort()
        else:
            for key in islice(reversed(self.rows), new):
                insort(self._ordered, key)
        return self._ordered


class Rows:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.active = Overlay()
        self.frozen = Overlay()  # on its way into the store

    def get(self, key: bytes) -> bytes:
        """The row's value, or empty bytes."""
        value = self.active.rows.get(key)
        if value is None:
            value = self.frozen.rows.get(key)
            if value is None:
                return self._store.get(key, b"")
        return value

    def between(self, low: bytes, high: bytes, descending: bool) -> Iterator[Row]:
        """Includes deleted rows, empty, so that the reader can bound its work. Do not hold it
        across an `await`."""
        edge = high if descending else low
        rows = self._store.rows_from(edge, descending)
        if overlays := [overlay for overlay in (self.active, self.frozen) if overlay.rows]:
            newer = [overlay.rows_from(edge, descending) for overlay in overlays]
            # The merge is stable, so of equal keys the newest comes first.
            rows = iter(heapq.merge(*newer, rows, key=itemgetter(0), reverse=descending))
        previous = None
        for row in rows:
            key = row[0]
            if not low <= key < high:
                return
            if key != previous:
                previous = key
                yield row

    def freeze(self) -> None:
        assert not self.frozen.rows
        self.active, self.frozen = Overlay(), self.active

    def release_frozen(self) -> None:
        """Call once the store holds the frozen rows."""
        self._store.refresh()
        self.frozen = Overlay()
