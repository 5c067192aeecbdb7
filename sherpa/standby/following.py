"""A standby: it logs what its primary sends, and asks for its place when that goes silent."""

import asyncio
from contextlib import suppress

from sherpa.log.format import Batch, Position
from sherpa.model.errors import Conflict, Deposed, SherpaError, Unavailable
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.standby import calls
from sherpa.standby.calls import GRACE_SECONDS, LEASE_SECONDS, Holding
from sherpa.standby.lineup import Lineup
from sherpa.standby.replica import Replica, Seat

_CLOCK_MARGIN = 1.1  # the primary's clock may run slow
# Silence is counted in ticks, so that a standby which was itself frozen first reads what waits.
_TICK_SECONDS = 0.1
_HELLO_TICKS = 4
_CLAIM_TICKS = 12
_LOOK_TICKS = 10  # a claim whose answer was lost may have been granted


class Follower:
    def __init__(self, seat: Seat, replica: Replica, lineup: Lineup) -> None:
        self._seat, self._replica, self._log = seat, replica, replica.log
        self.lineup = lineup
        self._term = lineup.term
        self._silent_ticks = 0
        self._stirred = asyncio.Event()
        self._is_outrun = False
        self.writing = asyncio.Lock()
        self.granted_until = 0.0
        self.patient_until = now() + GRACE_SECONDS  # or until it hears from a primary
        if len(lineup.copies) > 1:
            self._grant()  # as this folder's last process may just have

    @property
    def is_called(self) -> bool:
        return self.lineup.primary == self._seat.copy.name

    @property
    def has_diverged(self) -> bool:
        return self._seat.copy.name not in self.lineup.in_sync and self.lineup.lacks(self._log.end)

    async def watch(self) -> None:
        """Returns once this copy `is_called` to lead, or else is too far behind to follow."""
        ticks, self._is_outrun = 0, False
        while not (self.is_called or self._is_outrun):
            if not ticks or self._silent_ticks >= _HELLO_TICKS:
                self._seat.links.to(self.lineup.address).send(calls.Hello(), lambda _: None)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stirred.wait(), _TICK_SECONDS)
            self._stirred.clear()
            ticks, self._silent_ticks = ticks + 1, self._silent_ticks + 1
            is_overdue = self._silent_ticks >= _CLAIM_TICKS and now() >= self.patient_until
            if is_overdue and not self.is_called:
                await self._claim()
            elif ticks % _LOOK_TICKS == 0 and not self.is_called:
                self._look()

    async def answer(self, call: calls.ToStandby) -> Holding | None:
        if isinstance(call, calls.TakeOver):
            if call.lineup.term >= self._term:
                self._adopt(call.lineup)
                self.granted_until = 0.0
            return None
        self._check(call)
        match call:
            case calls.Beat(committed=committed):
                self._grant()
                self.patient_until = 0.0
                if committed == self._log.written and not self.writing.locked():
                    self._log.settle()
            case calls.Outrun(settled=settled):
                self._is_outrun = settled == self._log.end
            case calls.Append(after=after, batches=batches):
                async with self.writing:
                    self._check(call)
                    await self._take(after, batches)
                    return Holding(self._log.end, self._log.written)
        return None

    def _check(self, call: calls.Beat | calls.Append | calls.Outrun) -> None:
        """The fence."""
        if call.copy_id != self._seat.copy.id:
            raise Unavailable(f"{self._seat.copy.name} has another folder now.")
        if call.term < self._term:
            raise term_is_over(call.term)
        self._term = call.term

    def _grant(self) -> None:
        self.granted_until = self._seat.steady() + LEASE_SECONDS * _CLOCK_MARGIN
        self._silent_ticks = 0

    async def _take(self, after: Position, batches: list[Batch]) -> None:
        log = self._log
        if batches and log.unsettled and after == log.end:
            if batches[0][1] == log.written:
                batches = batches[1:]
            else:
                await log.drop_unsettled()
        elif after != log.written:
            return
        while batches:
            log.settle()  # it has committed, or no batch would follow it
            count = await self._replica.make_room([payload for payload, _ in batches])
            await log.copy(batches[:count])
            batches = batches[count:]

    def _look(self) -> None:
        def take(outcome: Lineup | SherpaError) -> None:
            if isinstance(outcome, Lineup):
                self._adopt(outcome)

        self._seat.controller.send(calls.Look(self._seat.group), take)

    async def _claim(self) -> None:
        group, copy, known = self._seat.group, self._seat.copy, self.lineup
        with suppress(SherpaError):
            lineup = await ask(
                self._seat.controller, calls.Claim(group, copy, silent=known.primary)
            )
            if lineup.log_id == known.log_id and lineup.copies.get(copy.name) != copy:
                raise Deposed(f"{copy.name} is no longer listed as a copy of {group}.")
            self._adopt(lineup)

    def _adopt(self, lineup: Lineup) -> None:
        is_ours = lineup.copies.get(self._seat.copy.name) == self._seat.copy
        if is_ours and lineup.version >= self.lineup.version and not self.is_called:
            if lineup.primary != self.lineup.primary:
                self._silent_ticks = 0
                self._stirred.set()
            self.lineup, self._term = lineup, max(self._term, lineup.term)


def term_is_over(term: int) -> Conflict:
    return Conflict(f"Term {term} is over.")
