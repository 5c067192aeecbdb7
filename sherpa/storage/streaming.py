"""A unit's side of a stream: one table's events, from its log."""

import asyncio
from contextlib import suppress

from sherpa.log.format import START, Position
from sherpa.log.log import Log
from sherpa.model import keys
from sherpa.model.limits import KIB, MIB
from sherpa.model.stamps import Stamp
from sherpa.runtime.answers import now
from sherpa.storage.bookmarks import Place
from sherpa.storage.committer import Committer
from sherpa.storage.entries import Change, Entry, HandedIn, decode_entries
from sherpa.storage.events import EventWriter
from sherpa.storage.log_reading import place_of_reader
from sherpa.storage.state import State
from sherpa.storage.stream_calls import (
    AwaitNews,
    EventsPart,
    ReadEvents,
)

_LOG_BYTES_AN_EVENT = 2 * KIB
_WAIT_SECONDS = 1.0
_TRAILING_SECONDS = 5


class Streamer:
    def __init__(self, state: State, log: Log, committer: Committer) -> None:
        self._state = state
        self._log = log
        self._committer = committer
        self._lately: dict[int, dict[int, Position]] = {}  # by second and table, the earliest read

    @property
    def trailed(self) -> bool:
        """Whether a stream that is being read may still need this log."""
        self._forget_old_reads()
        reads = (read for second in self._lately.values() for read in second.items())
        return any(at < self._state.bookmarks.end_of_news(table) for table, at in reads)

    async def events(self, call: ReadEvents) -> EventsPart:
        part = await self._next_part(call)
        part.is_dropped = call.view.table in self._state.ownership.dropped
        return part

    async def _next_part(self, call: ReadEvents) -> EventsPart:
        state, table = self._state, call.view.table
        place, end = place_of_reader(state, call.view, call.place), state.position
        extent = state.bookmarks.tables.get(table)
        self._note_read(table, place.position)
        if extent is None or place.position >= extent.end:
            return EventsPart([], Place(end, place.passed), at_end=True)
        place = Place(max(place.position, extent.start), place.passed)
        if not call.max_events:
            return EventsPart([], place, at_end=False)
        about_bytes = min(max(call.max_events * _LOG_BYTES_AN_EVENT, 64 * KIB), MIB)
        batches = await self._log.read(place.position.offset, about_bytes)
        part = _events_in(batches, place, call, EventWriter(call.view, state.standing.atlas))
        part.at_end = part.place.position >= extent.end
        return part

    async def await_news(self, call: AwaitNews) -> None:
        bookmarks, news = self._state.bookmarks, asyncio.Event()

        def look(_: list[Entry]) -> None:
            if bookmarks.end_of_news(call.table) > call.after:
                news.set()

        look([])
        with suppress(TimeoutError), self._committer.watching(look):
            async with asyncio.timeout(_WAIT_SECONDS):
                await news.wait()

    def _note_read(self, table: int, position: Position) -> None:
        self._forget_old_reads()
        reads = self._lately.setdefault(int(now()), {})
        reads[table] = min(position, reads.get(table, position))

    def _forget_old_reads(self) -> None:
        oldest = now() - _TRAILING_SECONDS
        self._lately = {second: reads for second, reads in self._lately.items() if second > oldest}


def _events_in(
    batches: list[tuple[bytes, Position]], place: Place, call: ReadEvents, writer: EventWriter
) -> EventsPart:
    """Stops before a handover whose source has not been delivered. That orders a key's changes."""
    position, passed = place
    table, prefix = call.view.table, keys.table_prefix(call.view.table)
    events: list[tuple[Stamp, bytes]] = []
    most, room = call.max_events, call.max_bytes
    for payload, end in batches:
        for entry in decode_entries(payload):
            if type(entry) is Change:
                if entry.sequence > passed and entry.key.startswith(prefix):
                    if len(events) == most or room <= 0:
                        return EventsPart(events, Place(position, passed), False)
                    passed = entry.sequence
                    if event := writer.of_change(entry):
                        events.append((passed, event))
                        room -= len(event)
            elif type(entry) is HandedIn and entry.table == table:
                awaited = entry.source, entry.bequest.news_end or entry.position
                if call.delivered.get(entry.source, START) < awaited[1]:
                    return EventsPart(events, Place(position, passed), False, awaited)
        position = end
    return EventsPart(events, Place(position, passed), False)
