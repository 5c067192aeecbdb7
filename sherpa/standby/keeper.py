"""One copy's life: it enlists, is seeded if need be, follows, and leads when it is called.

It never goes back. A primary that loses its place raises `Deposed`, and its process starts again.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from math import inf
from typing import Any, NoReturn, Protocol, get_args

from msgspec.structs import replace

from sherpa.model.errors import (
    CannotStart,
    Conflict,
    CursorExpired,
    Damaged,
    Deposed,
    NotYet,
    Overloaded,
    SherpaError,
    StandingBy,
    Unavailable,
)
from sherpa.rpc.calls import Address, Call, Connect, Link, ask
from sherpa.rpc.links import Links
from sherpa.runtime.answers import Respond, now, respond_with
from sherpa.runtime.groups import task_group
from sherpa.standby import calls, planting
from sherpa.standby.following import Follower, term_is_over
from sherpa.standby.leading import Primary
from sherpa.standby.lineup import Copy, Lineup
from sherpa.standby.replica import Home, Replica, Seat

_OWN_CALLS = frozenset(get_args(calls.CopyCall))
_RETRY_SECONDS = 0.05
_SEED_RETRY_SECONDS = 0.5
# After a handover, until every router has a new map. A write sent to a process as it ends would
# have an unknown outcome.
_LINGER_SECONDS = 0.5
_PATIENCE_SECONDS = 30.0  # for the other copies to go on without this one's lost data

logger = logging.getLogger(__name__)


class Service[R: Replica](Protocol):
    def open(self) -> R:
        """Blocks."""

    def keep_house(self, replica: R) -> Coroutine[Any, Any, None]:
        """What standby and primary both do. Like the next, it ends only by failing."""

    def lead(self, replica: R, serve: Callable[[Link], None]) -> Coroutine[Any, Any, None]: ...


class Keeper[R: Replica]:
    def __init__(
        self,
        group: str,
        address: Address,
        url: str,
        home: Home,
        service: Service[R],
        controller: Link,
        connect: Connect,
        steady: Callable[[], float],
    ) -> None:
        copy = Copy(address, url, planting.own_id(home))
        self._seat = Seat(group, copy, controller, Links(connect), steady)
        self._home, self._service, self._steady = home, service, steady
        self._follower: Follower | None = None
        self._primary: Primary | None = None
        self._served: Link | None = None
        self.replica: R | None = None
        self.was_promoted = False
        self.is_ready = asyncio.Event()  # it serves, or stands by

    @property
    def has_handed_over(self) -> bool:
        return self._primary is not None and self._primary.has_handed_over

    def may_serve(self) -> bool:
        until = self._primary.serves_until if self._primary else -inf
        return until == inf or self._steady() < until

    def standing_by(self) -> StandingBy:
        return StandingBy(f"The primary of {self._seat.group} is changing. Retry shortly.")

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        if type(call) in _OWN_CALLS:
            respond_with(self._answer(call), respond)
        elif self._served and self.may_serve():
            self._served.send(call, respond)
        else:
            respond(self.standing_by())

    async def run(self) -> NoReturn:
        while True:
            try:
                replica = self.replica = self._service.open()
            except Damaged as damage:
                try:
                    lineup = await self._enlist(self._afresh())
                except CannotStart:
                    raise damage from None
                logger.warning("Its folder is damaged, and is replaced from %s.", lineup.primary)
            else:
                lineup = await self._live(replica)
                for thread in self._home.threads:
                    await thread(lambda: None)  # which comes after what they have in hand
                self.replica = None
                replica.close()
            self.is_ready.set()
            await self._plant(lineup)

    async def leave(self) -> None:
        """Before the process stops, a primary hands over if it can."""
        if self._primary:
            with suppress(SherpaError):
                await self._primary.hand_over(to=None)
                await asyncio.sleep(_LINGER_SECONDS)

    async def _live(self, replica: R) -> Lineup:
        """Returns only to be seeded."""
        seat, log = self._seat, replica.log
        enlisting = calls.Enlist(seat.group, seat.copy, log.id, log.written, *replica.highest)
        lineup = await self._enlist(enlisting)
        if lineup.log_id != log.id:
            return lineup
        async with task_group() as tasks:
            housekeeping = tasks.create_task(self._service.keep_house(replica))
            follower = self._follower = Follower(seat, replica, lineup)
            while not follower.is_called:
                self.is_ready.set()
                await follower.watch()
                if not follower.is_called:
                    with suppress(SherpaError):  # it is refused for as long as it is in sync
                        lineup = await self._take_up(self._afresh())
                        break
            self._follower = None
            await follower.writing.acquire()
            if seat == self._seat:
                await self._lead(replica, follower)
            housekeeping.cancel()
        logger.warning("It is too far behind %s, and copies all of its data.", lineup.primary)
        return lineup

    async def _lead(self, replica: R, follower: Follower) -> None:
        def serve(link: Link) -> None:
            self._served = link
            primary.set_open(True)
            self.is_ready.set()

        primary = self._primary = Primary(
            self._seat, replica, follower.lineup, follower.patient_until
        )
        self.was_promoted = self.is_ready.is_set()
        if self.was_promoted:
            logger.warning("It is now the primary of %s.", self._seat.group)
        try:
            async with task_group() as tasks:
                tasks.create_task(primary.run(follower.granted_until, has_begun := asyncio.Event()))
                await has_begun.wait()
                await self._service.lead(replica, serve)
        except Deposed:
            primary.set_open(False)
            await asyncio.sleep(_LINGER_SECONDS if primary.has_handed_over else 0)
            raise

    def _afresh(self) -> calls.Enlist:
        copy = replace(self._seat.copy, id=planting.new_id(self._home))
        return calls.Enlist(self._seat.group, copy)

    async def _take_up(self, call: calls.Enlist) -> Lineup:
        lineup = await ask(self._seat.controller, call)
        self._seat = self._seat._replace(copy=call.copy)
        return lineup

    async def _enlist(self, call: calls.Enlist) -> Lineup:
        deadline = inf
        while True:
            try:
                return await self._take_up(call)
            except Conflict as refusal:
                raise CannotStart(str(refusal)) from None
            except Unavailable as obstacle:
                if type(obstacle) is NotYet:
                    deadline = min(deadline, now() + _PATIENCE_SECONDS)
                    if now() > deadline:
                        raise CannotStart(str(obstacle)) from None
            await asyncio.sleep(_RETRY_SECONDS)

    async def _plant(self, lineup: Lineup) -> None:
        seat = self._seat
        while True:
            with suppress(Unavailable, Conflict, CursorExpired, Overloaded):
                return await planting.plant(self._home, seat.links.to(lineup.address), seat.copy.id)
            await asyncio.sleep(_SEED_RETRY_SECONDS)
            with suppress(SherpaError):
                lineup = await ask(seat.controller, calls.Look(seat.group))

    async def _answer(self, call: Call[Any]) -> object:
        if isinstance(call, calls.Ping):
            if self._follower and self._follower.has_diverged:
                return "diverged"
            return "serving" if self.may_serve() else "waiting" if self.replica else "seeding"
        if isinstance(call, calls.HasData):
            return self.replica is not None and max(self.replica.highest) > 0
        if isinstance(call, calls.ToStandby) and self._follower:
            return await self._follower.answer(call)
        if (primary := self._primary) is None:
            raise self.standing_by()
        match call:
            case calls.Hello():
                primary.restless.set()
            case calls.HandOver(to):
                await primary.hand_over(to)
            case calls.BeginSeed():
                return await primary.seeder.begin()
            case calls.ReadSeedRows():
                return primary.seeder.rows(call)
            case calls.ReadSeedLog():
                return await primary.seeder.batches(call)
            case calls.Beat(term) | calls.Append(term) | calls.Outrun(term):
                if term < primary.term:
                    raise term_is_over(term)
                primary.end("Another copy leads, in a later term.")
                raise self.standing_by()
        return None
