"""Sending a block down a chain of datanodes. Each passes a packet on while it writes its own copy,
and passes over a neighbour that has died."""

import asyncio
from collections import deque
from contextlib import suppress

from msgspec.structs import replace

from sherpa.dfs.calls import Located, Packet, Version, Write
from sherpa.dfs.checksums import chunk_start, sums_of
from sherpa.model.errors import SherpaError, Unavailable
from sherpa.model.limits import MIB
from sherpa.rpc.calls import ask
from sherpa.rpc.links import Links

_WINDOW_PACKETS = 4
_PACKET_SECONDS = 10.0
_HOP_SECONDS = 5.0  # more for each datanode that follows, so that only the stuck one is given up
_SLOWEST_SYNC_BYTES = 8 * MIB  # a second


def patience_for(unsynced_bytes: int) -> float:
    return _PACKET_SECONDS + unsynced_bytes / _SLOWEST_SYNC_BYTES


async def pass_on(links: Links, call: Write) -> list[str]:
    """Returns the datanodes that took the packet."""
    seconds = patience_for(call.packet.offset if call.last else 0)
    for passed, address in enumerate(call.onward, 1):
        onward = call.onward[passed:]
        with suppress(SherpaError, TimeoutError):
            async with asyncio.timeout(seconds + _HOP_SECONDS * len(onward)):
                return await ask(links.to(address), replace(call, onward=onward))
    return []


class Pipeline:
    def __init__(self, links: Links, base: Located, generation: int) -> None:
        self._links, self._base, self._generation = links, base.block, generation
        self._holders = base.holders
        self._offset = chunk_start(base.block.length)
        self._under_way = deque[asyncio.Task[list[str]]]()

    async def send(self, data: bytes) -> None:
        """Whole chunks, from the start of the one in which the block ended."""
        await self._wait_for_room(_WINDOW_PACKETS - 1)
        self._under_way.append(asyncio.create_task(pass_on(self._links, self._call(data, False))))

    async def finish(self, data: bytes) -> Located:
        await self._wait_for_room(0)
        self._keep(await pass_on(self._links, self._call(data, True)))
        return Located(Version(self._base.id, self._generation, self._offset), self._holders)

    def _call(self, data: bytes, last: bool) -> Write:
        packet = Packet(self._offset, memoryview(data), sums_of(data))
        self._offset += len(data)
        return Write(self._base, self._generation, packet, last, [c.address for c in self._holders])

    async def _wait_for_room(self, most: int) -> None:
        while len(self._under_way) > most:
            self._keep(await self._under_way.popleft())

    def _keep(self, took: list[str]) -> None:
        asked = ", ".join(contact.address.name for contact in self._holders)
        self._holders = [contact for contact in self._holders if contact.address.name in took]
        if not self._holders:
            raise Unavailable(f"No datanode took the block: {asked} failed, or ran out of room.")
