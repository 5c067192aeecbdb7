"""The real controller, units and routers, on a simulated network, disks and clocks."""

import asyncio
from functools import partial
from random import Random

import msgspec

from sherpa.control.calls import GetMap, GrowTo
from sherpa.control.catalog import Catalog
from sherpa.control.controller import Controller
from sherpa.control.joining import join, keep_cursors, once_up
from sherpa.model.stamps import Region
from sherpa.router.directory import Directory
from sherpa.router.router import Router
from sherpa.rpc.calls import Address
from sherpa.storage.sizes import Sizes
from sherpa.storage.store import Store
from sherpa.storage.unit import Machine, Unit
from tests.simulation.network import Network
from tests.simulation.processes import Process
from tests.storage.simulated_disk import Disk, PowerCut

CONTROLLER = "controller"
SIZES = Sizes(
    overlay_weight=30_000,
    checkpoint_weight=12_000,
    checkpoint_part_bytes=30_000,
    batch_weight=4000,
    copy_bytes_a_second=100_000,
    segment_bytes=8000,
    log_floor_bytes=0,
    store_floor_bytes=0,
)


def address(name):
    return Address(name, "", 0)


class World:
    def __init__(self, seed, folder, sizes=SIZES):
        self.random = Random(seed)
        self.network = Network(self.random)
        self.folder, self.sizes = folder, sizes
        self.units, self.disks, self.skews = {}, {}, {}
        self.failure = asyncio.get_running_loop().create_future()
        self.trace = []
        self._catalog = msgspec.msgpack.encode(Catalog("simulated"))
        self._keepers = []

    def log(self, *event):
        self.trace.append((round(asyncio.get_running_loop().time(), 6), *event))

    def fail(self, error):
        if not self.failure.done():
            self.failure.set_exception(error)

    @property
    def catalog(self):
        return msgspec.msgpack.decode(self._catalog, type=Catalog)

    async def start(self, units):
        self._keep(CONTROLLER, self._run_controller)
        operator = await self.router("operator")
        await self.grow(operator, units)
        while len(self.catalog.members) < units:
            await asyncio.sleep(0.01)
        return operator

    async def grow(self, operator, units):
        for name in (await once_up(operator.directory.controller, GrowTo(units))).roster:
            if name not in self.disks:
                self.disks[name], self.skews[name] = Disk(), 0
                self._keep(name, self._run_unit)

    async def router(self, name):
        connect = self.network.connector(Process(name))
        controller = connect(address(CONTROLLER))
        return Router(Directory(await once_up(controller, GetMap(-1)), controller, connect))

    async def stop(self):
        for keeper in self._keepers:
            keeper.cancel()
        await asyncio.gather(*self._keepers, return_exceptions=True)

    def _keep(self, name, run):
        self._keepers.append(asyncio.create_task(self._keep_running(name, run)))

    async def _keep_running(self, name, run):
        while name not in self.catalog.retired:
            process = self.network.processes[name] = Process(name)
            main = process.start(run(process))
            try:
                await asyncio.wait([main])
            finally:
                process.kill()
                await asyncio.gather(*process.tasks, return_exceptions=True)
                if unit := self.units.pop(name, None):
                    unit.close()
            if not main.cancelled() and not isinstance(main.exception(), PowerCut):
                return self.fail(main.exception())
            self.log("died", name)
            if name in self.disks:
                chance = self.random.choice([0, 0.5, 1])
                self.disks[name].restart(lambda chance=chance: self.random.random() < chance)
            await asyncio.sleep(self.random.uniform(0.01, 0.5))
        return None

    async def _run_controller(self, process):
        async def save(catalog):
            await asyncio.sleep(self.network.delay())
            self._catalog = msgspec.msgpack.encode(catalog)
            await asyncio.sleep(self.network.delay())

        controller = Controller("u", self.catalog, save, self.network.connector(process))
        process.handler = controller
        await controller.run()

    async def _run_unit(self, process):
        name, loop, store = (
            process.name,
            asyncio.get_running_loop(),
            Store(self.folder / process.name),
        )
        connect = self.network.connector(process)
        threads = [partial(self._offload, process, asyncio.Lock()) for _ in range(3)]

        def wall_ns():
            return int((1_800_000_000 + loop.time() + self.skews[name]) * 1e9)

        machine = Machine(self.disks[name], store, wall_ns, self.random, 0, connect, *threads)
        try:
            unit = self.units[name] = Unit(name, Region(1, "u"), machine, self.sizes)
        except BaseException:
            store.close()
            raise
        shard_map = await join(unit, address(name), "", connect(address(CONTROLLER)))
        running = asyncio.create_task(unit.run())
        await keep_cursors(unit, shard_map)
        process.handler = unit
        await running

    async def _offload(self, process, thread, job):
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
