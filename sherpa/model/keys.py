"""Keys, and where they sort.

A record's *place* orders it within its table: its key on an ordered table, and a 64-bit hash then
its key on a hash table. Shards and scans are half-open intervals of places, so the same code serves
both kinds. A *storage key* is the table's id, then the place.
"""

from xxhash import xxh3_64_digest

from sherpa.model import limits
from sherpa.model.errors import BadRequest, TooLarge

# Storage keys, from the first up to but not including the second.
type KeyRange = tuple[bytes, bytes]

HASH_BYTES = 8
TABLE_ID_BYTES = 4

FIRST = b""
# Above every place, since UTF-8 never holds the byte 0xff.
LAST = b"\xff" * (HASH_BYTES + 1)

# Before a storage key, this names the record's annex: a row for what replication must remember
# beyond the record, such as that it was deleted. Scans and plain reads never meet one.
ANNEX = bytes(TABLE_ID_BYTES) + b"x"


def encode_key(key: str) -> bytes:
    try:
        return checked_key(key.encode())
    except UnicodeEncodeError:
        raise BadRequest("The key is not valid Unicode text.") from None
    except AttributeError:
        raise BadRequest(f"A key must be text, not {type(key).__name__}.") from None


def checked_key(key: bytes) -> bytes:
    if not key:
        raise BadRequest("The key is empty. A key is at least one character.")
    if len(key) > limits.KEY_BYTES:
        raise TooLarge(f"The key is {len(key):,} bytes. The limit is {limits.KEY_BYTES:,}.")
    return key


def place_of(key: bytes, hashed: bool) -> bytes:
    return xxh3_64_digest(key) + key if hashed else key


def boundary_at(place: bytes, hashed: bool) -> bytes:
    """Where to cut so that `place` begins a shard. Hash tables are cut only between hashes."""
    return place[:HASH_BYTES] if hashed else place


def overlap(first: KeyRange, second: KeyRange) -> bool:
    return first[0] < second[1] and second[0] < first[1]


def just_after(place: bytes) -> bytes:
    return place + b"\x00"


def after_prefix(prefix: bytes) -> bytes:
    return prefix + b"\xff"


def hash_boundary(index: int, parts: int) -> bytes:
    """Where part `index` starts when the hash space is cut into equal parts."""
    if index in (0, parts):
        return LAST if index else FIRST
    return ((index << 8 * HASH_BYTES) // parts).to_bytes(HASH_BYTES)


def table_prefix(table_id: int) -> bytes:
    return table_id.to_bytes(TABLE_ID_BYTES)


def table_range(table_id: int) -> KeyRange:
    return table_prefix(table_id), table_prefix(table_id + 1)


def table_id_of(storage_key: bytes) -> int:
    return int.from_bytes(storage_key[:TABLE_ID_BYTES])


def annexes_of(rows: KeyRange) -> KeyRange:
    return ANNEX + rows[0], ANNEX + rows[1]
