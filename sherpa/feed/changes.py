"""Filling one page of a stream from the units' logs."""

import asyncio

from msgspec.structs import replace

from sherpa.feed.cursors import Cursor
from sherpa.feed.pages import PAGE_BYTES, PAGE_SECONDS, PART_BYTES, PART_EVENTS, Page
from sherpa.log.format import START, Position
from sherpa.model.errors import CursorExpired, Overloaded, Unavailable
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.storage.bookmarks import Place
from sherpa.storage.calls import FindCursor
from sherpa.storage.stream_calls import EventsPart, ReadEvents, View

_UNITS_AT_ONCE = 8


class Changes:
    """A unit that is down holds up only the keys that are on it, or were."""

    def __init__(
        self,
        directory: Directory,
        view: View,
        cursor: Cursor,
        units: list[str],
        kept_as: str | None,
    ) -> None:
        """`kept_as` is the name under which the units keep a subscription's places."""
        self._directory = directory
        self._view = view
        self._units = units
        self._kept_as = kept_as
        self._places = dict.fromkeys(units, Place(START, cursor.progress.since)) | cursor.places
        self._delivered = {unit: place.position for unit, place in self._places.items()}
        self._page = Page(cursor, cursor)
        self._room = PAGE_BYTES

    async def read(self, limit: int) -> Page:
        page, deadline = self._page, now() + PAGE_SECONDS
        line = sorted(self._units, key=lambda unit: self._places[unit].passed)
        blocked: dict[str, tuple[str, Position]] = {}
        while line and (left := limit - len(page.events)) and self._room > 0 and now() < deadline:
            count = min(len(line), left, _UNITS_AT_ONCE)
            asked, line = line[:count], line[count:]
            reads = (self._ask(unit, left // count, self._room // count + 1) for unit in asked)
            for unit, part in zip(asked, await asyncio.gather(*reads), strict=True):
                if part is not None:
                    self._take(unit, part)
                    if part.awaits:
                        blocked[unit] = part.awaits
                    else:
                        (page.drained if part.at_end else line).append(unit)
            for unit, handover in list(blocked.items()):
                if await self._is_delivered(*handover):
                    line.append(unit)
                    del blocked[unit]
        page.events.sort()  # by sequence, which orders each key, and the others by time
        page.caught_up = len(page.drained) == len(self._units)
        keeps_up = page.caught_up and bool(page.events)
        page.after = replace(page.before, places=self._places, keeps_up=keeps_up)
        return page

    async def _ask(self, unit: str, events: int, size: int) -> EventsPart | None:
        place, delivered = self._places[unit], dict(self._delivered)
        call = ReadEvents(
            self._view,
            place,
            self._kept_as,
            delivered,
            min(events, PART_EVENTS),
            min(size, PART_BYTES),
        )
        try:
            return await ask(self._directory.units[unit], call)
        except (Unavailable, Overloaded) as obstacle:
            self._page.obstacle = obstacle
        except KeyError:  # it has just been removed
            pass
        return None

    def _take(self, unit: str, part: EventsPart) -> None:
        self._places[unit], self._delivered[unit] = part.place, part.place.position
        self._page.events += [(sequence, event, unit) for sequence, event in part.events]
        self._room -= sum([len(event) for _, event in part.events])

    async def _is_delivered(self, source: str, position: Position) -> bool:
        directory = self._directory
        if self._delivered.get(source, START) >= position:
            return True
        if source in directory.map.retired:
            if not self._kept_as:
                raise CursorExpired(f"{source} was removed before its changes were read.")
            self._delivered[source] = position  # it stayed until the subscription had read it
        elif self._kept_as and source not in self._units and source in directory.units:
            try:  # another segment's reader has it
                saved = await ask(directory.units[source], FindCursor(self._kept_as))
                self._delivered[source] = saved
            except (Unavailable, Overloaded) as obstacle:
                self._page.obstacle = obstacle
        return self._delivered.get(source, START) >= position
