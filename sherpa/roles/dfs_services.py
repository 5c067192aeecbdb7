"""Putting the DFS's roles together."""

import asyncio
import shutil
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from random import Random, SystemRandom

from sherpa.api.gate import Gate
from sherpa.dfs.calls import DatanodeCall, NamenodeCall
from sherpa.dfs.checksums import PACKET_BYTES
from sherpa.dfs.datanode.datanode import Datanode
from sherpa.dfs.datanode.index import Index
from sherpa.dfs.datanode.replicas import Replicas
from sherpa.dfs.datanode.scrubber import Scrubber
from sherpa.dfs.datanode.web import DatanodeWeb
from sherpa.dfs.namenode import web
from sherpa.dfs.namenode.access import Access
from sherpa.dfs.namenode.checkpoint import Checkpoint
from sherpa.dfs.namenode.journal import Journal, Machine
from sherpa.dfs.namenode.namenode import Namenode
from sherpa.dfs.web.serving import serve_http
from sherpa.model import limits
from sherpa.model.errors import CannotStart
from sherpa.roles.config import DatanodeConfig, NamenodeConfig
from sherpa.roles.connecting import fetch_directory, listen
from sherpa.roles.locks import take_over
from sherpa.rpc.peer import Peer
from sherpa.rpc.server import serve_calls
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.groups import task_group
from sherpa.runtime.workers import Worker

_DISK_THREADS = 8


@asynccontextmanager
async def namenode_service(config: NamenodeConfig) -> AsyncIterator[None]:
    take_over(folder := Path(config.folder))
    checkpoint = Checkpoint(folder / "names")
    machine = Machine(
        LocalFolder(folder / "log"), checkpoint, time.time_ns, Worker("commits"), Worker("chores")
    )
    journal = Journal(machine, SystemRandom().getrandbits(63))
    gate = Gate(await fetch_directory(config), config.own_token) if config.own_token else None
    access = Access(gate, config.secret, time.time_ns)
    connect = partial(Peer, secret=config.secret)
    namenode = Namenode(journal, access, connect, Random(), config.patience_seconds)
    async with task_group() as tasks:
        chores = [namenode.run(), *([gate.directory.follow(), gate.rates.run()] if gate else [])]
        running = list(map(tasks.create_task, chores))
        calls = listen(config.address.host, config.address.port)
        await serve_calls(calls, config.name, config.secret, NamenodeCall, namenode)
        front = socket.socket(fileno=config.front_descriptor)
        await serve_http(
            front, partial(web.handle, namenode, config.url), limits.REQUEST_HEAD_BYTES
        )
        yield
        for task in running:
            task.cancel()


@asynccontextmanager
async def datanode_service(config: DatanodeConfig) -> AsyncIterator[None]:
    take_over(folder := Path(config.folder))
    # Once glibc has freed a buffer this large, it stops unmapping and remapping every packet's.
    bytes(16 * PACKET_BYTES)
    loop, threads = asyncio.get_running_loop(), ThreadPoolExecutor(_DISK_THREADS)

    def on_disk[T](job: Callable[[], T]) -> Awaitable[T]:
        return loop.run_in_executor(threads, job)

    index, blocks = Index(folder / "index", Worker("commits")), LocalFolder(folder / "blocks")
    if index.namespace() is None and blocks.names():
        raise CannotStart(f"{folder / 'index'} was emptied. Put it back, or delete {folder}.")
    replicas = Replicas(index, blocks, shutil.disk_usage(folder).total, on_disk)
    replicas.remove_strays()
    host, connect = config.address.host, partial(Peer, secret=config.secret)
    url = f"http://{host}:{config.http_port}"
    datanode = Datanode(
        config.address, url, config.rack, replicas, connect(config.namenode), connect, Random()
    )
    async with task_group() as tasks:
        calls = listen(host, config.address.port)
        await serve_calls(calls, config.name, config.secret, DatanodeCall, datanode)
        handler = DatanodeWeb(datanode, config.namenode_url).handle
        await serve_http(listen(host, config.http_port), handler, PACKET_BYTES // 2)
        chores = datanode.run(), Scrubber(replicas, config.scrub_seconds, Random()).run()
        running = list(map(tasks.create_task, chores))
        await datanode.reported.wait()
        yield
        for task in running:
            task.cancel()
