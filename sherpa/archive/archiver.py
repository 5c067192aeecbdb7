"""The archiver's loops, and its answers. Nothing that it does, or fails to do, holds up a write."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from math import inf
from typing import Any, NoReturn

from sherpa.archive.contents import Contents, Life, as_text
from sherpa.archive.copying import SEGMENT_BYTES, copy_log
from sherpa.archive.rebuilding import rebuild
from sherpa.archive.retention import Retention
from sherpa.archive.snapshots import take_snapshot
from sherpa.archive.stock import Stock
from sherpa.control.archive_calls import CURSOR, DescribeArchive, FindSafeTime
from sherpa.control.stream_calls import TakeMoment
from sherpa.feed.feed import open_cursor
from sherpa.model.errors import SherpaError
from sherpa.model.replies import ArchiveInfo
from sherpa.model.stamps import time_ns_of
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, ask
from sherpa.runtime.answers import Respond, now, respond_with, spawn
from sherpa.storage.archive_calls import ReadArchived
from sherpa.storage.calls import Report, UnitReport

ROUND_SECONDS = 10.0
_LOOK_SECONDS = 0.5
_FLUSH_SECONDS = 15.0
_PRUNE_SECONDS = 60.0
_STOCK_SECONDS = 3600.0
_LONGEST_PAUSE_SECONDS = 10.0
_WARN_SECONDS = 60.0

logger = logging.getLogger(__name__)


class Archiver:
    def __init__(
        self,
        directory: Directory,
        stock: Stock,
        url: str,
        retention: Retention,
        wall_ns: Callable[[], int],
    ) -> None:
        self._directory, self._stock, self._url = directory, stock, url
        self._retention, self._wall_ns = retention, wall_ns
        self._copying = asyncio.Lock()
        self._is_in_step = False  # with what the archive holds
        self._copied_at = self._pruned_at = self._stocked_at = now()
        self._problems: dict[str, str] = {}
        self.has_a_snapshot = asyncio.Event()

    async def run(self) -> None:
        """Ends only by failing."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._repeat("Copying logs", self._copy_if_due))
            tasks.create_task(self._repeat("A snapshot or a rebuild", self._keep_house))

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        respond_with(self._answer(call), respond)

    async def _answer(self, call: Call[Any]) -> object:
        if isinstance(call, ReadArchived):
            return await self._stock.read(call)
        if isinstance(call, FindSafeTime):
            async with self._copying:
                await self._stock.take_stock()
            return as_text(time_ns) if (time_ns := self._stock.safe_before_ns) else None
        assert isinstance(call, DescribeArchive)
        unfinished = None
        if call.flush:
            copying = spawn(self._attempt("Copying logs", self._copy))
            _, unfinished = await asyncio.wait([copying], timeout=_FLUSH_SECONDS)
        contents = self._stock.contents
        latest = as_text(contents.through_ns) if contents.through_ns else None
        slow = "Copying logs has not finished, and goes on." if unfinished else None
        problem = " ".join(self._problems.values()) or slow
        return ArchiveInfo(self._url, contents.earliest(), latest, self._stock.size, problem)

    async def _repeat(self, what: str, work: Callable[[], Awaitable[None]]) -> NoReturn:
        unhindered_at = now()
        while True:
            began = now()
            await self._attempt(what, work)
            if what not in self._problems:
                unhindered_at = now()
            elif now() > unhindered_at + _WARN_SECONDS:
                logger.warning("The archive is falling behind. %s", self._problems[what])
                unhindered_at = inf  # said once
            # Work that is lost after a long run is not taken up again at once.
            pause = min(now() - began, _LONGEST_PAUSE_SECONDS) if what in self._problems else 0
            await asyncio.sleep(pause + _LOOK_SECONDS)

    async def _attempt(self, what: str, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except SherpaError as obstacle:
            self._problems[what] = f"{what} is held up. {obstacle}"
        else:
            self._problems.pop(what, None)

    async def _copy_if_due(self) -> None:
        directory, stock = self._directory, self._stock
        await directory.refresh()
        asked = (ask(link, Report()) for link in directory.units.values())
        reports = zip(
            directory.units, await asyncio.gather(*asked, return_exceptions=True), strict=False
        )
        behind = [
            r.last_event.offset - stock.end_of(u) for u, r in reports if isinstance(r, UnitReport)
        ]
        living = {table for table, life in stock.contents.tables.items() if not life.dropped_ns}
        has_news = max(behind, default=0) > 0 or living != {
            table.id for table in directory.map.tables
        }
        is_awaited = "leaving" in directory.map.roster.values()
        is_due = is_awaited or now() > self._copied_at + ROUND_SECONDS
        if not self._is_in_step or (has_news and is_due) or max(behind, default=0) > SEGMENT_BYTES:
            await self._copy()

    async def _copy(self) -> None:
        """A unit that is down keeps `through_ns` where it is, but not the others' logs out."""
        directory, stock = self._directory, self._stock
        async with self._copying:
            is_stale = not self._is_in_step or now() > self._stocked_at + _STOCK_SECONDS
            if is_stale or await stock.has_vanished():
                await stock.take_stock()
                self._stocked_at = now()
            self._is_in_step, self._copied_at = False, now()
            obstacles, through_ns = list[SherpaError](), 0
            try:
                if CURSOR not in directory.map.cursors:
                    await open_cursor(directory, CURSOR)
                through_ns = time_ns_of((await ask(directory.controller, TakeMoment())).sequence)
            except SherpaError as obstacle:
                obstacles.append(obstacle)
            await directory.refresh()
            tables = {
                table.id: Life(table.name, table.definition, 0) for table in directory.map.tables
            }
            held = set(directory.atlas.held_by(directory.region))
            ends = {unit: last.offset for unit, last in directory.map.retired.items()}
            for unit, link in directory.units.items():
                try:
                    await copy_log(stock, unit, link)
                except SherpaError as obstacle:
                    obstacles.append(obstacle)
            if obstacles:
                raise obstacles[0]

            def advance(contents: Contents) -> None:
                contents.through_ns = max(through_ns, contents.through_ns)
                for unit in [*ends, *stock.segments]:
                    known = contents.ends.get(unit, 0), ends.get(unit, 0), stock.end_of(unit)
                    contents.ends[unit] = max(known)
                contents.tables = tables | contents.tables  # some began before the log, or in a gap
                for table, life in contents.tables.items():
                    if table not in held and life.created_ns < through_ns:
                        life.dropped_ns = life.dropped_ns or through_ns

            await stock.amend(advance)
            self._is_in_step = True

    async def _keep_house(self) -> None:
        """Rebuilds, snapshots and pruning take turns, so none loses a file that it is reading."""
        directory, stock = self._directory, self._stock
        if (units := directory.map.rebuilding) and directory.units.keys() >= set(units):
            self._is_in_step = False  # an operator may have mended the archive since
            await self._copy()
            await rebuild(directory, stock, units)
        if not stock.is_known or directory.map.rebuilding:
            return
        if is_due := stock.wants_snapshot(self._retention):
            await stock.remove_unlisted_snapshots()
            await take_snapshot(directory, stock)
            await self._copy()
        self.has_a_snapshot.set()
        if is_due or now() > self._pruned_at + _PRUNE_SECONDS:
            self._pruned_at = now()
            async with self._copying:
                await stock.prune(self._retention, self._wall_ns())
            await stock.remove_unlisted_snapshots()
