"""Following every unit's log at once.

A key's changes are in one log until its shard moves, and then in another. So on meeting "handed in
from (source, p)" a reader waits until the source is delivered through p. That one rule orders them.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NoReturn

from sherpa.control.calls import SetCursor
from sherpa.log.format import START, Position
from sherpa.model import keys
from sherpa.model.errors import CursorExpired, DiskFull, Overloaded, Unavailable
from sherpa.model.limits import MIB
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, R, ask
from sherpa.storage.calls import FindCursor, LogBatch, ReadLog, SaveCursor
from sherpa.storage.entries import Change, HandedIn, TableDropped

Cursor = dict[str, Position]  # a unit that is missing from it is read from its start
Event = Change | TableDropped
Sink = Callable[[list[Event]], Awaitable[None]]

_EVERY_TABLE = keys.table_prefix(1), keys.LAST
_RETRY_SECONDS = 0.1
_UNSAVED_BYTES = MIB  # of log with no news in it


class _UnitRemoved(Exception):
    pass


class Feed:
    """Hands each change to the sink at least once. The sink is called for several units at a time,
    but never for one key twice at a time. Raises `CursorExpired` rather than skip anything.

    A feed with a `name` keeps its place on the units, where that holds the log. Processes can then
    divide it among them, each taking the units that its `share` accepts.
    """

    def __init__(
        self,
        directory: Directory,
        sink: Sink,
        start: str | Cursor,
        share: Callable[[str], bool] = lambda unit: True,
    ) -> None:
        self._directory = directory
        self._sink = sink
        self._name = start if isinstance(start, str) else None
        self._share = share
        self.delivered: Cursor = {} if isinstance(start, str) else dict(start)

    async def run(self) -> NoReturn:
        followed: set[str] = set()
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    await self._directory.refresh_if_possible()
                    known = [*self._directory.map.members, *self._directory.map.retired]
                    for unit in filter(self._share, known):
                        if unit not in followed:
                            followed.add(unit)
                            tasks.create_task(self._follow(unit))
                    await asyncio.sleep(5 * _RETRY_SECONDS)
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        raise AssertionError  # for the type checker: the group never ends

    async def _follow(self, unit: str) -> None:
        try:
            if self._name is not None:
                self.delivered[unit] = await self._ask(unit, FindCursor(self._name))
            position = self.delivered.setdefault(unit, START)
            while True:
                part = await self._ask(unit, ReadLog(position, _EVERY_TABLE, wait=True))
                await self._deliver(unit, part.batches)
                position = part.position
                # Saving writes to the log, which must not itself call for another save.
                unsaved = position.offset - self.delivered[unit].offset
                if part.batches or self._name is None or unsaved > _UNSAVED_BYTES:
                    await self._advance(unit, position)
        except _UnitRemoved:
            # A unit stays until every named cursor has read it.
            if not self._name and self.delivered[unit] < self._directory.map.retired[unit]:
                raise CursorExpired(f"{unit} was removed before its changes were read.") from None

    async def _deliver(self, unit: str, batches: list[LogBatch]) -> None:
        events: list[Event] = []
        for index, batch in enumerate(batches):
            for handover in (each for each in batch.entries if isinstance(each, HandedIn)):
                if index:  # the source's reader may in turn be waiting for these
                    await self._hand_over(events)
                    await self._advance(unit, batches[index - 1].end)
                await self._until_delivered(handover.source, handover.position)
            events += (each for each in batch.entries if isinstance(each, Event))
        await self._hand_over(events)

    async def _hand_over(self, events: list[Event]) -> None:
        if events:
            await self._sink(events.copy())
            events.clear()

    async def _advance(self, unit: str, position: Position) -> None:
        if self._name is not None:
            await self._ask(unit, SaveCursor(self._name, position))
        self.delivered[unit] = position

    async def _until_delivered(self, source: str, position: Position) -> None:
        while self.delivered.get(source, START) < position:
            if self._name is not None:
                try:
                    if await self._ask(source, FindCursor(self._name)) >= position:
                        return
                except _UnitRemoved:
                    return
            await asyncio.sleep(_RETRY_SECONDS / 10)

    async def _ask(self, unit: str, call: Call[R]) -> R:
        while unit not in self._directory.map.retired:
            try:
                if link := self._directory.units.get(unit):
                    return await ask(link, call)
            except (Unavailable, Overloaded, DiskFull):
                pass
            await asyncio.sleep(_RETRY_SECONDS)
        raise _UnitRemoved


async def open_cursor(directory: Directory, name: str) -> None:
    """It will see every change made after this returns. It is safe to call again."""
    await ask(directory.controller, SetCursor(name, kept=True))


async def close_cursor(directory: Directory, name: str) -> None:
    await ask(directory.controller, SetCursor(name, kept=False))
