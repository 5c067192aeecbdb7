"""Filling one page of a stream from the units' logs."""

import asyncio

from msgspec.structs import replace

from sherpa.feed.cursors import Cursor
from sherpa.feed.outages import Outages
from sherpa.feed.pages import PAGE_BYTES, PAGE_SECONDS, PART_BYTES, PART_EVENTS, Page
from sherpa.log.format import START, Position
from sherpa.model.errors import CursorExpired, Overloaded, Unavailable
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, ask
from sherpa.runtime.answers import now
from sherpa.storage.calls import FindCursor
from sherpa.storage.stream_calls import EventsPart, ReadEvents, View

_UNITS_AT_ONCE = 8


class Changes:
    """A unit that is down holds up only the keys that are on it, or were."""

    def __init__(
        self, directory: Directory, outages: Outages, view: View, cursor: Cursor, units: list[str]
    ) -> None:
        self._directory = directory
        self._outages = outages
        self._view = view
        self._units = units
        self._places = cursor.places | {unit: cursor.place_in(unit) for unit in units}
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
            reads = (
                self._read_part(unit, left // count, self._room // count + 1) for unit in asked
            )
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

    async def _read_part(self, unit: str, events: int, size: int) -> EventsPart | None:
        most = min(events, PART_EVENTS), min(size, PART_BYTES)
        call = ReadEvents(self._view, self._places[unit], dict(self._delivered), *most)
        return await self._ask(unit, call)

    async def _ask[R](self, unit: str, call: Call[R]) -> R | None:
        if (link := self._directory.units.get(unit)) and unit not in self._outages.causes:
            try:
                return await ask(link, call)
            except (Unavailable, Overloaded) as cause:
                self._outages.note(unit, cause)
        self._page.obstacle = self._outages.causes.get(unit, self._page.obstacle)
        return None

    def _take(self, unit: str, part: EventsPart) -> None:
        self._places[unit], self._delivered[unit] = part.place, part.place.position
        self._page.is_dropped |= part.is_dropped
        self._page.events += [(sequence, event, unit) for sequence, event in part.events]
        self._room -= sum([len(event) for _, event in part.events])

    async def _is_delivered(self, source: str, position: Position) -> bool:
        kept_as = self._view.kept_as
        if self._delivered.get(source, START) >= position:
            return True
        if source in self._directory.map.retired:
            if not kept_as:
                raise CursorExpired(f"{source} has been removed, and with it some of the changes.")
            self._delivered[source] = position  # it stayed until the subscription had read it
        elif kept_as and source not in self._units:  # another segment's reader has it
            self._delivered[source] = await self._ask(source, FindCursor(kept_as)) or START
        return self._delivered.get(source, START) >= position
