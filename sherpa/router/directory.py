"""A router's copy of the shard map. It may be stale: a unit's refusal is what renews it."""

import asyncio
from contextlib import suppress
from typing import NoReturn

import msgspec

from sherpa.control.calls import GetMap, ShardMap
from sherpa.model.errors import SherpaError
from sherpa.model.intervals import Intervals
from sherpa.model.keys import place_of
from sherpa.model.scans import Span
from sherpa.model.tables import Table
from sherpa.rpc.calls import Connect, Link, ask
from sherpa.rpc.links import Links
from sherpa.storage.calls import Get, Write

_FOLLOW_SECONDS = 1.0


class _Owner(msgspec.Struct):
    start: bytes
    end: bytes
    link: Link


class Route:
    """Where one table's keys go."""

    def __init__(self, table: Table, links: dict[str, Link]) -> None:
        self.table = table
        self.hashed = table.definition.kind == "hash"
        self._owners = Intervals(_Owner(s.start, s.end, links[s.unit]) for s in table.shards)

    def address(self, call: Get | Write, key: bytes) -> Link:
        """Fills in where the call is going, and returns the way there."""
        call.table = self.table.id
        call.place = place = place_of(key, self.hashed)
        owner = self._owners.holding(place)
        assert owner is not None
        return owner.link

    def first_of(self, span: Span) -> Link:
        owner = self._owners.first_of(span)
        assert owner is not None
        return owner.link


class Directory:
    def __init__(self, shard_map: ShardMap, controller: Link, connect: Connect) -> None:
        self.controller = controller
        self._links = Links(connect)
        self._fetching = asyncio.Lock()
        self._next_fetch: asyncio.Task[None] | None = None
        self._adopt(shard_map)

    async def refresh(self) -> None:
        """Afterwards the map holds every change made before the call. Callers share a fetch."""
        if self._next_fetch is None:
            self._next_fetch = asyncio.create_task(self._fetch())
        await asyncio.shield(self._next_fetch)

    async def refresh_if_possible(self) -> None:
        with suppress(SherpaError):
            await self.refresh()

    async def follow(self) -> NoReturn:
        """Learns of tables before they are asked for, since by then the controller may be down."""
        while True:
            await asyncio.sleep(_FOLLOW_SECONDS)
            await self.refresh_if_possible()

    async def _fetch(self) -> None:
        async with self._fetching:
            self._next_fetch = None  # from here on, the answer may be too old for a new caller
            if newer := await ask(self.controller, GetMap(self.map.version)):
                self._adopt(newer)

    def _adopt(self, shard_map: ShardMap) -> None:
        self.map = shard_map
        self.units = {name: self._links.to(m.address) for name, m in shard_map.members.items()}
        self.routes = {table.name: Route(table, self.units) for table in shard_map.tables}
