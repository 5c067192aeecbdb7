"""What a unit's log holds. These are stored formats: add fields only at the end, with defaults."""

import msgspec

from sherpa.model.mutations import Mutation
from sherpa.model.records import Stored
from sherpa.model.stamps import Stamp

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


class ShardsCreated(_Entry, tag=3):
    table: int
    hashed: bool
    timeline: bool
    shards: list[tuple[int, bytes, bytes]]  # id, start, end


class TableDropped(_Entry, tag=4):
    table: int


Entry = Receipt | Change | ShardsCreated | TableDropped

encode_entries = msgspec.msgpack.Encoder().encode
decode_entries = msgspec.msgpack.Decoder(list[Entry]).decode
