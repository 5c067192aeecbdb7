"""The newest batches, kept in memory. A reader that keeps up then needs no file, and no thread."""

from collections import OrderedDict

from sherpa.log.format import Position


class Tail:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._batches: OrderedDict[int, tuple[bytes, Position]] = OrderedDict()  # by offset

    def add(self, offset: int, payload: bytes, end: Position) -> None:
        batches = self._batches
        batches[offset] = payload, end
        while batches and end.offset - next(iter(batches)) > self._most_bytes:
            batches.popitem(last=False)

    def read(self, offset: int, about_bytes: int) -> list[tuple[bytes, Position]]:
        found, stop = [], offset + about_bytes
        while offset < stop and (batch := self._batches.get(offset)):
            found.append(batch)
            offset = batch[1].offset
        return found
