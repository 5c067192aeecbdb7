"""The primary's dealings with one standby: sending it the log, and renewing its lease."""

import asyncio
import logging
from collections.abc import Callable
from math import inf
from typing import NoReturn

from sherpa.log.format import START, Batch, Position
from sherpa.log.log import Log
from sherpa.model.errors import Conflict, CursorExpired, Deposed, SherpaError
from sherpa.model.limits import MIB
from sherpa.rpc.calls import Call, ask
from sherpa.runtime.groups import task_group
from sherpa.standby.calls import BEAT_SECONDS, LEASE_SECONDS, Append, Beat, Holding, Outrun
from sherpa.standby.lineup import Copy, Lineup
from sherpa.standby.replica import Seat

_PART_BYTES = MIB
_STUCK_BEATS = 50  # with one sync unfinished. Then the beats stop, so that a standby takes over

logger = logging.getLogger(__name__)


class Feeder:
    def __init__(
        self, seat: Seat, copy: Copy, log: Log, lineup: Lineup, on_news: Callable[[], None]
    ) -> None:
        self.copy, self.link = copy, seat.links.to(copy.address)
        self._steady, self._log, self._on_news = seat.steady, log, on_news
        self._term, self._lacks = lineup.term, lineup.lacks
        self.wake = asyncio.Event()
        self.has: Position | None = None  # on its disk, as in our log
        self.lease_until = -inf
        self.is_near = False  # it has all that had committed when it was last sent some
        self.is_ahead = False
        self.was_heard = False
        self._is_deaf = self._is_stuck = False

    @property
    def is_failing(self) -> bool:
        return self._is_deaf or self._is_stuck

    async def run(self) -> None:
        async with task_group() as tasks:
            tasks.create_task(self._keep_beating())
            tasks.create_task(self._keep_feeding())

    async def _keep_beating(self) -> NoReturn:
        log, stuck_at, stuck_beats = self._log, START, 0
        while True:
            stuck_beats = stuck_beats + 1 if log.is_syncing and log.end == stuck_at else 0
            stuck_at, sent_at = log.end, self._steady()
            if stuck_beats < _STUCK_BEATS:
                try:
                    await self._ask(Beat(self._term, self.copy.id, log.end))
                    self.lease_until, self._is_deaf = sent_at + LEASE_SECONDS, False
                    self.was_heard = True
                except SherpaError:
                    self._is_deaf, self.is_near = True, False
                self._on_news()
                self.wake.set()
            await asyncio.sleep(BEAT_SECONDS)

    async def _keep_feeding(self) -> NoReturn:
        while True:
            try:
                await self._feed()
            except SherpaError:
                self._is_stuck, self.is_near = True, False
                self._on_news()
            await asyncio.sleep(BEAT_SECONDS)

    async def _feed(self) -> NoReturn:
        log = self._log
        after = self._place_of(await self._ask(Append(self._term, self.copy.id, START, [])))
        while True:
            goal = log.end
            if batches := await self._batches_after(after):
                held = await self._ask(Append(self._term, self.copy.id, after, batches))
                after = held.written if held.written == batches[-1][1] else self._place_of(held)
            self.has, self._is_stuck, self.is_near = after, False, after.offset >= goal.offset
            self._on_news()
            if after == log.written:
                self.wake.clear()
                await self.wake.wait()

    def _place_of(self, held: Holding) -> Position:
        log = self._log
        if held.written in (log.end, log.written):
            return held.written
        if self._lacks(held.settled) or held.settled.offset > log.end.offset:
            if not self.is_ahead:
                logger.warning(
                    "%s has writes that this older copy lacks. It is left as it is, and not fed "
                    "until its folder is emptied.",
                    self.copy.name,
                )
            self.is_ahead = True
            raise Conflict(f"{self.copy.name} is ahead.")
        return held.settled

    async def _batches_after(self, after: Position) -> list[Batch]:
        log = self._log
        if after == log.written:
            return []
        try:
            batches = await log.read_own(after.offset, _PART_BYTES)
        except CursorExpired:
            await self._ask(Outrun(self._term, self.copy.id, after))
            raise
        if log.unsettled and (batches[-1][1] if batches else after) == log.end:
            return [*batches, log.unsettled]
        return batches

    async def _ask[R](self, call: Call[R]) -> R:
        try:
            return await ask(self.link, call)
        except Conflict:
            raise Deposed(f"{self.copy.name} follows a newer primary.") from None
