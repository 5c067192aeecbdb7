"""What a storage unit can be asked. Records and replies come back as JSON, ready to send."""

from typing import Literal, Self

import msgspec

from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.heat import Second
from sherpa.model.keys import KeyRange
from sherpa.model.mutations import Condition, Mutation
from sherpa.model.plans import Merge, Move, Split
from sherpa.model.scans import Segment, Span
from sherpa.model.stamps import Stamp
from sherpa.model.tables import Table
from sherpa.rpc.calls import Address, Call
from sherpa.storage.entries import Entry

# One JSON value for each item asked, or None where the unit does not own the item's key.
type Results = list[bytes | None]

# In place of a JSON object, a call that only the record's master can answer may get a referral.
REFERRAL = ord(">")


def referral_to(region: int) -> bytes:
    return b">%d" % region


def region_in(referral: bytes) -> int:
    return int(referral[1:])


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
    over_quota: bool = False  # its table is, so it must not make the record larger
    is_plain: bool = False  # it has only fields, and they have been checked and encoded afresh


class GetMany(Call[Results]):
    gets: list[Get]


class WriteMany(Call[Results]):
    repeatable = False

    writes: list[Write]
    asker: int = 0  # a region's id. With one, each write that succeeds gets a `Verdict`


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


class FindMiddle(Call[bytes]):
    seconds = limits.ADMIN_SECONDS

    table: int
    shard: int


class SplitShard(Call[None]):
    seconds = limits.ADMIN_SECONDS

    plan: Split


class MergeShards(Call[None]):
    plan: Merge


class BeginSending(Call[Position]):
    move: Move
    floor: int  # every move below this number has ended


class RowsPart(msgspec.Struct, array_like=True):
    rows: dict[bytes, bytes]
    next_key: bytes | None


class CopyRows(Call[RowsPart]):
    number: int
    start: bytes


type Stage = Literal["waiting", "copying", "throttled", "caught up", "owned"]


class Reception(msgspec.Struct, array_like=True):
    stage: Stage
    next_key: bytes | None = None


class Receive(Call[Reception]):
    move: Move
    floor: int
    source: Address
    since: Position
    handed_out: bool = False
    history: tuple[Second, ...] = ()


class HandOut(Call[list[Second]]):
    number: int


class AbortMove(Call[bool]):
    number: int


class EndMove(Call[None]):
    number: int


class LogBatch(msgspec.Struct, array_like=True):
    entries: list[Entry]
    end: Position


class LogPart(msgspec.Struct, array_like=True):
    batches: list[LogBatch]
    position: Position  # where to go on from
    at_end: bool


class ReadLog(Call[LogPart]):
    """The entries that change these rows, and every handover and drop."""

    after: Position
    rows: KeyRange
    wait: bool  # a short while, if there is nothing new
    but_from: int = 0  # a region whose changes are left out


class FindCursor(Call[Position]):
    name: str


class SaveCursor(Call[None]):
    name: str
    position: Position
    passed: Stamp = b""


class ShardReport(msgspec.Struct, array_like=True):
    records: int
    bytes: int
    heat: float
    history: list[Second] = []
    samples: list[tuple[str, int]] = []


class UnitReport(msgspec.Struct):
    pid: int
    heat: float
    errors: float
    latency_ms: float
    free_bytes: int
    disk_bytes: int
    disk_full: bool
    shards: dict[int, ShardReport]
    last_event: Position
    unread_by: list[str]  # the named cursors that have news left to read
    trailed: bool  # by a stream without a name
    clock_warning: str | None
    horizon: Stamp  # the highest


class Report(Call[UnitReport]):
    seconds = 2.0

    table: int | None = None  # whose shards to list
    history: bool = False
    samples: bool = False  # list every table's shards, and the hottest ones' sampled keys


class MeasureTables(Call[dict[int, int]]):
    """The bytes that the unit holds of each."""

    seconds = 2.0

    tables: list[int]


UnitCall = (
    Get | Write | GetMany | WriteMany | Scan | CreateShards | DropShards | FindMiddle | SplitShard
    | MergeShards | BeginSending | CopyRows | Receive | HandOut | AbortMove | EndMove | ReadLog
    | FindCursor | SaveCursor | Report | MeasureTables
)  # fmt: skip
