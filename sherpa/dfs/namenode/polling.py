"""Tending one datanode. Its heartbeats, reports and orders to drop go one at a time, in order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NoReturn

from sherpa.dfs.calls import Heartbeat, ListReplicas, Poll, Version
from sherpa.dfs.namenode.health import Examiner
from sherpa.dfs.namenode.inodes import first_generation_of
from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.locations import Locations
from sherpa.dfs.namenode.members import POLL_SECONDS, Member
from sherpa.dfs.namenode.safe_mode import Safety
from sherpa.model.errors import SherpaError
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now

_DROPS = 2000  # in one poll
_REPORT_SECONDS = 6 * 3600


class Poller:
    def __init__(
        self,
        member: Member,
        journal: Journal,
        locations: Locations,
        safety: Safety,
        renew: Callable[[int], None],
    ) -> None:
        self._member = member
        self._journal = journal
        self._locations = locations
        self._safety = safety
        self._renew = renew
        self._judged: list[Version] = []
        self._reported_at = now()

    async def run(self) -> NoReturn:
        member = self._member
        while True:
            member.wake.clear()
            try:
                backlog = await self._poll()
                if member.needs_report or now() > self._reported_at + _REPORT_SECONDS:
                    await self._take_report()
            except SherpaError:
                member.answering = backlog = False
            if not backlog:
                with suppress(TimeoutError):
                    await asyncio.wait_for(member.wake.wait(), POLL_SECONDS)

    async def _poll(self) -> bool:
        member, drop = self._member, self._droppable()
        await self._journal.settled()  # or a crash could bring back a file without its blocks
        member.asked_at = now()
        beat = await ask(member.link, Poll(member.session, drop, self._judged))
        member.doomed.difference_update(drop)
        member.beat, member.heard_at, member.answering, member.asked_at = beat, now(), True, None
        for lease in beat.leases:
            self._renew(lease)
        self._judge(beat)
        return len(drop) == _DROPS

    def _droppable(self) -> list[int]:
        """What was spare when it was doomed may be the last copy by now."""
        member, drop = self._member, list[int]()
        if not (member.doomed and member.trusted) or self._safety.reason():
            return drop
        examiner = Examiner(self._locations)
        for number in list(islice(member.doomed, _DROPS)):
            if (block := self._journal.space.blocks.get(number)) is None:
                drop.append(number)
            elif (health := examiner.of(block)).state not in ("healthy", "too_many"):
                member.doomed.remove(number)
                member.needs_report = True
            elif health.is_certain:
                drop.append(number)
        return drop

    def _judge(self, beat: Heartbeat) -> None:
        member, space = self._member, self._journal.space
        under_way = space.leases.generations()
        self._judged = [each for each in beat.written if each.generation not in under_way]
        unclaimed, member.unclaimed = member.unclaimed, []
        if any(each.id in space.blocks for each in unclaimed):  # by now, too old to be believed
            member.needs_report = True
        whole = [each for each in self._judged if each.length]
        self._locations.judge(member, whole + [r for r in unclaimed if r.id not in space.blocks])
        for number in beat.damaged:
            if number not in space.blocks:
                if first_generation_of(number) not in under_way:
                    member.doomed.add(number)
            elif number not in member.doomed:
                self._locations.spoil(space.blocks[number], member.name)

    async def _take_report(self) -> None:
        member, locations, blocks = self._member, self._locations, self._journal.space.blocks
        unseen = {b.id: b.generation for b in blocks.values() if member.name in b.holders}
        member.needs_report, member.reporting, after = False, True, 0
        try:
            while page := await ask(member.link, ListReplicas(after)):
                member.heard_at, after = now(), page[-1].id
                for replica in page:
                    if replica.generation >= unseen.get(replica.id, 0):
                        unseen.pop(replica.id, None)
                locations.judge(member, page)
        except SherpaError:
            member.needs_report = True
            raise
        for number, generation in unseen.items():
            if (block := blocks.get(number)) and block.generation == generation:
                locations.remove(block, member.name)
        self._reported_at, member.reporting = now(), False
        member.reported.set()
        self._safety.review()
