"""Several simulated regions, and what an operator and a client can do with them."""

import asyncio
import json
from functools import partial

from sherpa.control import calls, region_calls
from sherpa.control.joining import once_up
from sherpa.model import keys
from sherpa.model.atlas import Atlas
from sherpa.model.errors import RecordNotFound
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.tables import Definition
from sherpa.model.values import to_json
from sherpa.replication import evicting, rejoining
from sherpa.replication.levelling import level
from sherpa.replication.repairing import Repair
from sherpa.replication.verifying import verify
from sherpa.router.forwarding import write_for_two
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import answer_to
from sherpa.storage.calls import Get, Reading, Write
from tests.simulation.processes import region_of
from tests.simulation.workload import PASSING

NAMES = ["east", "west", "eu"]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.05)


async def insist(attempt):
    while True:
        try:
            return await attempt()
        except PASSING:
            await asyncio.sleep(0.1)


class Site:
    def __init__(self, world, name, router):
        self.world, self.name, self.router, self.directory = world, name, router, router.directory

    @property
    def catalog(self):
        return self.world.catalog_of(self.name)

    @property
    def states(self):
        return [u.state for name, u in self.world.units.items() if region_of(name) == self.name]

    async def write(self, table, key, mutation, condition=None, token=None, remote=False):
        write = Write(mutation, condition, token)
        if remote:
            return json.loads(await write_for_two(self.directory, table, key.encode(), write))
        return json.loads(await answer_to(partial(self.router.send, table, key.encode(), write)))

    async def set(self, table, key, fields, **options):
        return await self.write(table, key, Mutation(to_json(fields)), **options)

    async def delete(self, table, key, **options):
        return await self.write(table, key, DELETE, **options)

    async def record(self, table, key, **reading):
        get = partial(self.router.send, table, key.encode(), Get(Reading(**reading)))
        try:
            return json.loads(await answer_to(get))
        except RecordNotFound:
            return None

    async def get(self, table, key, **reading):
        record = await self.record(table, key, **reading)
        return record and record["fields"]

    def annexes(self):
        everything = keys.annexes_of((keys.table_prefix(1), keys.LAST))
        return sum(len(s.rows.first_values(*everything, False, 10_000)[0]) for s in self.states)

    async def verify(self, table):
        return await verify(self.directory, (await self.directory.current_route(table)).table)

    async def repair(self, table, source):
        table_id = (await self.directory.current_route(table)).table.id
        await (work := Repair(self.directory, table_id, source.directory.region, False)).run()
        return work.mended

    async def evict(self, *sites):
        async def begin():
            await self.directory.refresh()
            await evicting.begin(
                self.directory, [self.directory.atlas.named(s.name) for s in sites]
            )

        await insist(begin)
        await until(lambda: all(self.catalog.atlas.named(s.name).state == "evicted" for s in sites))

    async def rejoin(self):
        """Returns the lines of its report."""
        await insist(partial(rejoining.begin, self.directory))
        await until(lambda: self.catalog.here.state == "active")
        await insist(self.directory.refresh)
        report = self.world.reports[self.name].open(
            self.catalog.relations.losses.report.rpartition("/")[2]
        )
        return list(map(json.loads, report.read(0, report.size()).splitlines()))


class Federation:
    def __init__(self, world):
        self.world, self.sites = world, {}

    def __getattr__(self, name):
        return self.sites[name]

    async def start(self, names=NAMES, units=2):
        for name in names:
            await self._start(name, Atlas.founded(names), units)
        return self

    async def add(self, name):
        keeper = self.sites[next(iter(self.sites.values())).catalog.atlas.keeper.name]
        atlas = await insist(
            partial(ask, keeper.directory.controller, region_calls.AddRegion(name))
        )
        site = await self._start(name, atlas, units=2)
        await until(lambda: site.catalog.here.state == "active")
        await insist(site.directory.refresh)
        return site

    async def _start(self, name, atlas, units):
        self.sites[name] = Site(self.world, name, await self.world.start(units, name, atlas))
        for site in self.sites.values():
            await self.world.introduce(site.router, self.sites)
        return self.sites[name]

    async def create(self, table, **definition):
        """In the first region, and then waits for the others that can hear of it."""
        first = next(iter(self.sites.values()))
        await once_up(
            first.directory.controller, calls.CreateTable(table, Definition(**definition))
        )
        for name in definition.get("regions") or self.sites:
            site = self.sites[name]
            await until(
                lambda site=site: table in [t.name for t in site.catalog.shard_map().tables]
            )
            await site.directory.refresh()

    def cut(self, name):
        others = [other for other in self.sites if other != name]
        self.world.network.severed |= {way for o in others for way in ((name, o), (o, name))}

    def heal(self):
        self.world.network.severed = set()

    async def settle(self):
        """Until every active region has every write."""
        site = next(s for s in self.sites.values() if s.name not in self.world.down)

        async def attempt():
            await site.directory.refresh()
            await level(site.directory, site.directory.atlas.active())

        await insist(attempt)
