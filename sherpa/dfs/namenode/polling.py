"""Tending one datanode. Its heartbeats, reports and orders to drop go one at a time, in order."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import NoReturn

from sherpa.dfs.calls import ListReplicas, Poll, Version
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
        member, space = self._member, self._journal.space
        may_drop = not self._safety.reason() and not member.needs_report
        drop = list(islice(member.doomed, _DROPS)) if may_drop else []
        await self._journal.settled()  # or a crash could bring back a file without its blocks
        beat = await ask(member.link, Poll(member.contact.incarnation, drop, self._judged))
        member.doomed.difference_update(drop)
        member.beat, member.heard_at, member.answering = beat, now(), True
        for lease in beat.leases:
            self._renew(lease)
        under_way = space.leases.generations()
        over = [replica for replica in beat.written if replica.generation not in under_way]
        unclaimed, member.unclaimed = member.unclaimed, []
        self._locations.judge(member, over + [r for r in unclaimed if r.id not in space.blocks])
        if any(r.id in space.blocks for r in unclaimed):  # by now, too old to be believed
            member.needs_report = True
        self._judged = over
        for number in beat.damaged:
            if number in space.blocks and number not in member.doomed:
                self._locations.spoil(space.blocks[number], member.name)
        return len(drop) == _DROPS

    async def _take_report(self) -> None:
        member, locations, blocks = self._member, self._locations, self._journal.space.blocks
        unseen = {b.id: b.generation for b in blocks.values() if member.name in b.holders}
        member.needs_report, after = False, 0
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
        self._reported_at = now()
        member.reported.set()
        self._safety.review()
