"""What a rule can decide. Shards and units are given by their indexes in a `Load`."""

import msgspec


class Move(msgspec.Struct, frozen=True):
    shard: int
    to: int
    reason: str


class Split(msgspec.Struct, frozen=True):
    shard: int
    at: str | None  # None for the middle
    reason: str


class Merge(msgspec.Struct, frozen=True):
    shard: int  # with the next
    reason: str


class Refusal(msgspec.Struct, frozen=True):
    """The unit needs help, and the rule can give none."""

    unit: int
    reason: str


type Action = Move | Split | Merge | Refusal
