"""What a unit's log holds. These are stored formats: add fields only at the end, with defaults."""

import msgspec
from msgspec.structs import replace

from sherpa.log.format import Position
from sherpa.model.atlas import Atlas
from sherpa.model.merging import Loser
from sherpa.model.mutations import Mutation
from sherpa.model.plans import Merge, Move, Split
from sherpa.model.records import Stored, fields_of
from sherpa.model.stamps import Stamp
from sherpa.model.tables import Definition
from sherpa.storage.shards import SavedShard
from sherpa.storage.transfers import Progress

AS_IN_RECORD = b""  # stands for a mutation's fields when they are the whole record's


class _Entry(msgspec.Struct, array_like=True, gc=False):
    pass


class Receipt(_Entry, tag=1):
    """The row that remembers a write's answer. It stands alone if the write changed nothing."""

    key: bytes
    value: bytes


class Change(_Entry, tag=2):
    """One write. It holds the whole record after it, so replay is a put, and enough of the record
    before it for a reader to tell what changed from this entry alone."""

    key: bytes  # the storage key
    sequence: Stamp
    origin: int  # a region id
    mutation: Mutation
    record: Stored  # absent after a delete
    previous_version: Stamp  # empty for an insert
    previous_size: int  # of the stored record
    old_values: bytes  # a JSON object of the fields that it overwrote or removed
    receipt: Receipt | None = None
    # The rest is for tables that regions share.
    stamp: Stamp = b""  # the write's own, the same in every region. Without one it is not shipped
    follows: tuple[Stamp, ...] = ()  # what its writer had applied to this record
    annex: bytes | None = None  # after it, if that changed
    losers: tuple[Loser, ...] = ()
    repair: bool = False

    def whole_mutation(self) -> Mutation:
        if self.mutation.fields == AS_IN_RECORD:
            return replace(self.mutation, fields=fields_of(self.record))
        return self.mutation


class ShardsCreated(_Entry, tag=3):
    table: int
    hashed: bool
    timeline: bool
    shards: list[tuple[int, bytes, bytes]]  # id, start, end
    name: str = ""  # the rest is for the archive
    definition: Definition | None = None
    clock_ns: int = 0


class TableDropped(_Entry, tag=4):
    table: int
    clock_ns: int = 0


class ShardSplit(_Entry, tag=5):
    plan: Split
    records: int  # of the lower half
    bytes: int


class ShardsMerged(_Entry, tag=6):
    plan: Merge


class SendingBegan(_Entry, tag=7):
    move: Move
    floor: int  # every move below this number has ended


class ReceivingBegan(_Entry, tag=8):
    move: Move
    floor: int
    since: Position  # in the source's log


class Copied(_Entry, tag=9):
    """Rows of a shard that is moving in. An empty value deletes."""

    number: int
    rows: dict[bytes, bytes]
    progress: Progress


class Bequest(msgspec.Struct, array_like=True):
    """What a shard's next owner must know, besides its rows."""

    clock_ns: int
    horizon: Stamp
    atlas: Atlas
    news_end: Position | None = None  # of the table's changes in the source's log, if known


class HandedOut(_Entry, tag=10):
    number: int
    bequest: Bequest


class HandedIn(_Entry, tag=11):
    """A reader must have seen the source's log through `position` before it goes on."""

    number: int
    source: str
    position: Position
    bequest: Bequest
    table: int


class MoveEnded(_Entry, tag=12):
    """At a source that has not handed out, this is an abort."""

    number: int


class CursorsListed(_Entry, tag=13):
    version: int
    names: list[str]


class CursorSaved(_Entry, tag=14):
    name: str
    position: Position
    passed: Stamp = b""


class AnnexSet(_Entry, tag=15):
    key: bytes  # the record's
    value: bytes


class AtlasAdopted(_Entry, tag=16):
    """From here on the unit takes nothing from a region that this atlas fences."""

    atlas: Atlas


class Promised(_Entry, tag=17):
    """The unit will issue no stamp at or below this time."""

    clock_ns: int


class HorizonsRaised(_Entry, tag=18):
    """Every write to these tables with a lower stamp has reached all their regions."""

    horizons: dict[int, Stamp]


class Refilled(_Entry, tag=19):
    """Rows of a lost unit's shards, from the archive. An empty value deletes."""

    rows: dict[bytes, bytes]


class ShardsRecovered(_Entry, tag=20):
    """The unit owns them from here, and serves them to clients once the table is `Reopened`."""

    table: int
    shards: list[SavedShard]
    clock_ns: int
    horizon: Stamp


class Reopened(_Entry, tag=21):
    table: int


type Entry = (
    Receipt | Change | ShardsCreated | TableDropped | ShardSplit | ShardsMerged | SendingBegan
    | ReceivingBegan | Copied | HandedOut | HandedIn | MoveEnded | CursorsListed | CursorSaved
    | AnnexSet | AtlasAdopted | Promised | HorizonsRaised | Refilled | ShardsRecovered | Reopened
)  # fmt: skip

encode_entries = msgspec.msgpack.Encoder().encode
decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode
