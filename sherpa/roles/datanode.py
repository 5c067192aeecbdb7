"""Putting a datanode together."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from random import Random

from sherpa.dfs.calls import DatanodeCall
from sherpa.dfs.checksums import PACKET_BYTES
from sherpa.dfs.datanode.datanode import Datanode
from sherpa.dfs.datanode.index import Index
from sherpa.dfs.datanode.replicas import Replicas
from sherpa.dfs.datanode.scrubber import Scrubber
from sherpa.dfs.datanode.web import DatanodeWeb
from sherpa.dfs.web.serving import serve_http
from sherpa.model.errors import CannotStart
from sherpa.roles.config import DatanodeConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.locks import take_over
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.groups import task_group
from sherpa.runtime.workers import Worker

_DISK_THREADS = 8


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
    host, wiring = config.address.host, Wiring(config)
    url, namenode = wiring.url(host, config.http_port), wiring.any_of(config.namenodes)
    datanode = Datanode(
        config.address, url, config.rack, replicas, namenode, wiring.connect, Random()
    )
    async with task_group() as tasks:
        await wiring.serve(config.address, DatanodeCall, datanode)
        handler = DatanodeWeb(datanode, config.namenode_url).handle
        front = wiring.listen(host, config.http_port)
        await serve_http(front, handler, PACKET_BYTES // 2, wiring.server_tls, config.needs_tokens)
        chores = datanode.run(), Scrubber(replicas, config.scrub_seconds, Random()).run()
        running = list(map(tasks.create_task, chores))
        await datanode.reported.wait()
        yield
        for task in running:
            task.cancel()
