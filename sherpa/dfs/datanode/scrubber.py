"""Reading every replica now and then, so that rot is found while there is still a good copy."""

import asyncio
from itertools import islice
from random import Random
from typing import NoReturn

from sherpa.dfs.datanode.replicas import Replicas
from sherpa.dfs.errors import BlockMissing
from sherpa.runtime.answers import now

_PAGE_REPLICAS = 100
_SHORTEST_PAUSE_SECONDS = 0.01


class Scrubber:
    def __init__(self, replicas: Replicas, pass_seconds: float, random: Random) -> None:
        """It spreads each pass over `pass_seconds`, if the disk is fast enough."""
        self._replicas, self._index = replicas, replicas.index
        self._pass_seconds = pass_seconds
        self._random = random

    async def run(self) -> NoReturn:
        # A datanode that is often restarted must not check only its oldest replicas.
        skipped_bytes = self._random.randrange(self._index.used + 1)
        while True:
            began = now()
            await self._scrub(skipped_bytes)
            skipped_bytes = 0
            await asyncio.sleep(began + min(self._pass_seconds, 60.0) - now())

    async def _scrub(self, skipped_bytes: int) -> None:
        after = 0
        while page := list(islice(self._index.headers(after), _PAGE_REPLICAS)):
            for after, header in page:
                if header is None:
                    self._replicas.damaged.add(after)
                elif (skipped_bytes := skipped_bytes - header.length) < 0:
                    await self._check(after)
            await asyncio.sleep(0)

    async def _check(self, number: int) -> None:
        offset = 0
        while (replica := self._index.get(number)) and offset < replica.header.length:
            try:
                packet = await self._replicas.read_from(
                    number, replica, offset, replica.header.length
                )
            except BlockMissing:
                return
            offset = packet.offset + len(packet.data)
            await self._rest(len(packet.data))

    async def _rest(self, after_bytes: int) -> None:
        """Until this much is a fair share of what there is now, which may grow meanwhile."""
        began = now()
        while True:
            share = after_bytes / max(self._index.used, 1)
            if (left := began + share * self._pass_seconds - now()) < _SHORTEST_PAUSE_SECONDS:
                return await asyncio.sleep(max(left, 0))
            await asyncio.sleep(min(left, 1.0))
