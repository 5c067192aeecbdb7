"""What a unit knows for its log's readers: where the news is, and how far named ones have read."""

from typing import NamedTuple

import msgspec

from sherpa.log.format import START, Position
from sherpa.model.stamps import Stamp
from sherpa.model.subscriptions import table_of_cursor


class Place(NamedTuple):
    """How far one log has been read. A page may end inside the batch that follows `position`."""

    position: Position = START
    passed: Stamp = b""  # the last sequence that was read


class Extent(NamedTuple):
    """The part of the log that holds a table's changes, and its shards' arrivals."""

    start: Position
    end: Position


class Bookmarks(msgspec.Struct, array_like=True):
    cursors: dict[str, Place] = {}
    version: int = 0  # of the list of their names
    last_event: Position = START
    tables: dict[int, Extent] = {}  # dropped ones too

    def note_news(self, table: int, start: Position, end: Position) -> None:
        known = self.tables.get(table)
        self.tables[table] = Extent(known.start if known else start, end)

    def list_cursors(self, version: int, names: list[str], end: Position) -> None:
        if version > self.version:
            self.cursors = {name: self.cursors.get(name, Place(end)) for name in names}
            self.version = version

    def save(self, name: str, place: Place) -> None:
        if name in self.cursors:
            self.cursors[name] = furthest(place, self.cursors[name])

    def end_of_news(self, table: int | None) -> Position:
        """Of one table, or of all."""
        if table is None:
            return self.last_event
        return self.tables[table].end if table in self.tables else START

    def has_news_for(self, name: str) -> bool:
        return self.cursors[name].position < self.end_of_news(table_of_cursor(name))

    def is_idle_subscription(self, name: str) -> bool:
        """It needs no saving: each checkpoint moves it to the log's end."""
        is_subscription = name in self.cursors and table_of_cursor(name) is not None
        return is_subscription and not self.has_news_for(name)

    def saved(self, end: Position) -> Bookmarks:
        """First skips subscriptions past other tables' changes, which must not overrun them."""
        for name in filter(self.is_idle_subscription, self.cursors):
            self.save(name, Place(end))
        return Bookmarks(dict(self.cursors), self.version, self.last_event, dict(self.tables))


def furthest(first: Place, second: Place) -> Place:
    return Place(max(first.position, second.position), max(first.passed, second.passed))
