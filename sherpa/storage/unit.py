"""A storage unit: opening its data, and answering its calls."""

import asyncio
from collections.abc import Callable
from random import Random
from typing import Any, NoReturn

import msgspec

from sherpa.log.format import START, Position
from sherpa.log.log import Log, create_log, log_id_in
from sherpa.model.errors import CannotStart
from sherpa.model.stamps import Region
from sherpa.model.tables import Table
from sherpa.rpc.calls import Call
from sherpa.runtime.answers import Respond, as_answer, respond_with
from sherpa.runtime.disk import Folder
from sherpa.runtime.workers import Offload
from sherpa.storage import calls, reads, scans
from sherpa.storage.entries import ShardsCreated, TableDropped, decode_entries
from sherpa.storage.ownership import SavedOwnership
from sherpa.storage.sizes import Sizes
from sherpa.storage.state import Batch, State
from sherpa.storage.store import Mark, Store
from sherpa.storage.writer import Writer


class Machine(msgspec.Struct, frozen=True):
    """Everything that a unit takes from the world."""

    log_folder: Folder
    store: Store
    wall_ns: Callable[[], int]
    random: Random
    pid: int
    commits: Offload
    chores: Offload
    checkpoints: Offload


class Unit:
    def __init__(self, name: str, region: Region, machine: Machine, sizes: Sizes) -> None:
        """Recovers the unit's data, or creates it. Blocks."""
        self.name = name
        self._machine = machine
        self.state = State(machine.store, _last_mark(machine, sizes), region, machine.wall_ns)
        self._log = Log(
            machine.log_folder,
            self.state.position,
            self._replay,
            commits=machine.commits,
            chores=machine.chores,
            segment_bytes=sizes.segment_bytes,
            floor_bytes=sizes.log_floor_bytes,
        )
        self.writer = Writer(
            self.state, machine.store, self._log, region, sizes, machine.checkpoints
        )

    async def run(self) -> None:
        """Ends only by failing, and then the process must end too."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.writer.committer.run())
            tasks.create_task(self.writer.checkpointer.run())
            tasks.create_task(self._measure_heat())

    def close(self) -> None:
        self._log.close()
        self._machine.store.close()

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        """A unit is its own `Link`, so a router calls the local one as it does any other."""
        outcome: object
        try:
            if type(call) is calls.Get:
                outcome = reads.get(self.state, call) or reads.no_record(self.state, call)
            elif type(call) is calls.Write:
                return self.writer.write(call, respond)
            elif type(call) is calls.Scan:
                outcome = scans.scan(self.state, call)
            elif type(call) is calls.GetMany:
                outcome = reads.get_many(self.state, call)
            else:
                return respond_with(self._answer_slowly(call), respond)
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            outcome = as_answer(error)
        return respond(outcome)

    async def _answer_slowly(self, call: Call[Any]) -> object:
        match call:
            case calls.WriteMany(writes):
                return await self.writer.write_many(writes)
            case calls.CreateShards(table):
                await self._create_shards(table)
            case calls.DropShards(table_id):
                await self._drop_shards(table_id)
            case calls.Report(table_id):
                return self._report(table_id)
        return None

    async def _create_shards(self, table: Table) -> None:
        mine = [(s.id, s.start, s.end) for s in table.shards if s.unit == self.name]
        hashed = table.definition.kind == "hash"
        timeline = table.definition.consistency == "timeline"
        await self.writer.commit(ShardsCreated(table.id, hashed, timeline, mine))

    async def _drop_shards(self, table_id: int) -> None:
        self.state.ownership.closing.add(table_id)
        await self.writer.commit(TableDropped(table_id))
        self.writer.checkpointer.due.set()

    def _report(self, table_id: int | None) -> calls.UnitReport:
        ownership, writer = self.state.ownership, self.writer
        table = ownership.tables.get(table_id or 0)
        return calls.UnitReport(
            pid=self._machine.pid,
            heat=sum(shard.heat for shard in ownership.shards()),
            disk_full=writer.committer.disk_full or writer.checkpointer.disk_full,
            shards={
                shard.id: calls.ShardReport(shard.records, shard.bytes, shard.heat)
                for shard in (table.shards.items if table else ())
            },
        )

    def _replay(self, payload: bytes, position: Position) -> None:
        self.state.apply(Batch(decode_entries(payload)), position)

    async def _measure_heat(self) -> NoReturn:
        while True:
            await asyncio.sleep(1)
            self.state.ownership.end_second()


def _last_mark(machine: Machine, sizes: Sizes) -> Mark:
    mark, log_id = machine.store.mark(), log_id_in(machine.log_folder)
    if mark is not None:
        if mark.log_id != log_id:
            raise CannotStart(
                f"The log in {machine.log_folder} is missing, or belongs to another unit. "
                "Restore the unit's whole folder from a copy."
            )
        return mark
    if log_id is None:
        log_id = machine.random.getrandbits(64)
        create_log(machine.log_folder, log_id, sizes.segment_bytes)
    return Mark(log_id, START, 0, SavedOwnership())
