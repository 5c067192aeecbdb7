"""Entries that commit together."""

from collections.abc import Iterable

from sherpa.model.keys import ANNEX
from sherpa.storage.entries import (
    AnnexSet,
    Change,
    Copied,
    Entry,
    HandedOut,
    MoveEnded,
    Receipt,
    Refilled,
    SendingBegan,
    TableDropped,
)

ROW_OVERHEAD_BYTES = 400


class Batch:
    """Entries that commit together, and the rows that they write.

    `weight` bounds both the memory of the rows and the entries' size in the log. An overwrite
    counts too, which bounds the time that replay takes.
    """

    __slots__ = ("entries", "frees_space", "rows", "weight")

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.rows: dict[bytes, bytes] = {}
        self.weight = 0
        self.frees_space = False
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if type(entry) is Change:
            mutation = entry.mutation
            self.rows[entry.key] = entry.record
            self.weight += ROW_OVERHEAD_BYTES + len(entry.key) + len(entry.record)
            self.weight += len(entry.old_values) + len(mutation.fields) + len(mutation.increment)
            if mutation.remove:
                self.weight += sum(map(len, mutation.remove))
            if entry.receipt is not None:
                self._add_row(entry.receipt.key, entry.receipt.value)
            if entry.annex is not None:
                self._add_row(ANNEX + entry.key, entry.annex)
                for _, value, _ in entry.losers:
                    self.weight += len(value)
        elif type(entry) is Receipt:
            self._add_row(entry.key, entry.value)
        elif type(entry) is AnnexSet:
            self._add_row(ANNEX + entry.key, entry.value)
        elif type(entry) is Copied or type(entry) is Refilled:
            self.rows.update(entry.rows)
            self.weight += weight_of(entry.rows)
        else:
            self.weight += ROW_OVERHEAD_BYTES
            self.frees_space |= isinstance(
                entry, TableDropped | SendingBegan | HandedOut | MoveEnded
            )

    def _add_row(self, key: bytes, value: bytes) -> None:
        self.rows[key] = value
        self.weight += ROW_OVERHEAD_BYTES + len(key) + len(value)


def weight_of(rows: dict[bytes, bytes]) -> int:
    return ROW_OVERHEAD_BYTES * (1 + len(rows)) + sum(map(len, rows)) + sum(map(len, rows.values()))
