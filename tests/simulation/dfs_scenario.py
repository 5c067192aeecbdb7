"""Writers and readers on the DFS while its processes die, then while its disks rot."""

import asyncio
import sys
from contextlib import suppress

from sherpa.dfs.calls import Version
from sherpa.model.errors import OutcomeUnknown, SherpaError
from tests.simulation.dfs_world import DATANODES, NAMENODE, PATIENCE_SECONDS, DfsWorld
from tests.simulation.failovers import unseat

BLOCK_BYTES = 700
SIZES = {
    "CHUNK_BYTES": 64,
    "PACKET_BYTES": 192,
    "SMALLEST_BLOCK_BYTES": BLOCK_BYTES,
    "_SEGMENT_BYTES": 8000,
}


def shrink(monkeypatch):
    """So that a few hundred bytes cross chunks, packets, blocks and segments."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("sherpa.dfs.", "sherpa.model.limits")):
            for constant in SIZES.keys() & vars(module).keys():
                monkeypatch.setattr(module, constant, SIZES[constant])


class Author:
    """The only writer of one path. It knows each content that the file may have."""

    def __init__(self, dfs, path):
        self.dfs, self.random, self.path = dfs, dfs.world.random, path
        self.possible = {None}

    async def work(self, steps):
        for _ in range(steps):
            await asyncio.sleep(self.random.uniform(0, 0.3))
            with suppress(SherpaError):
                await self.check()
                acts = self._create, self._append, self._truncate, self._pieces, self._delete
                (act,) = self.random.choices(acts, [2, 6, 2, 2, 0.5])
                (old,) = self.possible
                await (act if old is not None else self._create)(old)

    async def check(self):
        """Which settles what the file holds, once nobody can still be writing it."""
        in_doubt = len(self.possible) > 1
        if in_doubt and self.dfs.namenode.space.leases.by_path.get((self.path[1:],)):
            await asyncio.sleep(1)
            self.dfs.processes[NAMENODE].start(self._recover())
            raise OutcomeUnknown
        listed = (await self.dfs.ask("GET", "/?op=LISTSTATUS"))["FileStatuses"]["FileStatus"]
        found = None
        if any(each["pathSuffix"] == self.path[1:] for each in listed):
            found = await self.dfs.ask("GET", f"{self.path}?op=OPEN")
        assert found in self.possible, f"{self.path} has wrong bytes, or was lost"
        self.possible = {found}

    async def shorten_and_extend(self):
        """When nothing is wrong, neither may fail."""
        await asyncio.sleep(PATIENCE_SECONDS)  # by when a lease that it left has run out
        for act in self._truncate, self._append:
            (old,) = self.possible
            await (act if old is not None else self._create)(old)

    async def _recover(self):
        self.dfs.namenode.writers.recover((self.path[1:],))

    async def _change(self, new, method, query, data=b""):
        self.possible.add(new)
        await self.dfs.ask(method, f"{self.path}?{query}", data)
        self.possible = {new}
        self.dfs.world.log("wrote", self.path, new and len(new))

    def _data(self):
        return self.random.randbytes(self.random.choice([0, 1, 64, 192, 700, *range(5, 1500, 199)]))

    async def _create(self, _):
        query = f"op=CREATE&overwrite=true&blocksize={BLOCK_BYTES}"
        await self._change(data := self._data(), "PUT", query, data)

    async def _append(self, old):
        await self._change(old + (data := self._data()), "POST", "op=APPEND", data)

    async def _truncate(self, old):
        length = self.random.randint(0, len(old))
        await self._change(old[:length], "POST", f"op=TRUNCATE&newlength={length}")

    async def _delete(self, _):
        await self._change(None, "DELETE", "op=DELETE")

    async def _pieces(self, content):
        """As Sherpa's own client does, but a piece that fails is tried again with other bytes."""
        lease = (await self.dfs.ask("PUT", f"{self.path}?op=LEASE&mode=append"))["lease"]
        write = f"op=WRITE&lease={lease}&offset={{}}&then={{}}".format
        for _ in range(3):
            with suppress(SherpaError):
                data = self._data()
                await self.dfs.ask("POST", f"{self.path}?{write(len(content), 'pause')}", data)
                content += data
        if self.random.random() < 0.2:
            await self.dfs.ask("PUT", f"{self.path}?op=RELEASE&lease={lease}")
        else:
            await self._change(content, "POST", write(len(content), "close"))


async def files_under_faults(world):
    if world.standbys:
        await world.start(units=0)  # for its controller
    dfs = DfsWorld(world)
    authors = [Author(dfs, f"/{name}") for name in "abcd"]
    await settle(dfs, authors)
    chaos = asyncio.gather(make_trouble(dfs), unseat(world))
    await asyncio.gather(*(author.work(25) for author in authors))
    chaos.cancel()
    with suppress(asyncio.CancelledError):
        await chaos
    await settle(dfs, authors)
    for author in authors:
        try:
            await author.shorten_and_extend()
        except SherpaError as error:
            raise AssertionError(error) from None

    wiped, rotten = world.random.sample(DATANODES, 2)
    dfs.to_wipe.add(wiped)
    dfs.processes[wiped].kill()
    for file in world.disks[rotten].files.values():
        if file.content:
            file.write(
                at := world.random.randrange(len(file.content)), bytes([~file.content[at] & 255])
            )
            file.sync()
    for author in authors:
        with suppress(SherpaError):
            await author.check()
    await settle(dfs, authors)


async def make_trouble(dfs):
    world, random = dfs.world, dfs.world.random
    world.network.loss = random.choice([0, 0.003, 0.02])
    while True:
        await asyncio.sleep(random.uniform(0, 1.5))
        name, trouble = random.choice([NAMENODE, *DATANODES]), random.random()
        if trouble < 0.3:
            dfs.processes[name].kill()
        elif trouble < 0.6:
            world.disks[name].cut_at = world.disks[name].steps + random.randint(1, 20)
        elif trouble < 0.7:
            world.network.cut_off.add(name)
            await asyncio.sleep(random.uniform(0.1, 5))
            world.network.cut_off.clear()
        else:
            with suppress(SherpaError):
                await dfs.ask("POST", "/?op=BALANCE")


async def settle(dfs, authors):
    """Unaided, each file must come to have exactly its replicas, and the disks nothing else."""
    dfs.world.network.loss = 0
    dfs.world.network.cut_off.clear()
    for disk in dfs.world.disks.values():
        disk.cut_at = None
    for _ in range(100):
        await asyncio.sleep(1)
        try:
            for author in authors:
                await author.check()
            if not (complaint := await untidiness(dfs)):
                return
        except SherpaError as error:
            complaint = str(error)
    raise AssertionError(f"it never healed: {complaint}")


async def untidiness(dfs):
    if not all(process.alive and process.handler for process in dfs.processes.values()):
        return "a process is down"
    checkup = await dfs.ask("GET", "/?op=FSCK")
    if checkup["problems"] or checkup["damagedReplicas"]:
        return checkup
    blocks = dfs.namenode.space.blocks
    for name, replicas in dfs.replicas.items():
        headers = dict(replicas.index.headers())
        expected = {number for number, block in blocks.items() if name in block.holders}
        if headers.keys() != expected:
            return f"{name} holds {sorted(headers)}, and should hold {sorted(expected)}"
        if {int(file.partition("-")[0]) for file in replicas.folder.names()} - expected:
            return f"{name} has stray files"
        # A copy of the replicas, so that looking at them does not do the scrubber's work.
        looking = type(replicas)(replicas.index, replicas.folder, 1, _at_once)
        for block in map(blocks.get, expected):
            for offset in range(0, block.length, SIZES["CHUNK_BYTES"]):
                await looking.read(Version(block.id, block.generation, 0), offset, offset + 1)
    return None


async def _at_once(job):
    return job()
