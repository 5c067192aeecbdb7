"""Putting the namenode together."""

import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from random import Random, SystemRandom

from sherpa.api.gate import Gate
from sherpa.dfs.calls import NamenodeCall
from sherpa.dfs.namenode import web
from sherpa.dfs.namenode.access import Access
from sherpa.dfs.namenode.checkpoint import Checkpoint
from sherpa.dfs.namenode.journal import Journal, Machine
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.dfs.web.serving import serve_http
from sherpa.model import limits
from sherpa.roles.config import NamenodeConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.locks import take_over
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.groups import task_group
from sherpa.runtime.workers import Worker


@asynccontextmanager
async def namenode_service(config: NamenodeConfig) -> AsyncIterator[None]:
    take_over(folder := Path(config.folder))
    wiring = Wiring(config)
    checkpoint = Checkpoint(folder / "names")
    machine = Machine(
        LocalFolder(folder / "log"), checkpoint, time.time_ns, Worker("commits"), Worker("chores")
    )
    journal = Journal(machine, SystemRandom().getrandbits(63))
    gate = Gate(await wiring.directory(), config.own_token) if config.own_token else None
    access = Access(gate, config.secret, time.time_ns)
    namenode = Namenode(journal, access, wiring.connect, Random(), config.patience_seconds)
    async with task_group() as tasks:
        chores = [namenode.run(), *([gate.directory.follow(), gate.rates.run()] if gate else [])]
        running = list(map(tasks.create_task, chores))
        await wiring.serve(config.address, NamenodeCall, namenode)
        front = socket.socket(fileno=config.front_descriptor)
        await serve_http(
            front,
            partial(web.handle, namenode, config.url),
            limits.REQUEST_HEAD_BYTES,
            wiring.server_tls,
        )
        yield
        for task in running:
            task.cancel()
