"""Changes to a table's shards, as the controller stores them and units log them.

A split or merge retires the ids that it replaces, so a late copy of its step finds nothing to do.
"""

import msgspec

from sherpa.model.keys import KeyRange, annexes_of, overlap, table_prefix


class _Plan(msgspec.Struct, array_like=True, frozen=True):
    table: int
    shard: int


class Split(_Plan, frozen=True, tag="split"):
    at: bytes
    left: int
    right: int
    pinned: bool


class Merge(_Plan, frozen=True, tag="merge"):
    following: int
    merged: int


class Move(_Plan, frozen=True, tag="move"):
    number: int  # it rises, and units refuse the steps of a move that has ended
    start: bytes
    end: bytes
    source: str
    target: str
    hashed: bool
    timeline: bool

    @property
    def rows(self) -> KeyRange:
        prefix = table_prefix(self.table)
        return prefix + self.start, prefix + self.end

    def needs(self, rows: KeyRange) -> bool:
        return overlap(rows, self.rows) or overlap(rows, annexes_of(self.rows))


type Plan = Split | Merge | Move
