"""Tables and their shards."""

import re
from itertools import pairwise
from typing import Literal

import msgspec

from sherpa.model import keys, limits
from sherpa.model.errors import BadRequest, NeedsOrdered, TableNotFound, TooLarge, excerpt

Kind = Literal["hash", "ordered"]
Consistency = Literal["timeline", "eventual"]
type UnitState = Literal["active", "draining", "leaving"]  # a leaving unit is drained, then removed

NAME_PATTERN = rf"[A-Za-z0-9_][A-Za-z0-9_.-]{{0,{limits.TABLE_NAME_LENGTH - 1}}}"


class Definition(msgspec.Struct, frozen=True):
    """What a user asks for. `shards` and `split_at` only say how the table starts out."""

    kind: Kind = "hash"
    consistency: Consistency = "timeline"
    shards: int | None = None
    split_at: tuple[str, ...] | None = None
    regions: tuple[str, ...] | None = None  # by default all, and any that is added later
    home: str | None = None


class Shard(msgspec.Struct, frozen=True):
    """The places from `start` up to, but not including, `end`."""

    id: int
    start: bytes
    end: bytes
    unit: str
    pinned: bool = True  # a user chose its start, so YAK does not merge it with the one before


class Table(msgspec.Struct, frozen=True):
    id: int  # never reused
    name: str
    definition: Definition
    shards: tuple[Shard, ...]  # in order, covering every place


def checked_name(name: str, what: str = "table") -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise BadRequest(
            f"{excerpt(name)} cannot name a {what}. Use up to {limits.TABLE_NAME_LENGTH} letters, "
            "digits, '_', '-' and '.', and do not begin with '-' or '.'."
        )
    return name


def table_not_found(name: str) -> TableNotFound:
    return TableNotFound(f"There is no table {excerpt(name)}. Create it first, or mend the name.")


def first_intervals(definition: Definition, units: int) -> list[tuple[bytes, bytes]]:
    """How a new table is cut into shards."""
    count = definition.shards
    if count is not None and not 1 <= count <= limits.TABLE_SHARDS:
        raise BadRequest(f"shards must be from 1 to {limits.TABLE_SHARDS:,}.")
    if definition.split_at is not None:
        cuts = _given_cuts(definition, definition.split_at)
    elif definition.kind == "hash":
        count = count or units
        cuts = [keys.hash_boundary(index, count) for index in range(1, count)]
    else:
        count = count or 1
        cuts = [_printable_boundary(index, count) for index in range(1, count)]
    return list(pairwise([keys.FIRST, *cuts, keys.LAST]))


def _given_cuts(definition: Definition, split_at: tuple[str, ...]) -> list[bytes]:
    if definition.kind != "ordered":
        raise NeedsOrdered('split_at needs "kind": "ordered". For a hash table, give shards.')
    if len(split_at) >= limits.TABLE_SHARDS:
        raise TooLarge(f"A table starts with at most {limits.TABLE_SHARDS:,} shards.")
    cuts = sorted({keys.encode_key(key) for key in split_at})
    if definition.shards not in (None, len(cuts) + 1):
        raise BadRequest(
            f"split_at makes {len(cuts) + 1} shards, not {definition.shards}. Leave shards out."
        )
    return cuts


def _printable_boundary(index: int, parts: int) -> bytes:
    """With no keys to go by, cut the range of two-character ASCII prefixes evenly."""
    first, size = ord("!"), ord("~") - ord("!") + 1
    high, low = divmod(index * size * size // parts, size)
    return bytes([first + high, first + low])
