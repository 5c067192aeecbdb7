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

_ROW_OVERHEAD_BYTES = 400


class Batch:
    """Entries that commit together, and the rows that they write.

    `weight` bounds both the memory of the rows and the entries' size in the log. An overwrite
    counts too, which bounds the time that replay takes.
    """

    __slots__ = ("drops_table", "entries", "rows", "weight")

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.rows: dict[bytes, bytes] = {}
        self.weight = 0
        self.drops_table = False
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if type(entry) is Change:
            mutation = entry.mutation
            self.rows[entry.key] = entry.record
            self.weight += _ROW_OVERHEAD_BYTES + len(entry.key) + len(entry.record)
            self.weight += len(entry.old_values) + len(mutation.fields) + len(mutation.increment)
            if mutation.remove:
                self.weight += sum(map(len, mutation.remove))
            if entry.receipt is not None:
                self._add_receipt(entry.receipt)
        elif type(entry) is Receipt:
            self._add_receipt(entry)
        else:
            self.weight += _ROW_OVERHEAD_BYTES
            self.drops_table |= type(entry) is TableDropped

    def _add_receipt(self, receipt: Receipt) -> None:
        self.rows[receipt.key] = receipt.value
        self.weight += _ROW_OVERHEAD_BYTES + len(receipt.key) + len(receipt.value)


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
