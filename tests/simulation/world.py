"""The real controllers, units, routers and replicators, on a simulated network and disks."""

import asyncio
import shutil
from collections import defaultdict
from functools import partial
from random import Random

import msgspec

from sherpa.archive.archiver import Archiver
from sherpa.archive.stock import Stock
from sherpa.control.adoption import founded
from sherpa.control.calls import GetMap, GrowTo
from sherpa.control.catalog import Catalog
from sherpa.control.controller import Controller
from sherpa.control.joining import UnitService, once_up
from sherpa.control.region_calls import Introduce
from sherpa.model.atlas import Atlas
from sherpa.model.errors import Deposed
from sherpa.replication.replicator import Replicator
from sherpa.router.directory import Directory
from sherpa.router.router import Router
from sherpa.rpc.calls import Address
from sherpa.standby.keeper import Keeper
from sherpa.standby.replica import Home
from sherpa.storage.sizes import Sizes
from sherpa.storage.unit import Machine, Unit
from tests.simulation.network import Network
from tests.simulation.processes import Process, region_of
from tests.simulation.shelf import Shelf
from tests.storage.simulated_disk import Disk, PowerCut

REPLICATORS = 2
SIZES = Sizes(
    overlay_weight=30_000,
    checkpoint_weight=12_000,
    checkpoint_part_bytes=30_000,
    batch_weight=4000,
    copy_bytes_a_second=100_000,
    collect_seconds=1,
    segment_bytes=8000,
    log_floor_bytes=0,
    store_floor_bytes=0,
)


def address(name):
    return Address(name, "", 0)


def _gateways(region):
    return [f"{region}-replicator-{number}" for number in range(REPLICATORS)]


class World:
    def __init__(self, seed, folder, sizes=SIZES, standbys=0):
        self.random = Random(seed)
        self.network = Network(self.random)
        self.folder, self.sizes = folder, sizes
        self.standbys = standbys
        self.keepers, self.disks, self.reports = {}, {}, defaultdict(Disk)  # by process
        self.to_wipe = set()  # when they next die, unless they are by then the last copy in sync
        self.skews = defaultdict(float)  # in seconds, by process and by region
        self.down = set()  # processes that are not restarted, and regions of such
        self.failure = asyncio.get_running_loop().create_future()
        self.trace = []
        self.archives = {}  # by region
        self._catalogs = {}
        self._keepers = []
        self._wiped = set()  # copies' ids

    def log(self, *event):
        self.trace.append((round(asyncio.get_running_loop().time(), 6), *event))

    def fail(self, error):
        if not self.failure.done():
            self.failure.set_exception(error)

    @property
    def catalog(self):
        return self.catalog_of("u")

    @property
    def units(self):
        """The primaries that are up."""
        lineups = (each for catalog in self._catalogs.values() for each in catalog.members.items())
        keepers = ((unit, self.keepers.get(lineup.primary)) for unit, lineup in lineups)
        return {unit: keeper.replica for unit, keeper in keepers if keeper and keeper.may_serve()}

    @property
    def lineups(self):
        maps = (catalog.shard_map() for catalog in self._catalogs.values())
        return [lineup for each in maps for lineup in each.lineups.values()]

    def copies_of(self, group):
        return [group, *(group + letter for letter in "bcde"[: self.standbys])]

    def catalog_of(self, region):
        return self._catalogs[region]

    async def start(self, units, region="u", atlas=None):
        """Returns an operator's router."""
        catalog = founded("simulated", region, atlas or Atlas.founded([region]))
        self._catalogs[region] = catalog
        self._keep(f"{region}-controller", self._run_controller)
        operator = await self.router(f"{region}-operator")
        await self.grow(operator, units)
        while sum(region_of(unit) == region for unit in self.units) < units:
            await asyncio.sleep(0.01)
        if atlas:
            for name in _gateways(region):
                self._keep(name, self._run_replicator)
        return operator

    async def introduce(self, operator, regions):
        gateways = {region: list(map(address, _gateways(region))) for region in regions}
        await once_up(operator.directory.controller, Introduce(gateways))
        await operator.directory.refresh_if_possible()

    async def grow(self, operator, units):
        for unit in (await once_up(operator.directory.controller, GrowTo(units))).roster:
            for name in self.copies_of(unit) if unit not in self.disks else ():
                self.disks[name] = Disk()
                self._keep(name, partial(self._run_unit, unit))

    async def router(self, name):
        return Router(await self._directory(Process(name)))

    def start_archiver(self, region, retention):
        self.archives[region] = Shelf(self.random)
        self._keep(f"{region}-archiver", partial(self._run_archiver, retention))

    def kill_region(self, region):
        self.down.add(region)
        for name, process in self.network.processes.items():
            if region_of(name) == region:
                process.kill()

    async def stop(self):
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    def _keep(self, name, run):
        self.keep(self._keep_running(name, run))

    def keep(self, work):
        self._keepers.append(asyncio.create_task(work))

    async def _keep_running(self, name, run):
        while True:
            process = self.network.processes[name] = Process(name)
            main = process.start(run(process))
            try:
                await asyncio.wait([main])
            finally:
                process.kill()
                await asyncio.gather(*process.tasks, return_exceptions=True)
                self.close(name)
            error = None if main.cancelled() else main.exception()
            if name.rstrip("bcde") in self.catalog_of(region_of(name)).retired:
                return None  # it may have been removed before it had started
            if error and not isinstance(error, PowerCut | Deposed):
                return self.fail(error)
            self.log("died", name)
            if name in self.disks:
                chance = self.random.choice([0, 0.5, 1])
                self.disks[name].restart(lambda chance=chance: self.random.random() < chance)
            await self.wipe_if_due(name)
            await asyncio.sleep(self.random.uniform(0.01, 0.5))
            while self.down & {name, region_of(name)}:
                await asyncio.sleep(0.1)

    def close(self, name):
        if (keeper := self.keepers.pop(name, None)) and keeper.replica:
            keeper.replica.close()

    async def wipe_if_due(self, name):
        if name in self.to_wipe:
            self.to_wipe.remove(name)
            await asyncio.sleep(1)  # for what it last asked of the controller to arrive
            for lineup in self.lineups:
                others = {lineup.copies[other].id for other in lineup.in_sync if other != name}
                if name in lineup.copies and others - self._wiped:
                    self.log("wiped", name)
                    self._wiped.add(lineup.copies[name].id)
                    self.disks[name] = Disk()
                    shutil.rmtree(self.folder / name, ignore_errors=True)

    async def run_copy(self, process, group, service, threads, segment_bytes, controller):
        name, loop = process.name, asyncio.get_running_loop()
        home = Home(self.disks[name], self.folder / name, segment_bytes, threads, self.random)
        connect = self.network.connector(process)
        keeper = Keeper(group, address(name), "", home, service, controller, connect, loop.time)
        process.handler = self.keepers[name] = keeper
        await keeper.run()

    async def _run_archiver(self, retention, process):
        async def offload(job):
            await asyncio.sleep(self.network.delay())
            result = job()
            await asyncio.sleep(self.network.delay())
            return result

        stock = Stock(self.archives[region_of(process.name)], offload)
        directory, wall_ns = await self._directory(process), partial(self.wall_ns, process.name)
        process.handler = Archiver(directory, stock, "", retention, wall_ns)
        await process.handler.run()

    async def _run_controller(self, process):
        region, connect = region_of(process.name), self.network.connector(process)

        async def save(catalog):
            await asyncio.sleep(self.network.delay())
            self._catalogs[region] = msgspec.msgpack.decode(
                msgspec.msgpack.encode(catalog), type=Catalog
            )
            await asyncio.sleep(self.network.delay())

        wall_ns = partial(self.wall_ns, process.name)
        process.handler = Controller(self.catalog_of(region), save, connect, wall_ns)
        await process.handler.run()

    async def _run_unit(self, unit, process):
        name, region, connect = process.name, region_of(unit), self.network.connector(process)
        threads = [partial(self.offload, process, asyncio.Lock()) for _ in range(3)]
        wall_ns = partial(self.wall_ns, name)
        archiver = connect(address(f"{region}-archiver")) if region in self.archives else None
        machine = Machine(
            self.disks[name],
            self.folder / name,
            wall_ns,
            self.random,
            0,
            connect,
            *threads,
            archiver,
        )
        controller = connect(address(f"{region}-controller"))
        service = UnitService(partial(Unit, unit, region, machine, self.sizes), controller)
        await self.run_copy(process, unit, service, threads, self.sizes.segment_bytes, controller)

    async def _run_replicator(self, process):
        region = region_of(process.name)
        number, directory = _gateways(region).index(process.name), await self._directory(process)
        process.handler = Replicator(directory, number, REPLICATORS, self.reports[region])
        await process.handler.run()

    async def _directory(self, process):
        connect = self.network.connector(process)
        controller = connect(address(f"{region_of(process.name)}-controller"))
        return Directory(await once_up(controller, GetMap(-1)), controller, connect)

    def wall_ns(self, name):
        skew = self.skews[name] + self.skews[region_of(name)]
        return int((1_800_000_000 + asyncio.get_running_loop().time() + skew) * 1e9)

    async def offload(self, process, thread, job):
        async with thread:
            await asyncio.sleep(self.network.delay())
            try:
                self.disks[process.name].step()
                result = job()
            except PowerCut:
                process.kill()
                await asyncio.sleep(1)
            await asyncio.sleep(self.network.delay() / 4)
            return result
