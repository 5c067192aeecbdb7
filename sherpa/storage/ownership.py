"""The shards that a unit owns. This, not any router's map, decides whether it serves a key.

It changes only by log entries, and is saved with each checkpoint.
"""

from collections.abc import Iterable, Iterator

import msgspec

from sherpa.model import keys
from sherpa.model.errors import NotOwner, Unavailable
from sherpa.model.intervals import Intervals
from sherpa.model.keys import KeyRange
from sherpa.model.plans import Merge, Move
from sherpa.storage.entries import Change, ShardsCreated, ShardSplit, ShardsRecovered
from sherpa.storage.meters import KeySampler
from sherpa.storage.shards import OwnedShard, SavedShard


class SavedTable(msgspec.Struct, array_like=True):
    id: int
    hashed: bool
    timeline: bool
    shards: list[SavedShard]


class SavedOwnership(msgspec.Struct, array_like=True):
    tables: list[SavedTable] = []
    dropped: list[int] = []
    uncleared: list[KeyRange] = []
    unrepaired: list[int] = []


class OwnedTable:
    def __init__(self, saved: SavedTable) -> None:
        self.id = saved.id
        self.hashed = saved.hashed
        self.timeline = saved.timeline
        self.shards = Intervals(map(OwnedShard, saved.shards))
        self.prefix = keys.table_prefix(saved.id)
        self.key_at = keys.HASH_BYTES if saved.hashed else 0  # within a place

    def saved(self) -> SavedTable:
        shards = [shard.saved() for shard in self.shards.items]
        return SavedTable(self.id, self.hashed, self.timeline, shards)

    def replace(self, old: Iterable[OwnedShard], new: Iterable[OwnedShard]) -> None:
        gone = {shard.id for shard in old}
        self.shards = Intervals([*(s for s in self.shards.items if s.id not in gone), *new])


class Ownership:
    def __init__(self, saved: SavedOwnership, sampler: KeySampler) -> None:
        # A table stays when its last shard leaves, and its id when it is dropped. Otherwise a late
        # copy of its creation would make this unit a second owner.
        self.tables = {table.id: OwnedTable(table) for table in saved.tables}
        self.dropped = set(saved.dropped)
        self.uncleared = list(saved.uncleared)  # rows that are no longer ours, and still stored
        self.unrepaired = set(saved.unrepaired)  # tables of which a rebuild may have lost writes
        self.withheld: dict[int, str] = {}  # from clients: tables, each with the reason
        self.sampler = sampler

    def saved(self) -> SavedOwnership:
        tables = [table.saved() for table in self.tables.values()]
        return SavedOwnership(
            tables, sorted(self.dropped), list(self.uncleared), sorted(self.unrepaired)
        )

    @property
    def highest_table_id(self) -> int:
        return max([0, *self.tables, *self.dropped])

    def serving(self, table_id: int, place: bytes, to_client: bool = True) -> OwnedTable:
        """The table, if this unit owns the place in it. Counts one request."""
        table = self.tables.get(table_id)
        if not table or not (shard := table.shards.holding(place)) or shard.closed:
            raise not_owner()
        if self.withheld and to_client and table_id in self.withheld:
            raise Unavailable(self.withheld[table_id])
        shard.requests += 1
        sampler = self.sampler
        sampler.countdown -= 1
        if not sampler.countdown:
            sampler.take(table_id, place)
        return table

    def holding(self, storage_key: bytes) -> OwnedShard | None:
        table = self.tables.get(int.from_bytes(storage_key[: keys.TABLE_ID_BYTES]))
        return table.shards.holding(storage_key[keys.TABLE_ID_BYTES :]) if table else None

    def find(self, table_id: int, shard_id: int) -> OwnedShard | None:
        return next((shard for shard in self.shards(table_id) if shard.id == shard_id), None)

    def shards(self, table_id: int | None = None) -> Iterator[OwnedShard]:
        for table in self.tables.values():
            if table_id in (None, table.id):
                yield from table.shards.items

    # Applying log entries.

    def count(self, change: Change) -> None:
        shard = self.holding(change.key)
        assert shard is not None, "the log holds a write to a key that the unit did not own"
        shard.writes += 1
        shard.bytes += len(change.record) - change.previous_size
        if not change.previous_size:
            shard.records += 1
        if not change.record:
            shard.records -= 1

    def create(self, entry: ShardsCreated) -> None:
        if entry.table not in self.tables and entry.table not in self.dropped:
            shards = [(*shard, 0, 0) for shard in entry.shards]
            saved = SavedTable(entry.table, entry.hashed, entry.timeline, shards)
            self.tables[entry.table] = OwnedTable(saved)

    def drop(self, table_id: int) -> None:
        self.dropped.add(table_id)
        if self.tables.pop(table_id, None):
            rows = keys.table_range(table_id)
            self.uncleared += rows, keys.annexes_of(rows)

    def split(self, entry: ShardSplit) -> None:
        plan, whole = entry.plan, self._owned(entry.plan.table, entry.plan.shard)
        samples = self.sampler.within(plan.table, whole.start, whole.end)
        traffic = sum(place < plan.at for place, _ in samples) / len(samples) if samples else 0.5
        left = plan.left, whole.start, plan.at, entry.records, entry.bytes
        right = plan.right, plan.at, whole.end, whole.records - left[3], whole.bytes - left[4]
        halves = whole.part(left, traffic), whole.part(right, 1 - traffic)
        self.tables[plan.table].replace([whole], halves)

    def merge(self, plan: Merge) -> None:
        first, following = (self._owned(plan.table, each) for each in (plan.shard, plan.following))
        self.tables[plan.table].replace([first, following], [first.joined(following, plan.merged)])

    def give_up(self, move: Move) -> None:
        self.tables[move.table].replace([self._owned(move.table, move.shard)], [])

    def expect(self, move: Move) -> None:
        """A copy begins only once earlier rows there are gone, which the log does not record."""
        self.uncleared[:] = [rows for rows in self.uncleared if not move.needs(rows)]
        self.create(ShardsCreated(move.table, move.hashed, move.timeline, []))

    def adopt(self, move: Move, records: int, size: int) -> None:
        shard = OwnedShard((move.shard, move.start, move.end, records, size))
        self.tables[move.table].replace([], [shard])

    def recover(self, entry: ShardsRecovered) -> None:
        self.tables[entry.table].replace([], map(OwnedShard, entry.shards))
        self.unrepaired.add(entry.table)

    def _owned(self, table_id: int, shard_id: int) -> OwnedShard:
        shard = self.find(table_id, shard_id)
        assert shard is not None, "the log changes a shard that the unit did not own"
        return shard


def not_owner() -> NotOwner:
    return NotOwner("The key's shard is changing hands. Retry shortly.")
