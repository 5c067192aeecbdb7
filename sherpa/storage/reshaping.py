"""Creating, dropping, splitting and merging shards. No row moves, and each step can be repeated."""

import asyncio
from collections.abc import AsyncIterator

from msgspec.structs import replace

from sherpa.model import keys
from sherpa.model.errors import Conflict
from sherpa.model.plans import Merge, Split
from sherpa.model.tables import Table
from sherpa.storage.entries import (
    Change,
    Entry,
    ShardsCreated,
    ShardsMerged,
    ShardSplit,
    TableDropped,
)
from sherpa.storage.ownership import not_owner
from sherpa.storage.state import State
from sherpa.storage.writer import Writer

_CHUNK_ROWS = 2000


def creation_of(table: Table) -> ShardsCreated:
    """With no shards."""
    hashed, timeline = table.definition.kind == "hash", table.definition.consistency == "timeline"
    return ShardsCreated(table.id, hashed, timeline, [], table.name, table.definition)


async def sizes_in(
    state: State, low: bytes, high: bytes, rows: int = _CHUNK_ROWS
) -> AsyncIterator[tuple[int, int, bytes]]:
    """The records and bytes of each chunk of committed rows, and where the chunk ends."""
    while low < high:
        values, next_key = state.rows.first_values(low, high, False, rows)
        low = next_key or high
        yield len(values), sum(map(len, values)), low
        await asyncio.sleep(0)


class Reshaper:
    def __init__(self, name: str, state: State, writer: Writer) -> None:
        self._name = name
        self._state = state
        self._writer = writer
        self._splitting = asyncio.Lock()

    async def create(self, table: Table) -> None:
        mine = [(s.id, s.start, s.end) for s in table.shards if s.unit == self._name]
        created = replace(creation_of(table), shards=mine, clock_ns=self._state.clock.peek_ns())
        await self._writer.commit(created)

    async def drop(self, table_id: int) -> None:
        async with self._writer.reshaping:
            closing = list(self._state.ownership.shards(table_id))
            await self._writer.commit(
                TableDropped(table_id, self._state.clock.peek_ns()), closing=closing
            )
        self._writer.checkpointer.due.set()

    async def merge(self, plan: Merge) -> None:
        async with self._writer.reshaping:
            if self._state.ownership.find(plan.table, plan.shard):
                await self._writer.commit(ShardsMerged(plan))

    async def split(self, plan: Split) -> None:
        """Counts the lower half while writes go on, so that both halves' sizes stay exact."""
        async with self._splitting:
            if (shard := self._state.ownership.find(plan.table, plan.shard)) is None:
                return
            prefix = keys.table_prefix(plan.table)
            tally = _Tally(prefix + shard.start)
            with self._writer.committer.watching(tally.follow):
                async for records, size, edge in sizes_in(self._state, tally.low, prefix + plan.at):
                    tally.extend(records, size, edge)
                async with self._writer.reshaping:
                    if self._state.ownership.find(plan.table, plan.shard):
                        tally.follow(self._writer.committer.uncommitted())
                        await self._writer.commit(ShardSplit(plan, tally.records, tally.bytes))

    async def middle(self, table_id: int, shard_id: int) -> bytes:
        """A place that halves the shard's bytes."""
        if (shard := self._state.ownership.find(table_id, shard_id)) is None:
            raise not_owner()
        table = self._state.ownership.tables[table_id]
        low, high, below = table.prefix + shard.start, table.prefix + shard.end, 0
        half, rows = shard.bytes / 2, max(1, min(_CHUNK_ROWS, shard.records // 64))
        async for _, size, edge in sizes_in(self._state, low, high, rows):
            below += size
            at = keys.boundary_at(edge[keys.TABLE_ID_BYTES :], table.hashed)
            if edge < high and at > shard.start and below and below + size / 2 >= half:
                return at
        raise Conflict(f'Shard {shard_id} has too few records to have a middle. Give "at".')


class _Tally:
    """The size of a range that is growing at its end, and being written to."""

    def __init__(self, low: bytes) -> None:
        self.low = self._high = low
        self.records = self.bytes = 0

    def extend(self, records: int, size: int, high: bytes) -> None:
        self.records += records
        self.bytes += size
        self._high = high

    def follow(self, entries: list[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Change) and self.low <= entry.key < self._high:
                self.records += bool(entry.record) - bool(entry.previous_size)
                self.bytes += len(entry.record) - entry.previous_size
