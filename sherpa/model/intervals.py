"""Finding the interval that holds a place."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Protocol

from sherpa.model.scans import Span


class Interval(Protocol):
    @property
    def start(self) -> bytes: ...
    @property
    def end(self) -> bytes: ...


class Intervals[T: Interval]:
    """Half-open intervals that do not overlap. There may be gaps between them."""

    def __init__(self, items: Iterable[T]) -> None:
        self.items = sorted(items, key=lambda item: item.start)
        self._starts = [item.start for item in self.items]

    def holding(self, place: bytes) -> T | None:
        index = bisect_right(self._starts, place)
        if index and place < (item := self.items[index - 1]).end:
            return item
        return None

    def first_of(self, span: Span) -> T | None:
        """The interval in which travel along `span` begins."""
        if not span.descending:
            return self.holding(span.low)
        index = bisect_left(self._starts, span.high)
        if index and span.high <= (item := self.items[index - 1]).end:
            return item
        return None
