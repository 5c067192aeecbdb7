"""A unit's committed state, and the one way it changes: by applying a batch of log entries.

Commits and recovery both come through `State.apply`.
"""

from collections.abc import Callable, Iterable

from sherpa.log.format import Position
from sherpa.model.stamps import Clock, Region
from sherpa.storage.entries import Change, Entry, Receipt, ShardsCreated, TableDropped
from sherpa.storage.ownership import Ownership
from sherpa.storage.rows import Rows
from sherpa.storage.store import Mark, Store

_PAGE_BYTES = 4096


class Batch:
    """Entries that commit together, and the rows that they write.

    `weight` bounds the memory that they will need at its peak, during their checkpoint: a dirty
    LMDB page for each row, and copies of its bytes. Overwrites count too, which bounds replay.
    """

    __slots__ = ("entries", "rows", "weight")

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.rows: dict[bytes, bytes] = {}
        self.weight = 0
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        receipt = None
        size = 0
        if isinstance(entry, Change):
            self.rows[entry.key] = entry.record
            size = 2 * (len(entry.key) + len(entry.record)) + len(entry.old_values)
            if entry.mutation.remove:
                size += sum(map(len, entry.mutation.remove))
            size += len(entry.mutation.fields) + len(entry.mutation.increment)
            receipt = entry.receipt
        elif isinstance(entry, Receipt):
            receipt = entry
        if receipt is not None:
            self.rows[receipt.key] = receipt.value
            size += _PAGE_BYTES + 2 * (len(receipt.key) + len(receipt.value))
        self.weight += _PAGE_BYTES + size


class State:
    def __init__(self, store: Store, mark: Mark, region: Region, wall_ns: Callable[[], int]):
        self.log_id = mark.log_id
        self.position = mark.position
        self.clock = Clock(wall_ns, region, mark.clock_ns)
        self.ownership = Ownership(mark.ownership)
        self.rows = Rows(store)

    def apply(self, batch: Batch, position: Position) -> None:
        latest = None
        for entry in batch.entries:
            if isinstance(entry, Change):
                self.ownership.count(entry)
                latest = entry.sequence
            elif isinstance(entry, ShardsCreated):
                self.ownership.create(entry)
            elif isinstance(entry, TableDropped):
                self.ownership.drop(entry)
        if latest is not None:
            self.clock.observe(latest)
        self.rows.active.rows.update(batch.rows)
        self.rows.active.weight += batch.weight
        self.position = position

    def mark(self) -> Mark:
        return Mark(self.log_id, self.position, self.clock.last_ns, self.ownership.saved())
