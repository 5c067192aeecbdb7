"""Reading blocks from whichever replica is nearest and intact, chunk by chunk."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress

from sherpa.dfs.calls import Extent, FindBlock, Located, Packet, Read
from sherpa.dfs.checksums import sums_of
from sherpa.dfs.errors import BlockMissing
from sherpa.model import limits
from sherpa.model.errors import SherpaError
from sherpa.rpc.calls import Link, ask
from sherpa.rpc.links import Links
from sherpa.runtime.answers import now

_RETRY_SECONDS = 0.2


class Reader:
    def __init__(self, name: str, links: Links, namenode: Link) -> None:
        self._name, self._links, self._namenode = name, links, namenode

    async def extent(self, extent: Extent) -> AsyncGenerator[memoryview]:
        offset, left = extent.offset, extent.length
        for located in extent.blocks:
            end = min(located.block.length, offset + left)
            async for piece in self.block(located, offset, end):
                yield piece
            offset, left = 0, left - (end - offset)

    async def block(self, located: Located, offset: int, end: int) -> AsyncGenerator[memoryview]:
        while offset < end:
            packet = await self._fetch(located, Read(located.block, offset, end))
            piece = packet.data[offset - packet.offset : end - packet.offset]
            offset += len(piece)
            yield piece

    async def _fetch(self, located: Located, call: Read) -> Packet:
        holders, deadline, refreshed = located.holders, now() + limits.RETRY_SECONDS, False
        while True:
            failures: dict[str, SherpaError] = {}
            for contact in list(holders):
                try:
                    packet = await ask(self._links.to(contact.address), call)
                    if contact.address.name == self._name or sums_of(packet.data) == packet.sums:
                        return packet
                except SherpaError as error:
                    failures[contact.address.name] = error
                holders.append(holders.pop(0))  # the next packet tries it last
            answered = all(isinstance(error, BlockMissing) for error in failures.values())
            if (refreshed and answered) or now() > deadline:
                causes = "".join(f" {name}: {error}" for name, error in failures.items())
                raise BlockMissing(f"No replica of block {call.block.id} can be read.{causes}")
            await asyncio.sleep(_RETRY_SECONDS * refreshed)
            refreshed = True
            with suppress(SherpaError):  # it may have moved
                holders[:] = (
                    await ask(self._namenode, FindBlock(self._name, call.block.id))
                ).holders
