"""A table's stream, page by page. Everything about a reader is in its cursor, so any router can
serve its next page."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from sherpa.control.roster import number_of
from sherpa.control.stream_calls import StartAgain, TakeMoment
from sherpa.feed import subscriptions
from sherpa.feed.bells import Bells
from sherpa.feed.changes import Changes
from sherpa.feed.cursors import Cursor
from sherpa.feed.outages import Outages
from sherpa.feed.pages import Page, Wish
from sherpa.feed.snapshots import read_snapshot
from sherpa.model.errors import CursorExpired, NotFound, TableNotFound, Unavailable
from sherpa.model.stamps import Stamp, stamp_at, time_ns_of
from sherpa.model.subscriptions import Progress, Stage, Subscription
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently
from sherpa.runtime.answers import now
from sherpa.runtime.budget import Budget, out_of_buffers
from sherpa.storage.bookmarks import Place
from sherpa.storage.events import marker
from sherpa.storage.stream_calls import View

_PAGES_AT_ONCE = 8
_GATHER_SECONDS = 0.005  # or a quick reader would have a busy unit serve a page for every commit
_LOOK_SECONDS = 1.0
_RETRY_SECONDS = 0.05


class Streams:
    def __init__(self, directory: Directory, budget: Budget) -> None:
        self._directory = directory
        self._budget = budget
        self._outages = Outages(directory)
        self._bells = Bells(directory)
        self._turns = asyncio.Semaphore(_PAGES_AT_ONCE)

    async def open(self, table: str, start: str) -> Cursor:
        directory = self._directory
        route = await persistently(partial(directory.current_route, table))
        if start == "start":
            return Cursor(route.table.id, route.hashed, Progress(stamp_at(0), "changes"))
        moment = await persistently(partial(ask, directory.controller, TakeMoment()))
        progress = Progress(moment.sequence, "snapshot" if start == "snapshot" else "changes")
        places = {unit: Place(at, moment.sequence) for unit, at in moment.starts.items()}
        return Cursor(route.table.id, route.hashed, progress, places, losses=moment.losses)

    async def page(
        self, wish: Wish, cursor: Cursor | None, seconds: float, is_wanted: Callable[[], bool]
    ) -> Page:
        """Waits that long for a first event. A subscription needs no cursor."""
        deadline = now() + seconds
        if cursor and cursor.keeps_up and seconds:
            await asyncio.sleep(_GATHER_SECONDS)
        while True:
            async with self._turns:
                if self._budget.spent:
                    raise out_of_buffers()
                page = await self._attempt(wish, cursor)
            cursor, left = page.after, deadline - now()
            if page.events:
                return page
            if left <= 0 or not is_wanted():
                if page.obstacle:
                    raise Unavailable(str(page.obstacle))
                return page
            ends = {unit: cursor.places[unit].position for unit in page.drained}
            pause = _LOOK_SECONDS if page.caught_up else _RETRY_SECONDS
            await self._bells.any_of(cursor.table, ends, min(left, pause))

    async def _attempt(self, wish: Wish, cursor: Cursor | None) -> Page:
        directory = self._directory
        if cursor and cursor.progress.stage == "ended":
            raise TableNotFound(f"Table {wish.table!r} was dropped, and its stream has ended.")
        kept = None
        if wish.subscription is not None:
            kept, cursor = await subscriptions.resume(directory, wish, cursor)
        assert cursor is not None
        if kept is None and cursor.losses < len(directory.map.lost):
            raise CursorExpired("A unit was lost, and some changes with it. Start from a snapshot.")
        try:
            return await self._read(wish, cursor, kept)
        except CursorExpired as expiry:
            if wish.subscription and await self._is_dropped(cursor):
                return _marked(wish, cursor, b"drop", "ended")
            if kept is None or await subscriptions.lag_seconds(directory, kept.cursor) is not None:
                advice = "Read it from its last commit" if kept else "Start from a snapshot"
                raise CursorExpired(f"{expiry} {advice}.") from None
            await ask(directory.controller, StartAgain(kept.number))
        except NotFound:  # the units have heard of a change to it before this router has
            if kept is None:
                raise
        await directory.refresh()
        kept, cursor = await subscriptions.resume(directory, wish, cursor)
        return await self._read(wish, cursor, kept)

    async def _read(self, wish: Wish, cursor: Cursor, kept: Subscription | None) -> Page:
        """The first segment sends what is about the whole table, and the others wait for that."""
        directory, stage = self._directory, cursor.progress.stage
        include, kept_as = (kept.include, kept.cursor) if kept else (wish.include, None)
        since = cursor.progress.since
        view = View(cursor.table, wish.table, cursor.hashed, include, since, kept_as)
        dropped, segment = await self._is_dropped(cursor), wish.segment
        if segment and segment.number and (dropped or stage != "changes"):
            return Page(cursor, cursor)
        if stage != "changes" and dropped:
            return _marked(wish, cursor, b"drop", "ended")
        if stage == "gap":
            return _marked(wish, cursor, b"gap", "snapshot")
        if stage == "snapshot":
            try:
                return await read_snapshot(directory, view, cursor, wish.limit)
            except TableNotFound:
                return Page(cursor, cursor)
        units = list(directory.units)
        if segment and not dropped:
            units = [unit for unit in units if number_of(unit) % segment.count == segment.number]
        changes = Changes(directory, self._outages, view, cursor, units)
        page = await changes.read(wish.limit)
        if dropped and page.caught_up and not page.events:
            return _marked(wish, page.after, b"drop", "ended")
        if page.is_dropped and not dropped:  # the map in hand is older than the drop
            await directory.refresh_if_possible()
        return replace(page, caught_up=False) if dropped or page.is_dropped else page

    async def _is_dropped(self, cursor: Cursor) -> bool:
        directory = self._directory
        if cursor.table in directory.routes:
            return False
        try:
            await persistently(partial(directory.current_route, cursor.table))
        except TableNotFound:
            return True
        return False


def _marked(wish: Wish, cursor: Cursor, op: bytes, stage: Stage) -> Page:
    """A page of one event, which leads to this stage."""
    since = cursor.progress.since
    event = marker(wish.table, op, _above_all(cursor) if stage == "ended" else since)
    after = replace(cursor, progress=Progress(since, stage))
    return Page(cursor, after, [(b"", event, "")], caught_up=stage == "ended")


def _above_all(cursor: Cursor) -> Stamp:
    latest = max([cursor.progress.since, *(place.passed for place in cursor.places.values())])
    return stamp_at(time_ns_of(latest) + 1)
