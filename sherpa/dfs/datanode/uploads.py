"""Turning one request's body into blocks. The file changes only once all of it is on disk."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count

from sherpa.dfs import calls
from sherpa.dfs.calls import Attempt, Contact, Located, Permit, Then
from sherpa.dfs.checksums import CHUNK_BYTES, PACKET_BYTES, chunk_start
from sherpa.dfs.datanode.pipeline import Pipeline, patience_for
from sherpa.dfs.datanode.reading import Reader
from sherpa.model.errors import OutcomeUnknown, SherpaError, Unavailable
from sherpa.rpc.calls import Link, ask
from sherpa.rpc.links import Links
from sherpa.rpc.retries import persistently

type Source = Callable[[int], Awaitable[bytes]]  # gives fewer bytes only at the end

_RESTART_SECONDS = 30.0  # that an upload waits for the namenode


class Uploads:
    def __init__(self, name: str, links: Links, namenode: Link, reader: Reader) -> None:
        self._name, self._links, self._namenode, self._reader = name, links, namenode, reader
        self.leases = Counter[int]()

    async def receive(self, start: calls.StartWriting, source: Source, then: Then) -> None:
        permit = await persistently(partial(ask, self._namenode, start))
        self.leases[permit.attempt.lease] += 1
        try:
            await self._write(permit, source, then)
        except SherpaError:
            with suppress(SherpaError):  # or else the lease runs out
                await persistently(partial(ask, self._namenode, calls.GiveUp(permit.attempt)))
            raise
        finally:
            self.leases[permit.attempt.lease] -= 1
            if not self.leases[permit.attempt.lease]:
                del self.leases[permit.attempt.lease]

    async def _write(self, permit: Permit, source: Source, then: Then) -> None:
        base, failed = permit.first, set[str]()
        while True:
            length = base.block.length if base else 0
            wanted = min(PACKET_BYTES - length % CHUNK_BYTES, permit.block_bytes - length)
            if not (data := await source(wanted)):
                return await self._save(permit.attempt, None, then)
            if base is None:
                place = calls.PlaceBlock(permit.attempt, self._name, sorted(failed))
                base = await persistently(partial(ask, self._namenode, place), _RESTART_SECONDS)
            saved = await self._fill(permit, base, data, source)
            failed |= {each.address.name for each in base.holders if each not in saved.holders}
            if len(saved.holders) < permit.replicas:
                await self._top_up(permit.attempt, saved, failed)
            if saved.block.length < permit.block_bytes:
                return await self._save(permit.attempt, saved, then)
            await self._save(permit.attempt, saved, "go_on")
            base = None

    async def _fill(self, permit: Permit, base: Located, data: bytes, source: Source) -> Located:
        pipeline = Pipeline(self._links, base, permit.attempt.generation)
        offset = chunk_start(base.block.length)
        if offset < base.block.length:
            old = Located(base.block, list(base.holders))
            pieces = [each async for each in self._reader.block(old, offset, base.block.length)]
            data = b"".join([*pieces, data])
        while len(data) == PACKET_BYTES and offset + len(data) < permit.block_bytes:
            await pipeline.send(data)
            offset += len(data)
            data = await source(min(PACKET_BYTES, permit.block_bytes - offset))
        return await pipeline.finish(data)

    async def _top_up(self, attempt: Attempt, saved: Located, failed: set[str]) -> None:
        """An append outdates the replicas that missed it. With too few left, it would put the
        block's earlier bytes at risk too."""

        async def copy_to(spare: Contact) -> None:
            try:
                async with asyncio.timeout(patience_for(saved.block.length)):
                    await ask(self._links.to(spare.address), copy)
            except SherpaError, TimeoutError:
                failed.add(spare.address.name)
            else:
                saved.holders.append(spare)

        copy = calls.Copy(Located(saved.block, list(saved.holders)))
        with suppress(SherpaError):
            spares = await ask(self._namenode, calls.FindSpares(attempt, saved, sorted(failed)))
            await asyncio.gather(*map(copy_to, spares))

    async def _save(self, attempt: Attempt, block: Located | None, then: Then) -> None:
        tries = count()

        async def save() -> None:
            await ask(self._namenode, calls.SaveBlock(attempt, block, then, next(tries) > 0))

        try:
            await persistently(save, _RESTART_SECONDS)
        except Unavailable as error:
            if then == "go_on":
                raise
            raise OutcomeUnknown(f"{error} The upload may or may not have taken effect.") from None
