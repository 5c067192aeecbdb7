"""Following every unit's log at once.

A key's changes are in one log until its shard moves, and then in another. So on meeting "handed in
from (source, p)" a reader waits until the source is delivered through p. That one rule orders them.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from typing import NoReturn

from sherpa.control.calls import SetCursor
from sherpa.log.format import START, Position
from sherpa.model import keys
from sherpa.model.errors import CursorExpired, DiskFull, Overloaded, Unavailable
from sherpa.model.limits import MIB
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, ask
from sherpa.runtime.groups import task_group
from sherpa.storage.calls import FindCursor, LogPart, ReadLog, SaveCursor
from sherpa.storage.entries import Change, Entry, HandedIn, Receipt, TableDropped

type Cursor = dict[str, Position]  # a unit that is missing from it is read from its start
Event = Change | Receipt | TableDropped
type Sink = Callable[[str, list[Event]], Awaitable[None]]  # takes a unit's name, and its events

EVERY_TABLE = keys.table_prefix(1), keys.LAST
_PASSING = Unavailable, Overloaded, DiskFull
_RETRY_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.0
_SAVE_SECONDS = 0.1
_GATHER_SECONDS = 0.012  # at the log's end, so that a busy unit is not read for every commit
_UNSAVED_BYTES = MIB  # of log with no news in it
_WINDOW_BYTES = 8 * MIB


class _UnitRemoved(Exception):
    pass


class Feed:
    """Hands each change to the sink at least once, and raises `CursorExpired` rather than skip one.
    If the sink raises an error that may pass, it is handed that unit's events again, in order.

    The sink is called for several units at a time. With a `window` of 1 it never has one key twice
    at a time. With more, it is handed that many of a unit's parts before the first is done.

    A feed with a `name` keeps its place on the units, where that holds the log. Processes can then
    divide it among them, each taking the units that its `share` accepts.
    """

    def __init__(
        self,
        directory: Directory,
        sink: Sink,
        start: str | Cursor,
        share: Callable[[str], bool] = lambda unit: True,
        window: int = 1,
        but_from: int = 0,
    ) -> None:
        self._directory = directory
        self._sink = sink
        self._name = start if isinstance(start, str) else None
        self._share = share
        self._window = window
        self._but_from = but_from  # a region whose changes are left out
        self._taken: Cursor = {}  # by the sink
        self.delivered: Cursor = {} if isinstance(start, str) else dict(start)  # and saved

    async def run(self) -> NoReturn:
        followed: set[str] = set()
        async with task_group() as tasks:
            while True:
                await self._directory.refresh_if_possible()
                known = [*self._directory.map.members, *self._directory.map.retired]
                for unit in filter(self._share, known):
                    if unit not in followed:
                        followed.add(unit)
                        tasks.create_task(self._follow(unit))
                await asyncio.sleep(5 * _RETRY_SECONDS)

    async def _follow(self, unit: str) -> None:
        try:
            if self._name is not None:
                self.delivered[unit] = await self._ask(unit, FindCursor(self._name))
            self._taken[unit] = self.delivered.setdefault(unit, START)
            worth_saving = asyncio.Event()
            async with task_group() as tasks:
                tasks.create_task(self._keep_saving(unit, worth_saving))
                await self._keep_streaming(unit, worth_saving)
        except _UnitRemoved:
            # A unit stays until every named cursor has read it.
            shard_map = self._directory.map
            if not self._name and (
                unit in shard_map.lost or self.delivered[unit] < shard_map.retired[unit]
            ):
                raise CursorExpired(f"{unit} was removed before its changes were read.") from None

    async def _keep_streaming(self, unit: str, worth_saving: asyncio.Event) -> NoReturn:
        pause = 0.0
        while True:
            began_at = self._taken[unit]
            try:
                await self._stream(unit, worth_saving)
            except CursorExpired:
                if not await self._skip_to_cursor(unit):
                    raise
            except _PASSING:
                stuck = self._taken[unit] == began_at
                pause = min(2 * pause + _RETRY_SECONDS / 10, _LONGEST_PAUSE_SECONDS) if stuck else 0
            await asyncio.sleep(pause)

    async def _skip_to_cursor(self, unit: str) -> bool:
        """Another process with this name, such as our predecessor, may have delivered more."""
        saved = await self._ask(unit, FindCursor(self._name)) if self._name else START
        if is_further := saved > self._taken[unit]:
            self._taken[unit] = self.delivered[unit] = saved
        return is_further

    async def _stream(self, unit: str, worth_saving: asyncio.Event) -> NoReturn:
        """The window opens by one with each part taken, so a sink that fails is sent little."""

        async def hand_over(
            entries: list[Entry], end: Position, has_news: bool, last: Awaitable[None] | None
        ) -> None:
            if events := [each for each in entries if isinstance(each, Event)]:
                await self._sink(unit, events)
            if last is not None:
                await last
            self._taken[unit] = end
            if self._name is None:
                self.delivered[unit] = end
            # Saving writes to the log, which must not itself call for another save.
            elif has_news or end.offset - self.delivered[unit].offset > _UNSAVED_BYTES:
                worth_saving.set()

        position, allowed = self._taken[unit], 1
        flying: deque[asyncio.Task[None]] = deque()
        async with task_group() as tasks:
            while True:
                part = await self._ask(unit, ReadLog(position, EVERY_TABLE, True, self._but_from))
                for handovers, entries, position in _stretches(part):
                    for handover in handovers:
                        await self._until_delivered(handover.source, handover.position)
                    while flying and (
                        flying[0].done()
                        or len(flying) >= allowed
                        or position.offset - self._taken[unit].offset > _WINDOW_BYTES
                    ):
                        await flying.popleft()
                        allowed = min(allowed + 1, self._window)
                    last = flying[-1] if flying else None
                    flying.append(
                        tasks.create_task(hand_over(entries, position, bool(part.batches), last))
                    )
                if part.at_end and part.batches:
                    await asyncio.sleep(_GATHER_SECONDS)

    async def _keep_saving(self, unit: str, worth_saving: asyncio.Event) -> None:
        while self._name is not None:
            await worth_saving.wait()
            worth_saving.clear()
            position = self._taken[unit]
            await self._ask(unit, SaveCursor(self._name, position))
            self.delivered[unit] = position
            await asyncio.sleep(_SAVE_SECONDS)

    async def _until_delivered(self, source: str, position: Position) -> None:
        while self.delivered.get(source, START) < position:
            if self._name is not None:
                try:
                    if await self._ask(source, FindCursor(self._name)) >= position:
                        return
                except _UnitRemoved:
                    return
            await asyncio.sleep(_RETRY_SECONDS / 10)

    async def _ask[R](self, unit: str, call: Call[R]) -> R:
        while unit not in self._directory.map.retired:
            try:
                if link := self._directory.units.get(unit):
                    return await ask(link, call)
            except _PASSING:
                pass
            await asyncio.sleep(_RETRY_SECONDS)
        raise _UnitRemoved


def _stretches(part: LogPart) -> Iterator[tuple[list[HandedIn], list[Entry], Position]]:
    """Cuts before each handover, since its source's reader may in turn be waiting for this one."""
    handovers: list[HandedIn] = []
    entries: list[Entry] = []
    for index, batch in enumerate(part.batches):
        if found := [each for each in batch.entries if type(each) is HandedIn]:
            if index:
                yield handovers, entries, part.batches[index - 1].end
            handovers, entries = found, []
        entries += batch.entries
    yield handovers, entries, part.position


async def open_cursor(directory: Directory, name: str) -> None:
    """It will see every change made after this returns. It is safe to call again."""
    await ask(directory.controller, SetCursor(name, kept=True))


async def close_cursor(directory: Directory, name: str) -> None:
    await ask(directory.controller, SetCursor(name, kept=False))
