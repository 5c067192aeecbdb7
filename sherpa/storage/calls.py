"""What a storage unit can be asked. Records and replies come back as JSON, ready to send."""

from typing import Self

import msgspec

from sherpa.model.mutations import Condition, Mutation
from sherpa.model.scans import Segment, Span
from sherpa.model.tables import Table
from sherpa.rpc.calls import Call

# One JSON value for each item asked, or None where the unit does not own the item's key.
Results = list[bytes | None]


class Reading(msgspec.Struct, array_like=True, frozen=True):
    fields: list[str] | None = None
    latest: bool = False
    min_version: bytes | None = None


class Get(Call[bytes], gc=False):
    reading: Reading | None = None
    table: int = 0  # the router fills in these two
    place: bytes = b""


class Write(Call[bytes], gc=False):
    repeatable = False

    mutation: Mutation
    condition: Condition | None = None
    idempotency_key: bytes | None = None
    table: int = 0
    place: bytes = b""


class GetMany(Call[Results]):
    gets: list[Get]


class WriteMany(Call[Results]):
    repeatable = False

    writes: list[Write]


class Selection(msgspec.Struct, array_like=True, frozen=True):
    fields: list[str] | None = None
    filter: bytes | None = None
    segment: Segment | None = None  # for ordered tables, where a segment is not a span

    @classmethod
    def of(
        cls, fields: list[str] | None, filter: bytes | None, segment: Segment | None = None
    ) -> Self | None:
        """None if that selects every record, whole."""
        return cls(fields, filter, segment) if fields or filter or segment else None


class Stretch(msgspec.Struct, array_like=True):
    """Part of a page. `edge` is where to go on, or None at the end of the span."""

    records: bytes  # joined by commas
    count: int
    work: int
    edge: bytes | None


class Scan(Call[Stretch]):
    """Reads from the span's edge, no further than the end of that shard."""

    table: int
    span: Span
    selection: Selection | None
    max_records: int
    max_bytes: int


class CreateShards(Call[None]):
    """Take this unit's shards of a new table."""

    table: Table


class DropShards(Call[None]):
    table: int


class ShardReport(msgspec.Struct, array_like=True):
    records: int
    bytes: int
    heat: float


class UnitReport(msgspec.Struct):
    pid: int
    heat: float
    disk_full: bool
    shards: dict[int, ShardReport]


class Report(Call[UnitReport]):
    seconds = 2.0

    table: int | None = None  # whose shards to list


UnitCall = Get | Write | GetMany | WriteMany | Scan | CreateShards | DropShards | Report
