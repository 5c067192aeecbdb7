"""Putting the namenode together."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random, SystemRandom

from sherpa.api.gate import Gate
from sherpa.dfs.calls import NamenodeCall
from sherpa.dfs.namenode import web
from sherpa.dfs.namenode.access import Access
from sherpa.dfs.namenode.journal import SEGMENT_BYTES, Journal, Machine
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.dfs.namenode.service import NamenodeService, only_while
from sherpa.dfs.web.bodies import Body
from sherpa.dfs.web.heads import Head
from sherpa.dfs.web.replies import Reply
from sherpa.dfs.web.serving import serve_http
from sherpa.model import limits
from sherpa.model.errors import Unavailable
from sherpa.roles.config import NamenodeConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.copies import keeping
from sherpa.roles.locks import take_over
from sherpa.runtime.clocks import steady
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.workers import Worker
from sherpa.standby.calls import CopyCall
from sherpa.standby.keeper import Keeper
from sherpa.standby.lineup import NAMENODE
from sherpa.standby.replica import Home
from sherpa.standby.rules import Unsupervised


@asynccontextmanager
async def namenode_service(config: NamenodeConfig) -> AsyncIterator[None]:
    take_over(folder := Path(config.folder))
    wiring, threads = Wiring(config), (Worker("commits"), Worker("chores"))
    home = Home(
        LocalFolder(folder / "log"), folder / "names", SEGMENT_BYTES, threads, SystemRandom()
    )
    machine = Machine(home.log_folder, home.checkpoint_path, time.time_ns, *threads)
    gate = Gate(await wiring.directory(), config.own_token) if config.own_token else None
    access = Access(gate, config.secret, time.time_ns)

    def make(journal: Journal) -> Namenode:
        connect = only_while(keeper.may_serve, wiring.connect)
        return Namenode(
            journal, access, connect, Random(), config.patience_seconds, keeper.was_promoted
        )

    async def handle(head: Head, body: Body) -> Reply:
        if not keeper.may_serve():
            raise Unavailable(str(keeper.standing_by()))
        return await web.handle(service.leading.result(), config.url, head, body)

    async def serve_the_front() -> None:
        await asyncio.shield(service.leading)
        front = socket.socket(fileno=config.front_descriptor)
        safety = wiring.server_tls, gate is not None
        servers.append(await serve_http(front, handle, limits.REQUEST_HEAD_BYTES, *safety))

    async def drain() -> None:
        for server in servers:
            server.close()

    servers: list[asyncio.Server] = []
    service = NamenodeService(lambda: Journal(machine, home.random.getrandbits(63)), make)
    controller = Unsupervised() if config.is_alone else wiring.controller
    keeper = Keeper(
        NAMENODE, config.address, config.url, home, service, controller, wiring.connect, steady
    )
    await wiring.serve(config.address, NamenodeCall | CopyCall, keeper)
    async with keeping(keeper, drain) as tasks:
        chores = [serve_the_front(), *([gate.directory.follow(), gate.rates.run()] if gate else [])]
        running = list(map(tasks.create_task, chores))
        yield
        for task in running:
            task.cancel()
