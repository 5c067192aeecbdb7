"""The committed rows, as reads see them: recent ones in memory, over the last checkpoint."""

from bisect import bisect_left, insort
from itertools import islice

from sherpa.model.keys import KeyRange, just_after
from sherpa.storage.store import Store, Value

_SORT_FROM = 256  # new keys; with fewer, inserting each is quicker


class Overlay:
    """Rows that no checkpoint holds yet. An empty value hides the row below it."""

    def __init__(self) -> None:
        self.rows: dict[bytes, bytes] = {}
        self.weight = 0
        self._ordered: list[bytes] = []

    def first_rows(
        self, low: bytes, high: bytes, descending: bool, count: int
    ) -> dict[bytes, bytes]:
        ordered = self._order()
        start, end = bisect_left(ordered, low), bisect_left(ordered, high)
        if descending:
            start = max(start, end - count)
        return {key: self.rows[key] for key in ordered[start : min(end, start + count)]}

    def _order(self) -> list[bytes]:
        # Only scans pay for order. A dict keeps insertion order, so the new keys are its last.
        new = len(self.rows) - len(self._ordered)
        if new >= _SORT_FROM:
            self._ordered += islice(reversed(self.rows), new)
            self._ordered.sort()
        elif new:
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

    def first_values(
        self, low: bytes, high: bytes, descending: bool, count: int
    ) -> tuple[list[Value], bytes | None]:
        """The values of the range's first `count` rows, and the key of the row after them.

        Deleted rows count, so that the work is bounded, but are left out. No Python code runs for
        each stored row. The values must not be held across an `await`.
        """
        values, next_key, within = self._stored(low, high, descending, count)
        newer = self._newer(*within, descending, count + 1)
        if next_key is not None and not newer:
            return values[:count], next_key
        keys, values = self._merged(values, newer, within, descending)
        return list(filter(None, values[:count])), _after(keys, count)

    def first_rows(
        self, low: bytes, high: bytes, descending: bool, count: int
    ) -> tuple[list[tuple[bytes, Value]], bytes | None]:
        """As `first_values`, but with keys, and with the deleted rows."""
        values, _, within = self._stored(low, high, descending, count)
        newer = self._newer(*within, descending, count + 1)
        keys, values = self._merged(values, newer, within, descending)
        return list(zip(keys[:count], values, strict=False)), _after(keys, count)

    def stored_keys(self, low: bytes, high: bytes, count: int) -> list[bytes]:
        """The range's first keys as of the last checkpoint."""
        return list(islice(self._store.keys_in(low, high, descending=False), count))

    def _stored(
        self, low: bytes, high: bytes, descending: bool, count: int
    ) -> tuple[list[Value], bytes | None, KeyRange]:
        """`count` values and one more; its key, if in the range; and the range up to that key."""
        values, last = self._store.values_from(high if descending else low, descending, count + 1)
        if len(values) > count and low <= last < high:
            return values, last, (last, high) if descending else (low, just_after(last))
        return values, None, (low, high)

    def _newer(self, low: bytes, high: bytes, descending: bool, count: int) -> dict[bytes, Value]:
        newer: dict[bytes, Value] = {}
        for overlay in self.frozen, self.active:
            if overlay.rows:
                newer.update(overlay.first_rows(low, high, descending, count))
        return newer

    def _merged(
        self, stored: list[Value], newer: dict[bytes, Value], within: KeyRange, descending: bool
    ) -> tuple[list[bytes], list[Value]]:
        keys = list(islice(self._store.keys_in(*within, descending), len(stored)))
        values = stored[: len(keys)]
        if descending:
            keys.reverse()
            values.reverse()
        for key, value in newer.items():
            at = bisect_left(keys, key)
            if at < len(keys) and keys[at] == key:
                values[at] = value
            else:
                keys.insert(at, key)
                values.insert(at, value)
        return (keys[::-1], values[::-1]) if descending else (keys, values)

    def freeze(self) -> None:
        assert not self.frozen.rows
        self.active, self.frozen = Overlay(), self.active

    def release_frozen(self) -> None:
        """Call once the store's snapshot holds the frozen rows."""
        self.frozen = Overlay()


def _after(keys: list[bytes], count: int) -> bytes | None:
    return keys[count] if len(keys) > count else None
