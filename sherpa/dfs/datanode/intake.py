"""Taking in replicas, from a writer's pipeline or as copies of a peer's."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from random import Random
from weakref import WeakValueDictionary

from sherpa.dfs.calls import Packet, Version, Write
from sherpa.dfs.checksums import chunk_start, sums_before, sums_of
from sherpa.dfs.datanode.drafts import Draft
from sherpa.dfs.datanode.index import Replica
from sherpa.dfs.datanode.replicas import Replicas, file_name
from sherpa.model.errors import SherpaError, Unavailable


class Intake:
    def __init__(self, replicas: Replicas, random: Random) -> None:
        self._replicas, self._index = replicas, replicas.index
        self._random = random
        self._turns = WeakValueDictionary[int, asyncio.Lock]()
        self.drafts: dict[int, Draft] = {}  # until the namenode says that their attempts are over

    async def take(self, call: Write) -> None:
        number, packet = call.base.id, call.packet
        async with self._turn(number):
            draft = self.drafts.get(number)
            if draft is None or draft.generation < call.generation:
                draft = self.drafts[number] = await self._begin(call.base, call.generation)
            if draft.generation > call.generation:
                raise _superseded()
            if draft.failed:
                raise Unavailable("Its disk has failed.")
            if draft.sealed_length:
                return  # it was sent again, past a datanode that died
            try:
                await draft.add(packet)
                if call.last:
                    await draft.seal(packet.offset + len(packet.data))
            except OSError:
                draft.failed = True  # after a failed sync, a second would prove nothing
                raise

    async def copy(self, block: Version, pieces: AsyncIterator[memoryview]) -> None:
        old = self._index.get(block.id)
        is_newer = old and old.header.generation > block.generation
        if old and is_newer and await self._replicas.is_intact(block.id, old):
            return  # it holds these bytes, or the call is late and must not put older ones back
        draft = Draft(self._replicas, block.id, block.generation, self._new_file(), None)
        try:
            offset = 0
            async for piece in pieces:
                await draft.add(Packet(offset, piece, sums_of(piece)))
                offset += len(piece)
            async with self._turn(block.id):
                if self._index.get(block.id) != old:
                    raise _superseded()
                await draft.seal(block.length)
                self._replicas.damaged.discard(block.id)
                failed = self.drafts.get(block.id)
                self.drafts[block.id] = draft  # in case the namenode never gets our answer
                if failed:
                    await failed.abandon()
        except SherpaError, OSError:
            await draft.abandon()
            raise
        if old:
            names = [file_name(block.id, old.header.file)]
            await self._replicas.disk(partial(self._replicas.remove_files, names))

    async def forget(self, judged: list[Version]) -> None:
        for version in judged:
            async with self._turn(version.id):
                if (draft := self.drafts.get(version.id)) and draft.version() == version:
                    del self.drafts[version.id]
                    if not draft.sealed_length:
                        await draft.abandon()

    async def drop(self, numbers: list[int]) -> None:
        for number in numbers:
            if (draft := self.drafts.get(number)) and draft.sealed_length:
                del self.drafts[number]  # or the next heartbeat would claim it
        await self._replicas.drop(numbers)

    async def _begin(self, base: Version, generation: int) -> Draft:
        old = self._index.get(base.id)
        if old and old.header.generation >= generation:
            raise _superseded()
        if not base.length:
            return Draft(self._replicas, base.id, generation, self._new_file(), None)
        if not old or old.header.generation < base.generation or old.header.length < base.length:
            raise Unavailable("Its replica is gone, or out of date.")
        if old.header.length > base.length:
            old = await self._cut(base, old)
        return Draft(self._replicas, base.id, generation, old.header.file, old)

    async def _cut(self, base: Version, old: Replica) -> Replica:
        """Gives up what lies past the block's end, before anything is written over it."""
        start, tail = chunk_start(base.length), b""
        if start < base.length:
            packet = await self._replicas.read_from(base.id, old, start, base.length)
            tail = bytes(packet.data[: base.length - start])
        contents = old.contents[: sums_before(start)] + sums_of(tail) + tail
        cut = Replica(old.header._replace(length=base.length), contents)
        await self._index.commit({base.id: cut})
        return cut

    def _turn(self, number: int) -> asyncio.Lock:
        return self._turns.setdefault(number, asyncio.Lock())

    def _new_file(self) -> int:
        return self._random.getrandbits(64)


def _superseded() -> Unavailable:
    return Unavailable("A later write has taken this one's place.")
