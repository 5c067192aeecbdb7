"""Real controller processes."""

import asyncio
import signal
import socket
import subprocess
import sys

import msgspec
import pytest

from sherpa.control.calls import GetMap, GrowTo
from sherpa.control.region_calls import Greeting
from sherpa.model.atlas import Atlas
from sherpa.model.errors import StandingBy
from sherpa.roles.config import READY, ControllerConfig, Etcd
from sherpa.router.abroad import GatewayCall
from sherpa.rpc.calls import Address, ask
from sherpa.rpc.peer import Peer
from sherpa.rpc.server import serve_calls
from tests.control.helpers import ATLAS, until
from tools.broker import HOST, free_port

SECRET = b"s" * 32


class Running:
    def __init__(self, config):
        command = [sys.executable, "-m", "sherpa.roles"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.process.stdin.write(msgspec.json.encode(config) + b"\n")
        self.process.stdin.flush()
        self.link = Peer(config.address, SECRET)

    async def says(self):
        return await asyncio.to_thread(self.process.stdout.readline)

    async def map(self):
        try:
            return await ask(self.link, GetMap(-1))
        except StandingBy:
            return None


@pytest.fixture
def start(tmp_path):
    started = []

    def start(region="east", atlas=ATLAS, **options):
        at = Address(f"controller-{len(started)}", HOST, free_port())
        common = at.name, region, SECRET, [at], at, str(tmp_path)
        started.append(Running(ControllerConfig(*common, atlas, "", **options)))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.communicate()


@pytest.mark.needs_tools
async def test_another_takes_over_from_one_that_stops_freezes_or_dies(start, etcd, name):
    shared = Etcd([f"http://{HOST}:{free_port()}", *etcd.urls], name)
    leader = start(etcd=shared)
    assert await leader.says() == READY
    others, stranger = [start(etcd=shared) for _ in range(3)], start("west", etcd=shared)
    for each in others:
        assert await each.says() == READY and await each.map() is None
    assert b"holds the catalog of region east" in await stranger.says()

    async def successor():
        return next(iter([each for each in others if await each.map()]), None)

    for count, fault in enumerate([signal.SIGTERM, signal.SIGSTOP, signal.SIGKILL], 1):
        before = await ask(leader.link, GrowTo(count))
        leader.process.send_signal(fault)
        began = asyncio.get_running_loop().time()
        old, leader = leader, await until(successor)
        seconds = asyncio.get_running_loop().time() - began
        others.remove(leader)
        assert await leader.map() == before
        if fault == signal.SIGTERM:
            assert seconds < 1.5  # sooner than its lease could have run out
        if fault == signal.SIGSTOP:
            waiting = asyncio.Queue()
            old.link.send(GetMap(-1), waiting.put_nowait)
            await leader.map()  # by when that call has been sent
            old.process.send_signal(signal.SIGCONT)
            assert isinstance(await waiting.get(), Exception)
            assert await asyncio.to_thread(old.process.wait, 20) != 0


async def test_a_new_region_waits_for_an_atlas_that_names_it(start):
    asked = asyncio.Queue()

    class Gateway:
        def send(self, call, respond):
            asked.put_nowait(respond)

    listener = socket.create_server((HOST, 0))
    gateways = {"east": [Address("gateway", *listener.getsockname())]}
    server = await serve_calls(listener, "gateway", SECRET, GatewayCall, Gateway())
    west, grown = start("west", None, gateways=gateways), Atlas.founded(["east", "west"])
    assert await west.says() == READY
    for atlas in ATLAS, grown:
        respond = await asyncio.wait_for(asked.get(), 20)
        assert await west.map() is None
        respond(msgspec.msgpack.encode(Greeting(atlas, None)))
    shard_map = await until(west.map)
    assert (shard_map.atlas, shard_map.relations.gateways) == (grown, gateways)
    server.close()


async def test_a_new_region_needs_an_atlas_or_someone_to_ask(start):
    assert b"Make it a founder" in await start(atlas=None).says()
