"""Reading the archive back, as the writes that lead to a moment. It blocks."""

import heapq
from collections.abc import Callable, Iterator
from operator import itemgetter

from sherpa.archive.contents import Rows, Segment, Snapshot, as_text
from sherpa.archive.shelf import Shelf, fetch
from sherpa.model import keys
from sherpa.model.errors import CursorExpired, NotFound
from sherpa.model.limits import MIB
from sherpa.model.stamps import time_ns_of
from sherpa.storage import entries, receipts
from sherpa.storage.archive_calls import Batches
from sherpa.storage.batch import ROW_OVERHEAD_BYTES
from sherpa.storage.entries import AnnexSet, Change, Entry, Receipt, decode_entries

type Row = tuple[bytes, bytes, bytes]  # its record's storage key, its own key, and its value

_BATCH_BYTES = MIB


class Replay:
    def __init__(
        self,
        shelf: Shelf,
        snapshot: Snapshot,
        logs: dict[str, list[Segment | None]],
        wants: Callable[[bytes], bool],
        until_ns: int | None,
    ) -> None:
        """With no `until_ns` it reads all that there is, past gaps and missing files."""
        self._shelf, self._snapshot, self._logs = shelf, snapshot, logs
        self._wants, self._until_ns = wants, until_ns
        self.clock_ns = snapshot.ended_ns  # the latest that it has met

    def rows(self, tables: list[int]) -> Iterator[Row]:
        """A later one replaces an earlier one with its key. An empty value deletes."""
        for table in tables:
            prefix = keys.table_prefix(table)
            for number in range(self._snapshot.parts.get(table, 0)):
                for place, record, annex in self._part(table, number):
                    if self._wants(key := prefix + place):
                        yield from [(key, key, record)] * bool(record)
                        yield from [(key, keys.ANNEX + key, annex)] * bool(annex)
        # A key's sequences rise even across moves, so this puts its changes in order.
        yield from map(
            itemgetter(1), heapq.merge(*map(self._changes, self._logs), key=itemgetter(0))
        )

    def _part(self, table: int, number: int) -> Rows:
        name, rows = self._snapshot.part_name(table, number), list[tuple[bytes, bytes, bytes]]()
        try:
            rows = fetch(self._shelf, name, Rows)
        except FileNotFoundError:
            if self._until_ns is not None:
                raise NotFound(f"The archive's file {name} is missing.") from None
        return rows

    def _changes(self, unit: str) -> Iterator[tuple[int, Row]]:
        time_ns = began_ns = self._snapshot.began_ns
        for entry in self._entries(unit):
            if isinstance(entry, Change | entries.Promised):
                own_ns = time_ns_of(entry.sequence) if isinstance(entry, Change) else entry.clock_ns
                if self._until_ns is not None and own_ns > self._until_ns:
                    return
                self.clock_ns = max(self.clock_ns, time_ns := own_ns)
            elif type(entry) is entries.HandedIn:
                time_ns = entry.bequest.clock_ns + 1
            if time_ns > began_ns:
                yield from ((time_ns, row) for row in _rows_of(entry) if self._wants(row[0]))

    def _entries(self, unit: str) -> Iterator[Entry]:
        start = self._snapshot.starts.get(unit, 0)
        for segment in self._logs[unit]:
            if segment:
                for payload, end in fetch(self._shelf, segment.name, Batches):
                    if end.offset > start:
                        yield from decode_entries(payload)
            elif self._until_ns is not None:
                raise CursorExpired(
                    f"The archive has a gap at {as_text(self._until_ns)}: it lacks a part of the "
                    f"log of {unit}. Choose an earlier or a later time."
                )


def in_batches(rows: Iterator[Row]) -> Iterator[dict[bytes, Row]]:
    """By their own keys. The batches must be written in order."""
    batch: dict[bytes, Row] = {}
    size = 0
    for row in rows:
        batch[row[1]] = row
        if (size := size + len(row[2]) + ROW_OVERHEAD_BYTES) >= _BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _rows_of(entry: Entry) -> Iterator[Row]:
    if type(entry) is Change:
        yield entry.key, entry.key, entry.record
        if entry.annex is not None:
            yield entry.key, keys.ANNEX + entry.key, entry.annex
        if entry.receipt is not None:
            yield entry.key, entry.receipt.key, entry.receipt.value
    elif type(entry) is AnnexSet:
        yield entry.key, keys.ANNEX + entry.key, entry.value
    elif type(entry) is Receipt:
        yield receipts.storage_key_of(entry), entry.key, entry.value
