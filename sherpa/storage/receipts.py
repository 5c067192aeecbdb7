"""Receipts: the answers to writes that carried an idempotency key, kept as rows beside the records.

A receipt's key begins with its generation, a ten-minute window. A lookup tries this generation and
the last, and all older ones form one range, which checkpoints delete. The region's id follows, so
that a region which rejoins forgets the writes that it lost.
"""

from collections.abc import Callable
from functools import lru_cache

import msgspec
from xxhash import xxh3_128_digest

from sherpa.model import keys, limits
from sherpa.model.errors import Conflict, Failure, SherpaError
from sherpa.model.keys import KeyRange
from sherpa.model.plans import Move
from sherpa.model.stamps import Clock
from sherpa.storage.calls import Write
from sherpa.storage.entries import Receipt

_PREFIX = keys.table_prefix(0) + b"r"
_BEFORE_KEY_BYTES = len(_PREFIX) + 6
_AFTER_KEY_BYTES = 17
_GENERATION_NS = limits.IDEMPOTENCY_SECONDS * 10**9

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[bytes, bytes | Failure]).decode


class Claim:
    """One write's use of its idempotency key, on one record."""

    __slots__ = ("_fingerprint", "_key", "_older_key")

    def __init__(self, storage_key: bytes, idempotency_key: bytes, write: Write, clock: Clock):
        current, last = _starts(clock.peek_ns() // _GENERATION_NS, clock.region)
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


def refiled(receipt: Receipt, clock: Clock) -> Receipt:
    """Another region's receipt, under this unit's clock, by which it will be looked up."""
    return Receipt(_starts_now(clock)[0] + receipt.key[_BEFORE_KEY_BYTES:], receipt.value)


def is_filed(receipt: Receipt, clock: Clock, read: Callable[[bytes], bytes]) -> bool:
    return any(read(start + receipt.key[_BEFORE_KEY_BYTES:]) for start in _starts_now(clock))


def expired_range(clock: Clock) -> KeyRange:
    return _PREFIX, _starts_now(clock)[1]


def storage_key_of(receipt: Receipt) -> bytes:
    return receipt.key[_BEFORE_KEY_BYTES:-_AFTER_KEY_BYTES]


def ranges_of(move: Move, clock: Clock) -> list[KeyRange]:
    """Ranges that hold all of a shard's receipts, in order. A few others there do no harm."""
    low, high = move.rows
    if not move.hashed and b"\x00" in move.end:  # the receipt of "a" sorts after the key "a\0"
        high = keys.table_prefix(move.table) + move.end.partition(b"\x00")[0] + b"\x01"
    return ranges_within((low, high), clock)


def ranges_within(rows: KeyRange, clock: Clock) -> list[KeyRange]:
    return [(start + rows[0], start + rows[1]) for start in sorted(_starts_now(clock))]


def _starts_now(clock: Clock) -> tuple[bytes, bytes]:
    return _starts(clock.peek_ns() // _GENERATION_NS, clock.region)


@lru_cache(maxsize=1)
def _starts(generation: int, region: int) -> tuple[bytes, bytes]:
    """Of this generation, and of the last."""
    current, last = (n.to_bytes(4) for n in (generation, max(generation - 1, 0)))
    return _PREFIX + current + region.to_bytes(2), _PREFIX + last + region.to_bytes(2)
