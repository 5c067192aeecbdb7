"""Putting a storage unit together."""

import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from os import getpid
from pathlib import Path
from random import SystemRandom

from sherpa.control.joining import UnitService
from sherpa.roles.config import UnitConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.copies import keeping
from sherpa.roles.locks import take_over
from sherpa.roles.router import routing
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Address, Link
from sherpa.runtime.clocks import steady
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.workers import Worker
from sherpa.standby.calls import CopyCall
from sherpa.standby.keeper import Keeper
from sherpa.standby.replica import Home
from sherpa.storage import region_calls as unit_calls
from sherpa.storage.archive_calls import ArchiveCall
from sherpa.storage.calls import UnitCall
from sherpa.storage.sizes import Sizes
from sherpa.storage.stream_calls import StreamCall
from sherpa.storage.unit import Machine, Unit

_UNIT_CALLS = UnitCall | unit_calls.RegionCall | StreamCall | ArchiveCall | CopyCall


@asynccontextmanager
async def unit_service(config: UnitConfig) -> AsyncIterator[None]:
    wiring, host = Wiring(config), config.address.host
    home, open_unit = _on_disk(config, wiring)
    service, url = UnitService(open_unit, wiring.controller), wiring.url(host, config.http_port)
    keeper = Keeper(
        config.unit, config.address, url, home, service, wiring.controller, wiring.connect, steady
    )

    def connect(address: Address) -> Link:
        return keeper if address == config.address else wiring.connect(address)

    async def serve_the_front(descriptor: int) -> None:
        await service.is_leading.wait()  # a standby would only add a hop
        await listen(socket.socket(fileno=descriptor))

    async def drain() -> None:
        await http.aclose()
        if (unit := keeper.replica) and not keeper.has_handed_over:
            unit.writer.checkpointer.due.set()  # which hurries one that is under way
            await unit.writer.checkpointer.checkpoint()

    await wiring.serve(config.address, _UNIT_CALLS, keeper)
    http = AsyncExitStack()
    async with keeping(keeper, drain) as tasks:
        directory = Directory((await wiring.directory()).map, wiring.controller, connect)
        listen = await http.enter_async_context(routing(directory, wiring, config))
        await listen(wiring.listen(host, config.http_port))
        front = config.front_descriptor
        waiting = tasks.create_task(serve_the_front(front)) if front is not None else None
        yield
        if waiting:
            waiting.cancel()


def _on_disk(config: UnitConfig, wiring: Wiring) -> tuple[Home, Callable[[], Unit]]:
    take_over(folder := Path(config.folder))
    sizes = Sizes.for_buffer(config.buffer_bytes, config.copy_bytes_a_second, config.log_bytes)
    commits, chores, checkpoints = threads = (
        Worker("commits"),
        Worker("segments"),
        Worker("checkpoints"),
    )
    home = Home(
        LocalFolder(folder / "log"), folder / "rows", sizes.segment_bytes, threads, SystemRandom()
    )
    machine = Machine(
        log_folder=home.log_folder,
        rows_path=home.checkpoint_path,
        wall_ns=time.time_ns,
        random=home.random,
        pid=getpid(),
        connect=wiring.connect,
        commits=commits,
        chores=chores,
        checkpoints=checkpoints,
        archiver=wiring.any_of(config.archivers) if config.archivers else None,
    )
    return home, partial(Unit, config.unit, config.region, machine, sizes)
