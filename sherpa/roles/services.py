"""Putting each role together. A service serves for as long as its block lasts."""

import asyncio
import secrets
import socket
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from os import getpid
from pathlib import Path
from random import SystemRandom

from sherpa.control import region_calls as control_calls
from sherpa.control import stream_calls
from sherpa.control.adoption import founded
from sherpa.control.calls import ControlCall
from sherpa.control.controller import Controller
from sherpa.control.embedded import EmbeddedState
from sherpa.control.joining import join, run_unit, take_brief
from sherpa.replication.replicator import Replicator
from sherpa.roles.config import ControllerConfig, ReplicatorConfig, RouterConfig, UnitConfig
from sherpa.roles.connecting import fetch_directory, listen
from sherpa.roles.locks import take_over
from sherpa.router.abroad import GatewayCall
from sherpa.router.directory import Directory
from sherpa.router.router import Router
from sherpa.rpc.calls import Address, Connect, Link
from sherpa.rpc.peer import Peer
from sherpa.rpc.server import serve_calls
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.workers import Worker
from sherpa.storage import region_calls as unit_calls
from sherpa.storage.archive_calls import ArchiveCall
from sherpa.storage.calls import UnitCall
from sherpa.storage.sizes import Sizes
from sherpa.storage.store import Store
from sherpa.storage.stream_calls import StreamCall
from sherpa.storage.unit import Machine, Unit

_CONTROL_CALLS = ControlCall | control_calls.RegionCall | stream_calls.StreamCall
_UNIT_CALLS = UnitCall | unit_calls.RegionCall | StreamCall | ArchiveCall


@asynccontextmanager
async def controller_service(config: ControllerConfig) -> AsyncIterator[None]:
    folder = Path(config.folder)
    take_over(folder)
    state = EmbeddedState(folder, Worker("catalog"))
    catalog = state.load() or founded(secrets.token_hex(8), config.region, config.first_atlas)
    connect = partial(Peer, secret=config.secret)
    controller = Controller(catalog, state.save, connect, time.time_ns, config.brokers)
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(controller.run())
        listener = listen(config.controller.host, config.controller.port)
        await serve_calls(listener, config.name, config.secret, _CONTROL_CALLS, controller)
        yield
        running.cancel()


@asynccontextmanager
async def unit_service(config: UnitConfig) -> AsyncIterator[None]:
    sizes = Sizes.for_buffer(config.buffer_bytes, config.copy_bytes_a_second, config.log_bytes)
    machine = _machine(Path(config.folder), partial(Peer, secret=config.secret), _archiver(config))
    unit = Unit(config.name, config.region, machine, sizes)
    host = config.address.host
    controller = Peer(config.controller, config.secret)
    shard_map = await join(unit, config.address, f"http://{host}:{config.http_port}", controller)

    def connect(address: Address) -> Link:
        return unit if address.name == config.name else Peer(address, config.secret)

    router = Router(Directory(shard_map, controller, connect))
    listeners = [listen(host, config.http_port)]
    if config.front_descriptor is not None:
        listeners.append(socket.socket(fileno=config.front_descriptor))
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(run_unit(unit, controller))
        await take_brief(unit, shard_map)
        calls = listen(host, config.address.port)
        await serve_calls(calls, config.name, config.secret, _UNIT_CALLS, unit)
        async with _serving_http(router, listeners, config):
            yield
        unit.writer.checkpointer.due.set()  # which hurries one that is under way
        await unit.writer.checkpointer.checkpoint()
        running.cancel()


@asynccontextmanager
async def router_service(config: RouterConfig) -> AsyncIterator[None]:
    listener = socket.socket(fileno=config.front_descriptor)
    router = Router(await fetch_directory(config))
    async with _serving_http(router, [listener], config):
        yield


@asynccontextmanager
async def replicator_service(config: ReplicatorConfig) -> AsyncIterator[None]:
    reports = LocalFolder(Path(config.reports_folder))
    replicator = Replicator(await fetch_directory(config), config.number, config.count, reports)
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(replicator.run())
        listener = listen(config.address.host, config.address.port)
        await serve_calls(listener, config.name, config.secret, GatewayCall, replicator)
        yield
        running.cancel()


def _serving_http(
    router: Router, listeners: list[socket.socket], config: UnitConfig | RouterConfig
) -> AbstractAsyncContextManager[None]:
    from sherpa.api.admin.context import Neighbours  # the other roles start sooner without these
    from sherpa.api.server import serving_http

    neighbours = Neighbours(config.dfs_url, _archiver(config))
    return serving_http(router, listeners, config.secret, config.own_token, neighbours)


def _archiver(config: UnitConfig | RouterConfig) -> Link | None:
    return Peer(config.archiver, config.secret) if config.archiver else None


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
