"""Taking a lost unit's place: first its rows, which are no news, then its shards."""

from sherpa.model import keys
from sherpa.model.errors import Conflict
from sherpa.model.tables import Table
from sherpa.storage.archive_calls import Recover, Refill
from sherpa.storage.entries import Refilled, ShardsRecovered
from sherpa.storage.reshaping import creation_of, sizes_in
from sherpa.storage.state import State
from sherpa.storage.writer import Writer


class Recovery:
    def __init__(self, name: str, state: State, writer: Writer) -> None:
        self._name, self._state, self._writer = name, state, writer
        self._latest_attempt = 0

    async def refill(self, call: Refill) -> None:
        await self._writer.room()
        async with self._writer.reshaping:
            if call.attempt < self._latest_attempt:  # its old rows must not follow newer ones
                raise Conflict("Another archiver has taken the rebuild over.")
            self._latest_attempt = call.attempt
            if await self._awaits(call.table):
                await self._writer.commit(Refilled(call.rows))

    async def recover(self, call: Recover) -> None:
        table, prefix, shards = call.table, keys.table_prefix(call.table.id), []
        for shard in (each for each in table.shards if each.unit == self._name):
            records = size = 0
            async for more, more_bytes, _ in sizes_in(
                self._state, prefix + shard.start, prefix + shard.end
            ):
                records, size = records + more, size + more_bytes
            shards.append((shard.id, shard.start, shard.end, records, size))
        async with self._writer.reshaping:
            if await self._awaits(table):
                await self._writer.commit(
                    ShardsRecovered(table.id, shards, call.clock_ns, call.horizon)
                )

    async def _awaits(self, table: Table) -> bool:
        """Whether its shards are still to come. A table must be known, for a drop to clear it."""
        ownership = self._state.ownership
        if table.id not in ownership.tables and table.id not in ownership.dropped:
            await self._writer.commit(creation_of(table))
        return table.id in ownership.tables and not any(ownership.shards(table.id))
