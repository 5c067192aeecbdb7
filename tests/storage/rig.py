"""A real unit, with real LMDB, whose log is on a simulated disk and whose clock a test sets."""

import asyncio
import json
from contextlib import asynccontextmanager
from random import Random

from sherpa.model import keys
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.scans import Span
from sherpa.model.tables import Definition, Shard, Table
from sherpa.rpc.calls import ask
from sherpa.storage import calls
from sherpa.storage.sizes import Sizes
from sherpa.storage.unit import Machine, Unit
from tests.storage.simulated_disk import Disk

TABLE = Table(1, "t", Definition("ordered"), (Shard(1, keys.FIRST, keys.LAST, "unit"),))
TINY = Sizes(
    overlay_weight=16_000,
    checkpoint_weight=8000,
    checkpoint_part_bytes=12_000,
    batch_weight=2000,
    segment_bytes=3000,
)


def setting(key, idempotency_key=None, condition=None, **members):
    encoded = {name: json.dumps(each, separators=(",", ":")) for name, each in members.items()}
    mutation = Mutation(**{name: each.encode() for name, each in encoded.items()})
    return calls.Write(mutation, condition, idempotency_key, TABLE.id, key.encode())


def deleting(key, idempotency_key=None):
    return calls.Write(DELETE, None, idempotency_key, TABLE.id, key.encode())


class Rig:
    def __init__(self, folder, sizes=TINY):
        self.folder = folder
        self.sizes = sizes
        self.disk = Disk()
        self.wall_ns = 1_800_000_000 * 10**9
        self.disk_ready = asyncio.Event()
        self.disk_ready.set()

    @asynccontextmanager
    async def running(self):
        """The block's end is a sudden death. The unit's own failure ends the block."""
        threads = [self._offload] * 3
        machine = Machine(
            self.disk, self.folder, lambda: self.wall_ns, Random(1), 1, None, *threads
        )
        unit = self.unit = Unit("unit", "local", machine, self.sizes)
        earlier = asyncio.all_tasks()
        try:
            unit.log.lead_alone()
            async with asyncio.TaskGroup() as tasks:
                serving = [tasks.create_task(unit.lead()), tasks.create_task(unit.keep_house())]
                await self.ask(calls.CreateShards(TABLE))
                yield self
                for task in serving:
                    task.cancel()
        except ExceptionGroup as failures:
            while isinstance(failures, ExceptionGroup):
                failures = failures.exceptions[0]
            raise failures from None
        finally:
            for task in (left := asyncio.all_tasks() - earlier):
                task.cancel()
            await asyncio.gather(*left, return_exceptions=True)
            unit.close()

    async def ask(self, call):
        return await ask(self.unit, call)

    async def get(self, key):
        (record,) = await self.ask(calls.GetMany([calls.Get(None, TABLE.id, key.encode())]))
        return (json.loads(record) or {}).get("fields")

    async def contents(self):
        found, span = {}, Span()
        while span:
            stretch = await self.ask(calls.Scan(TABLE.id, span, None, 1000, 10**6))
            found |= {r["key"]: r["fields"] for r in json.loads(b"[%b]" % stretch.records)}
            span = stretch.edge and span.from_edge(stretch.edge)
        return found

    async def checkpoint(self):
        await self.unit.writer.checkpointer.checkpoint()

    async def _offload(self, job):
        """An LMDB transaction is atomic, so the power can go only before it or after it."""
        await asyncio.sleep(0)
        await self.disk_ready.wait()
        self.disk.step()
        result = job()
        self.disk.step()
        await asyncio.sleep(0)
        return result
