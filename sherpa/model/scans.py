"""A scan's range, and the continuation that holds its progress.

A continuation holds a place, never a shard or a transaction, so it outlives any change of owner.
"""

import base64
from typing import Self

import msgspec
from xxhash import xxh3_64_digest

from sherpa.model import keys
from sherpa.model.errors import BadRequest

_SEAL_BYTES = 8


class Span(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """The places from `low` up to, but not including, `high`, and the direction of travel."""

    low: bytes = keys.FIRST
    high: bytes = keys.LAST
    descending: bool = False

    @classmethod
    def of_keys(cls, start: bytes, end: bytes | None, prefix: bytes, descending: bool) -> Self:
        """Both `start` and `end` are included."""
        high = keys.after_prefix(prefix) if prefix else keys.LAST
        if end is not None:
            high = min(high, keys.just_after(end))
        return cls(max(start, prefix), high, descending)

    @property
    def empty(self) -> bool:
        return self.low >= self.high

    @property
    def edge(self) -> bytes:
        """Where travel starts."""
        return self.high if self.descending else self.low

    def from_edge(self, edge: bytes) -> Span:
        if self.descending:
            return Span(self.low, min(edge, self.high), True)
        return Span(max(edge, self.low), self.high)


class Segment(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """One of `count` shares of a table. Shares go by the key's hash, so they never shift."""

    number: int
    count: int

    def hashes(self) -> Span:
        low = keys.hash_boundary(self.number, self.count)
        return Span(low, keys.hash_boundary(self.number + 1, self.count))


def continuation_at(edge: bytes, scan: object) -> bytes:
    """`scan` is whatever tells this scan from others."""
    return base64.urlsafe_b64encode(_seal(edge, scan) + edge).rstrip(b"=")


def edge_of(continuation: str, scan: object) -> bytes:
    try:
        token = base64.urlsafe_b64decode(continuation + "===")
    except ValueError:
        token = b""
    seal, edge = token[:_SEAL_BYTES], token[_SEAL_BYTES:]
    if seal != _seal(edge, scan):
        raise BadRequest(
            "The continuation is not from this scan, or its table was dropped since. Repeat the "
            "first request's range, order and segment with it, or start again without it."
        )
    return edge


def _seal(edge: bytes, scan: object) -> bytes:
    return xxh3_64_digest(msgspec.msgpack.encode((edge, scan)))
