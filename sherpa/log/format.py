"""The log's bytes. docs/formats.md describes them."""

import struct
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

FORMAT_VERSION = 1
SEGMENT_MAGIC = b"SHERPLOG"
BATCH_MAGIC = b"\xf5SB\x01"

_SUFFIX = ".segment"  # not .log, which people and scripts feel free to delete

SEGMENT_HEADER = struct.Struct(">8sIQ")  # magic, format version, log id
_BATCH_FIELDS = struct.Struct(">4sIQIQ")  # magic, term, offset, payload size, payload checksum
_CHECKSUM = struct.Struct(">Q")
BATCH_HEADER_BYTES = _BATCH_FIELDS.size + _CHECKSUM.size


class Position(NamedTuple):
    """A point between batches. The term changes whenever offsets could be reused."""

    term: int
    offset: int


START = Position(0, 0)

type Batch = tuple[bytes, Position]  # a payload, and the position after it


class BatchHeader(NamedTuple):
    term: int
    offset: int
    size: int
    checksum: int

    @property
    def end(self) -> Position:
        return Position(self.term, self.offset + BATCH_HEADER_BYTES + self.size)


def segment_name(first_offset: int) -> str:
    return f"{first_offset:020d}{_SUFFIX}"


def segment_offsets(names: list[str]) -> list[int]:
    stems = (name.removesuffix(_SUFFIX) for name in names if name.endswith(_SUFFIX))
    return sorted(int(stem) for stem in stems if stem.isdecimal())


def checksum(log_id: int, data: bytes) -> int:
    # Seeded with the log's random id, so neither another log nor a user's value can pass for ours.
    return xxh3_64_intdigest(data, log_id)


def pack_batch(log_id: int, at: Position, payload: bytes) -> bytes:
    fields = _BATCH_FIELDS.pack(BATCH_MAGIC, *at, len(payload), checksum(log_id, payload))
    return b"".join((fields, _CHECKSUM.pack(checksum(log_id, fields)), payload))


def repack(log_id: int, batch: Batch) -> bytes:
    payload, (term, end) = batch
    return pack_batch(log_id, Position(term, end - BATCH_HEADER_BYTES - len(payload)), payload)


def pack_seal(log_id: int, offset: int) -> bytes:
    """Ends a segment once the next exists, so that losing the next cannot pass for the log's end.
    It is an empty batch, and takes up no offsets."""
    return pack_batch(log_id, Position(0, offset), b"")


def unpack_header(log_id: int, data: bytes, offset: int) -> BatchHeader | None:
    """The header in `data`, if it is whole and was written at this offset of this log."""
    fields = data[: _BATCH_FIELDS.size]
    if data[_BATCH_FIELDS.size :] != _CHECKSUM.pack(checksum(log_id, fields)):
        return None
    header = BatchHeader(*_BATCH_FIELDS.unpack(fields)[1:])
    return header if header.offset == offset else None
