"""A router's copy of the shard map. It may be stale: a unit's refusal is what renews it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import NoReturn

import msgspec

from sherpa.control.calls import GetMap, ShardMap
from sherpa.model.atlas import Region
from sherpa.model.errors import NotYet, SherpaError
from sherpa.model.intervals import Intervals
from sherpa.model.keys import place_of
from sherpa.model.scans import Span
from sherpa.model.tables import Table
from sherpa.router.abroad import Abroad
from sherpa.rpc.calls import Address, Connect, Link, ask
from sherpa.rpc.links import Links, Unstarted
from sherpa.rpc.peer import Peer
from sherpa.rpc.retries import persistently
from sherpa.rpc.rotation import any_of
from sherpa.storage.calls import Get, Write

FOLLOW_SECONDS = 0.25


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

    def owner_of(self, place: bytes) -> Link:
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
        self._next_fetch: asyncio.Task[SherpaError | None] | None = None
        self._turns = count()
        self.units: dict[str, Link] = {}
        self._gateways: dict[tuple[Address, ...], list[Link]] = {}
        self._adopt(shard_map)

    def gateways(self, region: str) -> list[Link]:
        """A link to each, which turns to the others while that one is away."""
        addresses = tuple(self.map.relations.gateways.get(region, ()))
        if addresses not in self._gateways:
            links = list(map(self._links.to, addresses))
            self._gateways[addresses] = [any_of(links, first) for first in range(len(links))]
        return self._gateways[addresses]

    def link_to(self, address: Address) -> Link:
        return self._links.to(address)

    def abroad(self, region: Region) -> Link:
        if not (ours := self.gateways(self.region.name)):
            raise NotYet(f"Region {self.region.name} has no replicator yet.")
        return Abroad(lambda: ours[next(self._turns) % len(ours)], self.region, region)

    def controller_of(self, region: Region) -> Link:
        return self.controller if region.name == self.region.name else self.abroad(region)

    async def routed[T](self, table: str | int, attempt: Callable[[Route], Awaitable[T]]) -> T:
        """Runs `attempt`, and again with a newer route for as long as it is refused."""
        attempts = count()

        async def with_route() -> T:
            if next(attempts):  # after the pause, since the map may have changed during it
                await self.refresh_if_possible()
            return await attempt(self.routes.get(table) or await self.current_route(table))

        return await persistently(with_route)

    async def current_route(self, table: str | int) -> Route:
        await self.refresh()
        if route := self.routes.get(table):
            return route
        raise self.atlas.why_missing(table, self.region)

    async def refresh(self) -> None:
        """Afterwards the map holds every change made before the call. Callers share a fetch."""
        if self._next_fetch is None:
            self._next_fetch = asyncio.create_task(self._fetch())
        if error := await asyncio.shield(self._next_fetch):
            raise error

    async def refresh_if_possible(self) -> None:
        with suppress(SherpaError):
            await self.refresh()

    async def follow(self) -> NoReturn:
        """Learns of tables before they are asked for, since by then the controller may be down."""
        while True:
            await asyncio.sleep(FOLLOW_SECONDS)
            await self.refresh_if_possible()

    async def _fetch(self) -> SherpaError | None:
        """Returns its error, since those who wanted the map may all have left."""
        async with self._fetching:
            self._next_fetch = None  # from here on, the answer may be too old for a new caller
            try:
                if newer := await ask(self.controller, GetMap(self.map.version)):
                    self._adopt(newer)
            except SherpaError as error:
                return error
            return None

    def _adopt(self, shard_map: ShardMap) -> None:
        self.map = shard_map
        units = {name: self._links.to(m.address) for name, m in shard_map.members.items()}
        for name, link in self.units.items():
            if isinstance(link, Peer) and units.get(name, link) is not link:
                link.stop_waiting()  # for a primary that may never answer
        self.units = units
        self.atlas = shard_map.atlas
        self.region = self.atlas.named(shard_map.region)
        self.full_tables = {t.name for t in shard_map.tables if t.id in shard_map.full_tables}
        self.subscriptions = {(s.table_name, s.name): s for s in shard_map.subscriptions}
        owners = {name: Unstarted(name) for name in shard_map.rebuilding} | self.units
        routes = [Route(table, owners) for table in shard_map.tables]
        self.routes: dict[str | int, Route] = {  # by name, and by id
            key: route for route in routes for key in (route.table.name, route.table.id)
        }
