"""Putting a storage unit together."""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from os import getpid
from pathlib import Path
from random import SystemRandom

from sherpa.control.joining import join, run_unit, take_brief
from sherpa.roles.config import UnitConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.locks import take_over
from sherpa.roles.router import routing
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Address, Connect, Link
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.workers import Worker
from sherpa.storage import region_calls as unit_calls
from sherpa.storage.archive_calls import ArchiveCall
from sherpa.storage.calls import UnitCall
from sherpa.storage.sizes import Sizes
from sherpa.storage.store import Store
from sherpa.storage.stream_calls import StreamCall
from sherpa.storage.unit import Machine, Unit

_UNIT_CALLS = UnitCall | unit_calls.RegionCall | StreamCall | ArchiveCall


@asynccontextmanager
async def unit_service(config: UnitConfig) -> AsyncIterator[None]:
    sizes = Sizes.for_buffer(config.buffer_bytes, config.copy_bytes_a_second, config.log_bytes)
    wiring, host = Wiring(config), config.address.host
    archiver = wiring.any_of(config.archivers) if config.archivers else None
    unit = Unit(
        config.name, config.region, _machine(Path(config.folder), wiring.connect, archiver), sizes
    )
    controller = wiring.controller
    shard_map = await join(unit, config.address, wiring.url(host, config.http_port), controller)

    def connect(address: Address) -> Link:
        return unit if address.name == config.name else wiring.connect(address)

    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(run_unit(unit, controller))
        await take_brief(unit, shard_map)
        await wiring.serve(config.address, _UNIT_CALLS, unit)
        async with routing(Directory(shard_map, controller, connect), wiring, config) as listen:
            await listen(wiring.listen(host, config.http_port))
            if config.front_descriptor is not None:
                await listen(socket.socket(fileno=config.front_descriptor))
            yield
        unit.writer.checkpointer.due.set()  # which hurries one that is under way
        await unit.writer.checkpointer.checkpoint()
        running.cancel()


def _machine(folder: Path, connect: Connect, archiver: Link | None) -> Machine:
    take_over(folder)
    return Machine(
        log_folder=LocalFolder(folder / "log"),
        store=Store(folder / "rows"),
        wall_ns=time.time_ns,
        random=SystemRandom(),
        pid=getpid(),
        connect=connect,
        commits=Worker("commits"),
        chores=Worker("segments"),
        checkpoints=Worker("checkpoints"),
        archiver=archiver,
    )
