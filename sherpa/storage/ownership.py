"""The shards that a unit owns. This, not any router's map, decides whether it serves a key.

It changes only by log entries, and is saved with each checkpoint.
"""

from collections.abc import Iterator

import msgspec

from sherpa.model import keys
from sherpa.model.errors import NotOwner
from sherpa.model.intervals import Intervals
from sherpa.storage.entries import Change, ShardsCreated, TableDropped

_HEAT_SMOOTHING = 0.2  # a second's weight in the average


class SavedTable(msgspec.Struct, array_like=True):
    id: int
    hashed: bool
    timeline: bool
    shards: list[tuple[int, bytes, bytes, int, int]]  # id, start, end, records, bytes


class SavedOwnership(msgspec.Struct, array_like=True):
    tables: list[SavedTable] = []
    dropped: list[int] = []
    uncleared: list[int] = []


class OwnedShard(msgspec.Struct, gc=False):
    id: int
    start: bytes
    end: bytes
    records: int = 0
    bytes: int = 0
    heat: float = 0.0  # requests a second, lately
    requests: int = 0  # in this second


class OwnedTable:
    def __init__(self, saved: SavedTable) -> None:
        self.id = saved.id
        self.hashed = saved.hashed
        self.timeline = saved.timeline
        self.shards = Intervals(OwnedShard(*shard) for shard in saved.shards)
        self.prefix = keys.table_prefix(saved.id)
        self.key_at = keys.HASH_BYTES if saved.hashed else 0  # within a place

    def saved(self) -> SavedTable:
        shards = [(s.id, s.start, s.end, s.records, s.bytes) for s in self.shards.items]
        return SavedTable(self.id, self.hashed, self.timeline, shards)


class Ownership:
    def __init__(self, saved: SavedOwnership) -> None:
        self.tables = {table.id: OwnedTable(table) for table in saved.tables}
        # Kept for good, so that a late or repeated creation cannot revive a table.
        self._dropped = set(saved.dropped)
        self.uncleared = list(saved.uncleared)  # dropped tables that still have rows
        # Tables whose drop has not committed yet. No write may follow it in the log.
        self.closing: set[int] = set()

    def saved(self) -> SavedOwnership:
        tables = [table.saved() for table in self.tables.values()]
        return SavedOwnership(tables, sorted(self._dropped), list(self.uncleared))

    @property
    def highest_table_id(self) -> int:
        return max([0, *self.tables, *self._dropped])

    def serving(self, table_id: int, place: bytes) -> OwnedTable:
        """The table, if this unit owns the place in it. Counts one request."""
        table = self.tables.get(table_id)
        if not table or table_id in self.closing or not (shard := table.shards.holding(place)):
            raise not_owner()
        shard.requests += 1
        return table

    def count(self, change: Change) -> None:
        place = change.key[keys.TABLE_ID_BYTES :]
        shard = self.tables[int.from_bytes(change.key[: keys.TABLE_ID_BYTES])].shards.holding(place)
        assert shard is not None, "the log holds a write to a key that the unit did not own"
        shard.bytes += len(change.record) - change.previous_size
        if not change.previous_size:
            shard.records += 1
        if not change.record:
            shard.records -= 1

    def create(self, entry: ShardsCreated) -> None:
        if entry.table not in self.tables and entry.table not in self._dropped:
            shards = [(*shard, 0, 0) for shard in entry.shards]
            saved = SavedTable(entry.table, entry.hashed, entry.timeline, shards)
            self.tables[entry.table] = OwnedTable(saved)

    def drop(self, entry: TableDropped) -> None:
        self._dropped.add(entry.table)
        self.closing.discard(entry.table)
        if self.tables.pop(entry.table, None):
            self.uncleared.append(entry.table)

    def shards(self) -> Iterator[OwnedShard]:
        for table in self.tables.values():
            yield from table.shards.items

    def end_second(self) -> None:
        for shard in self.shards():
            shard.heat += (shard.requests - shard.heat) * _HEAT_SMOOTHING
            shard.requests = 0


def not_owner() -> NotOwner:
    return NotOwner("The key's shard is changing hands. Retry shortly.")
