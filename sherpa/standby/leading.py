"""A primary: which standbys its commits and reads wait for, and giving up its place.

It waits for a standby from before the controller lists that as in sync until after the controller
has struck it off. So whichever one is promoted has every commit, and can end the lease.
"""

import asyncio
import logging
from contextlib import suppress
from math import inf
from typing import NoReturn

from sherpa.model.errors import Conflict, Deposed, DiskFull, NotYet, SherpaError, Unavailable
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.runtime.groups import task_group
from sherpa.standby import calls
from sherpa.standby.feeding import Feeder
from sherpa.standby.lineup import Lineup
from sherpa.standby.replica import NOTHING, Replica, Seat
from sherpa.standby.seeding import Seeder

_RETRY_SECONDS = 0.1
_DRAIN_SECONDS = 1.0
_DRAIN_STEP_SECONDS = 0.001

logger = logging.getLogger(__name__)


class _Standby:
    def __init__(self, feeder: Feeder, task: asyncio.Task[None], is_listed: bool) -> None:
        self.feeder, self.task = feeder, task
        self.is_awaited = is_listed
        self.is_level = is_listed  # it has missed no commit since it was awaited
        self.may_be_listed = is_listed

    @property
    def is_fit(self) -> bool:
        return self.is_level and not self.feeder.is_failing


class Primary:
    def __init__(self, seat: Seat, replica: Replica, lineup: Lineup, patient_until: float) -> None:
        self._patient_until = patient_until  # with a standby that it has not heard from
        self._seat, self._replica, self._log = seat, replica, replica.log
        self.lineup, self.term = lineup, lineup.term
        self.seeder = Seeder(replica, lineup.term)
        self.serves_until = -inf
        self.has_handed_over = False
        self.restless = asyncio.Event()  # the lineup may need a look, or a change
        self._standbys: dict[str, _Standby] = {}
        self._is_open = False
        self._end = ""  # why it is no longer the primary
        self._copied: asyncio.Future[None] | None = None
        self._reseating = asyncio.Lock()

    async def run(self, granted_until: float, has_begun: asyncio.Event) -> NoReturn:
        """Sets `has_begun` once the log's tail has committed, and no earlier primary can serve."""
        async with task_group() as self._tasks:
            await self._begin()
            self._tasks.create_task(self._keep_reseating())
            await self._log.lead(self.term, self)
            if self._standbys:
                with suppress(DiskFull):  # it displaces a batch that only some other copy has
                    await self._log.append_and_replay(NOTHING)
            while (left := granted_until - self._seat.steady()) > 0:
                await asyncio.sleep(left)
            has_begun.set()
        raise AssertionError  # for the type checker: the group never ends

    def set_open(self, is_open: bool) -> None:
        self._is_open = is_open
        self._review()

    def end(self, reason: str) -> None:
        self._end = self._end or reason
        self.restless.set()

    def copy_unsettled(self) -> asyncio.Future[None] | None:
        if not self._standbys:
            return None
        copied = self._copied = asyncio.get_running_loop().create_future()
        for standby in self._standbys.values():
            standby.feeder.wake.set()
        self._review()
        return copied

    def needed_from(self) -> int | None:
        feeders = (standby.feeder for standby in self._standbys.values())
        behind = (each.has.offset for each in feeders if each.has and not each.is_failing)
        return min([*behind, *self.seeder.needed()], default=None)

    async def hand_over(self, to: str | None) -> None:
        """To any standby that is in sync, if none is named."""
        group = self._seat.group
        if not (heirs := [n for n, s in self._standbys.items() if s.is_fit and to in (None, n)]):
            raise Conflict(f"{to} is not in sync with the primary of {group}.")
        async with self._reseating:
            await self._look()
            if not (heirs := [name for name in heirs if name in self.lineup.in_sync]):
                raise Conflict(f"{to} is not yet listed as in sync. Retry shortly.")
            was_open, deadline = self._is_open, now() + _DRAIN_SECONDS
            self.set_open(False)
            try:
                await asyncio.sleep(0)  # for calls that were let in, and have yet to begin
                while self._replica.is_committing and now() < deadline:
                    await asyncio.sleep(_DRAIN_STEP_SECONDS)
                # It stays in sync until its heir strikes it off, in case the heir has just died.
                await self._give_place_to(heirs[0], self.lineup.in_sync)
            finally:
                self.set_open(was_open and not self.has_handed_over)

    async def _give_place_to(self, heir: str, in_sync: tuple[str, ...]) -> None:
        seat, link = self._seat, self._standbys[heir].feeder.link
        seating = calls.Reseat(seat.group, self.lineup.version, heir, in_sync)
        lineup = await ask(seat.controller, seating)
        self.has_handed_over = True
        with suppress(SherpaError):  # or else it finds out by itself
            await ask(link, calls.TakeOver(lineup))
        self.end(f"It has handed {seat.group} over to {heir}.")

    async def _begin(self) -> None:
        beginning = calls.Begin(self._seat.group, self.term, self._log.written)
        while len(self.lineup.copies) > 1:
            with suppress(SherpaError):
                self.lineup = await ask(self._seat.controller, beginning)
                break
            await asyncio.sleep(_RETRY_SECONDS)
        if self.lineup.term != self.term:
            raise Deposed(f"{self.lineup.primary} is now the primary of {self._seat.group}.")
        self._adopt(self.lineup)

    def _review(self) -> None:
        written, serves_until, is_copied = self._log.written, inf, True
        for name, standby in self._standbys.items():
            feeder = standby.feeder
            if feeder.is_failing:
                if not standby.may_be_listed:
                    standby.is_awaited = standby.is_level = False
            elif not standby.is_awaited and feeder.is_near and self._is_open:
                standby.is_awaited = feeder.lease_until > self._seat.steady()
            if standby.is_awaited:
                standby.is_level |= feeder.has == written
                is_copied &= feeder.has == written
                serves_until = min(serves_until, feeder.lease_until)
            if not standby.is_fit == standby.may_be_listed == (name in self.lineup.in_sync):
                self.restless.set()
        self.serves_until = serves_until if self._is_open else -inf
        if is_copied and self._copied:
            copied, self._copied = self._copied, None
            if not copied.cancelled():
                copied.set_result(None)

    async def _keep_reseating(self) -> NoReturn:
        while True:
            await self.restless.wait()
            self.restless.clear()
            if self._end:
                raise Deposed(self._end)
            try:
                async with self._reseating:
                    await self._look()
                    await self._reseat()
            except SherpaError:
                self.restless.set()
                await asyncio.sleep(_RETRY_SECONDS)

    async def _look(self) -> None:
        lineup = await ask(self._seat.controller, calls.Look(self._seat.group))
        if lineup.log_id != self.lineup.log_id:
            raise Unavailable("The controller has lost its catalog.")
        if lineup.term != self.term:
            self.end(f"{lineup.primary} is now the primary of {self._seat.group}.")
            raise Conflict(self._end)
        self._adopt(lineup)

    async def _reseat(self) -> None:
        seat, standbys, listed = self._seat, self._standbys, self.lineup.in_sync
        if ahead := [name for name, s in standbys.items() if s.feeder.is_ahead and name in listed]:
            self.set_open(False)
            return await self._give_place_to(ahead[0], tuple(ahead))
        unheard = [
            name for name in listed if name in standbys and not standbys[name].feeder.was_heard
        ]
        if unheard and now() < self._patient_until:
            raise NotYet(f"{unheard[0]} may yet start.")
        fit = [name for name, standby in standbys.items() if standby.is_fit]
        if all((n in fit) == (n in listed) == s.may_be_listed for n, s in standbys.items()):
            return None
        for name in fit:
            standbys[name].may_be_listed = True
        seating = calls.Reseat(
            seat.group, self.lineup.version, seat.copy.name, (seat.copy.name, *fit)
        )
        self.lineup = await ask(seat.controller, seating)
        for name, standby in standbys.items():
            standby.may_be_listed = name in fit
            if (name in fit) != (name in listed):
                logger.warning("%s is %s sync.", name, "in" if name in fit else "out of")
        return self._review()

    def _adopt(self, lineup: Lineup) -> None:
        self.lineup = lineup
        for name, standby in list(self._standbys.items()):
            if lineup.copies.get(name) != standby.feeder.copy:
                self._standbys.pop(name).task.cancel()
        for name, copy in lineup.copies.items():
            if name != lineup.primary and name not in self._standbys:
                feeder = Feeder(self._seat, copy, self._log, lineup, self._review)
                task = self._tasks.create_task(feeder.run())
                self._standbys[name] = _Standby(feeder, task, name in lineup.in_sync)
        self._review()
