"""Receipts: the answers to writes that carried an idempotency key, kept as rows beside the records.

A receipt's key begins with its generation, a ten-minute window. A lookup tries this generation and
the last, and all older ones form one range, which checkpoints delete. Then comes the id under which
the region got its copy of the table, so that a copy replaced in a rejoin forgets its lost writes.
"""

from collections.abc import Callable
from functools import lru_cache

import msgspec
from xxhash import xxh3_128_digest

from sherpa.model import keys, limits
from sherpa.model.errors import Conflict, Failure, SherpaError
from sherpa.model.keys import KeyRange
from sherpa.model.plans import Move
from sherpa.storage.calls import Write
from sherpa.storage.entries import Receipt

_PREFIX = keys.table_prefix(0) + b"r"
_BEFORE_KEY_BYTES = len(_PREFIX) + 6
_AFTER_KEY_BYTES = 17
_GENERATION_NS = limits.IDEMPOTENCY_SECONDS * 10**9

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[bytes, bytes | Failure]).decode

# Where a table's receipts begin: this generation's, and the last's.
type Shelves = tuple[bytes, bytes]


class Claim:
    """One write's use of its idempotency key, on one record."""

    __slots__ = ("_fingerprint", "_key", "_older_key")

    def __init__(self, storage_key: bytes, idempotency_key: bytes, write: Write, shelves: Shelves):
        current, last = shelves
        suffix = storage_key + b"\x00" + xxh3_128_digest(idempotency_key)
        self._key, self._older_key = current + suffix, last + suffix
        self._fingerprint = xxh3_128_digest(_encode((write.mutation, write.condition)))

    def earlier_answer(self, read: Callable[[bytes], bytes]) -> bytes | SherpaError | None:
        row = read(self._key) or read(self._older_key)
        if not row:
            return None
        fingerprint, answer = _decode(row)
        if fingerprint != self._fingerprint:
            return Conflict(
                "This Idempotency-Key was used for a different write to this record. "
                "Give each write a new one."
            )
        return answer.to_error() if isinstance(answer, Failure) else answer

    def receipt(self, answer: bytes | SherpaError) -> Receipt:
        saved = answer.to_failure() if isinstance(answer, SherpaError) else answer
        return Receipt(self._key, _encode((self._fingerprint, saved)))


def shelves_at(now_ns: int, copy: int) -> Shelves:
    return _shelves(now_ns // _GENERATION_NS, copy)


def refiled(receipt: Receipt, shelves: Shelves) -> Receipt:
    """Another region's receipt, where this unit will look for it."""
    return Receipt(shelves[0] + receipt.key[_BEFORE_KEY_BYTES:], receipt.value)


def is_filed(receipt: Receipt, shelves: Shelves, read: Callable[[bytes], bytes]) -> bool:
    return any(read(start + receipt.key[_BEFORE_KEY_BYTES:]) for start in shelves)


def expired_range(now_ns: int) -> KeyRange:
    return _PREFIX, shelves_at(now_ns, copy=0)[1]


def storage_key_of(receipt: Receipt) -> bytes:
    return receipt.key[_BEFORE_KEY_BYTES:-_AFTER_KEY_BYTES]


def ranges_of(move: Move, shelves: Shelves) -> list[KeyRange]:
    """Ranges that hold all of a shard's receipts, in order. A few others there do no harm."""
    low, high = move.rows
    if not move.hashed and b"\x00" in move.end:  # the receipt of "a" sorts after the key "a\0"
        high = keys.table_prefix(move.table) + move.end.partition(b"\x00")[0] + b"\x01"
    return ranges_within((low, high), shelves)


def ranges_within(rows: KeyRange, shelves: Shelves) -> list[KeyRange]:
    return [(start + rows[0], start + rows[1]) for start in sorted(shelves)]


@lru_cache(maxsize=limits.REGIONS)
def _shelves(generation: int, copy: int) -> Shelves:
    current, last = (n.to_bytes(4) for n in (generation, max(generation - 1, 0)))
    return _PREFIX + current + copy.to_bytes(2), _PREFIX + last + copy.to_bytes(2)
