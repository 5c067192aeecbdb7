"""The real namenode and datanodes, on the simulated network and disks."""

import asyncio
import json
import shutil
from functools import partial
from io import BytesIO
from urllib.parse import urlsplit

from sherpa.dfs.datanode.datanode import Datanode
from sherpa.dfs.datanode.index import Index
from sherpa.dfs.datanode.replicas import Replicas
from sherpa.dfs.datanode.scrubber import Scrubber
from sherpa.dfs.datanode.web import DatanodeWeb
from sherpa.dfs.namenode import web
from sherpa.dfs.namenode.access import Access
from sherpa.dfs.namenode.journal import SEGMENT_BYTES, Journal, Machine
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.dfs.namenode.service import NamenodeService, only_while
from sherpa.dfs.web.heads import Head
from sherpa.model.errors import Deposed, OutcomeUnknown, Unavailable
from sherpa.rpc.rotation import any_of
from sherpa.standby.rules import Unsupervised
from tests.simulation.processes import Process
from tests.simulation.world import address
from tests.storage.simulated_disk import Disk, PowerCut

NAMENODE = "u-namenode"
DATANODES = [f"u-{number}" for number in range(5)]
PATIENCE_SECONDS = 3
RESTART_SECONDS = [0.05, 0.3, 2 * PATIENCE_SECONDS]


class Body:
    def __init__(self, data):
        self._data = BytesIO(data)

    async def read(self, size):
        await asyncio.sleep(0.002)
        return self._data.read(size)


class DfsWorld:
    def __init__(self, world):
        self.world, self.processes = world, world.network.processes
        self.namenode, self.replicas, self.to_wipe = None, {}, set()
        self._web, self._open = {}, {}
        self.namenodes = world.copies_of(NAMENODE)
        for name in *self.namenodes, *DATANODES:
            world.disks[name] = Disk()
            world.keep(self._keep_running(name))

    async def ask(self, method, target, data=b""):
        """Makes a WebHDFS call, and follows its redirect."""
        keepers = self.world.keepers
        serving = [name for name in self.namenodes if name in keepers and keepers[name].may_serve()]
        if not serving:
            await asyncio.sleep(self.world.network.delay())
            raise Unavailable("No namenode serves")
        reply, body = await self._request(serving[0], method, f"/webhdfs/v1{target}", b"")
        if reply.status == 307:
            url = urlsplit(reply.headers.decode().split()[-1])
            reply, body = await self._request(url.netloc, method, f"{url.path}?{url.query}", data)
        if reply.status >= 400:
            raise Unavailable(body)
        return json.loads(body) if b"json" in reply.headers else body

    async def _request(self, name, method, target, data):
        async def serve():
            reply = await self._web[name](Head(method, target.encode(), {}, True), Body(data))
            rest = [bytes(piece) async for piece in reply.more] if reply.more else []
            return reply, b"".join([reply.body, *rest])

        await asyncio.sleep(self.world.network.delay())
        if not (process := self.processes.get(name)) or not (process.alive and name in self._web):
            raise Unavailable(f"{name} is down")
        await asyncio.wait([serving := process.start(serve())])
        if serving.cancelled():
            raise OutcomeUnknown(f"{name} died")
        return serving.result()

    async def _keep_running(self, name):
        world = self.world
        while True:
            process = self.processes[name] = Process(name)
            run = self._run_namenode if name in self.namenodes else self._run_datanode
            main = process.start(run(process))
            try:
                await asyncio.wait([main])
            finally:
                process.kill()
                self._web.pop(name, None)
                await asyncio.gather(*process.tasks, return_exceptions=True)
                if opened := self._open.pop(name, None):
                    opened.close()
                world.close(name)
            if not main.cancelled() and not isinstance(main.exception(), PowerCut | Deposed):
                return world.fail(main.exception())
            world.log("died", name)
            chance = world.random.choice([0, 0.5, 1])
            world.disks[name].restart(lambda chance=chance: world.random.random() < chance)
            if name in self.to_wipe:
                self.to_wipe.remove(name)
                world.disks[name] = Disk()
                shutil.rmtree(world.folder / name)
            await world.wipe_if_due(name)
            await asyncio.sleep(world.random.choice(RESTART_SECONDS))
            while name in world.down:
                await asyncio.sleep(0.1)

    def _thread(self, process):
        return partial(self.world.offload, process, asyncio.Lock())

    async def _run_namenode(self, process):
        world, name, connect = self.world, process.name, self.world.network.connector(process)
        threads, wall_ns = (
            (self._thread(process), self._thread(process)),
            partial(world.wall_ns, name),
        )
        machine = Machine(world.disks[name], world.folder / name, wall_ns, *threads)

        def make(journal):
            keeper = world.keepers[name]
            access, guarded = Access(None, b"", wall_ns), only_while(keeper.may_serve, connect)
            self.namenode = Namenode(
                journal, access, guarded, world.random, PATIENCE_SECONDS, keeper.was_promoted
            )
            self._web[name] = partial(web.handle, self.namenode, "")
            return self.namenode

        service = NamenodeService(partial(Journal, machine, 1, 20), make)
        controller = connect(address("u-controller")) if world.standbys else Unsupervised()
        await world.run_copy(process, "namenode", service, threads, SEGMENT_BYTES, controller)

    async def _run_datanode(self, process):
        world, name, connect = self.world, process.name, self.world.network.connector(process)
        index = self._open[name] = Index(world.folder / name, self._thread(process))
        replicas = Replicas(index, world.disks[name], 2**41, lambda job: self._thread(process)(job))
        replicas.remove_strays()
        self.replicas[name], rack = replicas, f"rack-{DATANODES.index(name) % 2}"
        namenode, url = any_of([connect(address(n)) for n in self.namenodes]), f"http://{name}"
        datanode = Datanode(address(name), url, rack, replicas, namenode, connect, world.random)
        process.handler, self._web[name] = datanode, DatanodeWeb(datanode, "").handle
        await asyncio.gather(datanode.run(), Scrubber(replicas, 10, world.random).run())
