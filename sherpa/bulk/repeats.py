"""Finding repeated keys in 24 bytes a key, however long the keys are."""

from collections.abc import Iterable, Iterator
from struct import Struct

from xxhash import xxh3_128_digest

# At 128 bits, two different keys will not share a digest by chance.
_ENTRY = Struct("16sQ")


class KeyLedger:
    """Rows are known by their number: 0 for the first key added, and so on."""

    def __init__(self) -> None:
        self.count = 0
        # Only one bucket at a time is ever unpacked into Python objects.
        self._buckets = [bytearray() for _ in range(256)]

    def add(self, keys: Iterable[str]) -> None:
        for digest in map(xxh3_128_digest, map(str.encode, keys)):
            self._buckets[digest[0]] += _ENTRY.pack(digest, self.count)
            self.count += 1

    def repeats(self) -> Iterator[tuple[int, int]]:
        """Each row that repeats a key, with the last row before it that has the key. Unsorted."""
        for bucket in self._buckets:
            latest: dict[bytes, int] = {}
            for digest, number in _ENTRY.iter_unpack(bucket):
                if digest in latest:
                    yield number, latest[digest]
                latest[digest] = number
