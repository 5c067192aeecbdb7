"""Keeping each block's replicas right: restoring lost ones, the most endangered first, and dropping
those that are spare."""

import asyncio
from contextlib import suppress
from itertools import islice
from random import Random
from typing import NoReturn

from sherpa.dfs.calls import Copy
from sherpa.dfs.namenode import placement
from sherpa.dfs.namenode.health import Examiner, Health
from sherpa.dfs.namenode.inodes import Block
from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.locations import Locations
from sherpa.dfs.namenode.members import Member
from sherpa.dfs.namenode.retiring import Retiring
from sherpa.dfs.namenode.safe_mode import Safety
from sherpa.model.errors import SherpaError
from sherpa.model.limits import MIB
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now, spawn

_TURN_BLOCKS = 2000  # looked at before requests get a turn
_IDLE_SECONDS = 0.2
_RETRY_SECONDS = 2.0
_LONGEST_RETRY_SECONDS = 600.0  # so that hopeless blocks do not starve the others
_PASSED_OVER = 32  # blocks whose targets are busy, before it waits for one
_COPIES = 16  # to one datanode at once, unless they are large:
_COPY_BYTES = 8 * MIB
_SAFEST = 3  # good replicas, beyond which blocks are equally far from danger


class Healer:
    def __init__(
        self, journal: Journal, locations: Locations, safety: Safety, random: Random
    ) -> None:
        self._journal, self._space = journal, journal.space
        self._locations, self._members = locations, locations.members
        self._safety = safety
        self._random = random
        self._needy: list[dict[int, Block]] = [{} for _ in range(_SAFEST + 1)]  # by good replicas
        self._later: dict[int, Block] = {}
        self._retry_at = now()
        self._retiring = Retiring(journal, locations)
        self._failures: dict[int, tuple[int, float]] = {}  # by block: how many, and when to retry
        self._situation: object = None
        self._wake = asyncio.Event()
        self.copying: set[int] = set()

    async def run(self) -> NoReturn:
        while True:
            self._wake.clear()
            self._safety.review()
            if not self._safety.reason():
                self._notice_changes()
                await self._look_at_affected()
                self._start_copies()
                self._retiring.review()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _IDLE_SECONDS)

    def is_busy(self, block: Block) -> bool:
        return block.id in self.copying or block.id in self._being_extended()

    def copy(self, block: Block, target: Member, instead_of: Member | None) -> asyncio.Task[None]:
        self.copying.add(block.id)
        target.copying += 1
        target.copying_bytes += block.length
        call = Copy(self._locations.located(block, target.name))
        return spawn(self._copy(block, call, target, instead_of))

    async def _copy(self, block: Block, call: Copy, to: Member, instead_of: Member | None) -> None:
        try:
            await self._journal.settled()
            await ask(to.link, call)
        except SherpaError:
            self._later[block.id] = block
            failures = self._failures.get(block.id, (0, 0))[0]
            pause = min(_RETRY_SECONDS * 2 ** min(failures, 10), _LONGEST_RETRY_SECONDS)
            self._failures[block.id] = failures + 1, now() + pause - _RETRY_SECONDS
        else:
            self._failures.pop(block.id, None)
            if block.generation != call.source.block.generation:
                if to.name not in block.holders:
                    self._locations.spoil(block, to.name)
            else:
                self._locations.add(block, to.name)
                if instead_of and block.id not in self._being_extended():
                    self._locations.doom(block, [instead_of.name])
            self._space.affected.append(block)
        finally:
            self.copying.remove(block.id)
            to.copying -= 1
            to.copying_bytes -= call.source.block.length
            self._wake.set()

    def _notice_changes(self) -> None:
        members = self._members
        alive = {member.name: member.rack for member in members.alive(members.by_name)}
        if (situation := (alive, dict(members.duties))) != self._situation:
            self._situation, self._failures = situation, {}
            self._space.affected += self._space.blocks.values()
        if now() > self._retry_at:
            self._space.affected += self._later.values()
            self._later, self._retry_at = {}, now() + _RETRY_SECONDS

    async def _look_at_affected(self) -> None:
        affected = self._space.affected
        while affected and not self._safety.reason():
            turn = affected[-_TURN_BLOCKS:]
            del affected[-_TURN_BLOCKS:]
            examiner, extended = Examiner(self._locations), self._being_extended()
            for block in turn:
                if block.id in extended or block.id in self.copying:
                    self._later[block.id] = block
                else:
                    self._look_at(block, examiner.of(block))
            await asyncio.sleep(0)

    def _look_at(self, block: Block, health: Health) -> None:
        locations = self._locations
        spoiled = locations.spoiled.get(block.id, ())
        if block.id not in self._space.blocks:
            locations.doom(block, [*block.holders, *spoiled])
            self._failures.pop(block.id, None)
        elif now() < self._failures.get(block.id, (0, 0))[1]:
            self._later[block.id] = block
        elif health.needs_a_copy:
            self._needy[min(len(health.alive), _SAFEST)][block.id] = block
        elif health.state == "missing" or (health.state == "healthy" and not spoiled):
            pass
        elif not health.is_certain:
            self._later[block.id] = block  # nothing is dropped on the word of one that is silent
        elif len(health.serving) > health.wanted:
            fill = {member.name: member.fill for member in health.serving}
            locations.doom(block, [placement.surplus(health.serving, fill).name])
        else:
            leaving = [member.name for member in health.alive if member not in health.serving]
            locations.doom(block, [*leaving, *spoiled])

    def _start_copies(self) -> None:
        if self._safety.reason() or not any(self._needy):
            return
        examiner, extended = Examiner(self._locations), self._being_extended()
        passed_over = 0
        for queue in self._needy:
            for block in list(islice(queue.values(), _TURN_BLOCKS)):
                exists, health = block.id in self._space.blocks, examiner.of(block)
                target = self._target_for(block, health) if exists and health.needs_a_copy else None
                if target and not _has_a_hand_free(target):
                    if (passed_over := passed_over + 1) == _PASSED_OVER:
                        return
                    continue
                del queue[block.id]
                if target and block.id not in extended and block.id not in self.copying:
                    self.copy(block, target, None)
                elif exists:
                    self._later[block.id] = block
            if queue:
                return  # the less endangered wait their turn

    def _target_for(self, block: Block, health: Health) -> Member | None:
        free = [m for m in self._members.with_room(block.length) if block.id not in m.doomed]
        if health.state == "one_rack":
            free = [member for member in free if member.rack != health.serving[0].rack]
        return placement.next_spot(health.serving, free, self._random)

    def _being_extended(self) -> set[int]:
        leases = self._space.leases.by_id.values()
        return {
            last.id
            for lease in leases
            if lease.generation
            for last in lease.file.blocks[-1:]
            if last.length < lease.file.traits.block_bytes
        }


def _has_a_hand_free(member: Member) -> bool:
    return member.copying < 2 or (member.copying < _COPIES and member.copying_bytes < _COPY_BYTES)
