"""Eventual tables: a record's state, and the merge by which every region comes to the same one.

A write is a small state of its own, so writing, replicating and repairing are all `merge`.
"""

import msgspec

from sherpa.model.mutations import Mutation
from sherpa.model.records import Stored, fields_of, version_of
from sherpa.model.stamps import STAMP_BYTES, TIME_DIGITS, Stamp
from sherpa.model.values import Fields, split_fields

# The latest write from each region, by the digits that end its stamps.
type Seen = dict[bytes, Stamp]
# A field, a value that a concurrent write beat, and its stamp.
type Loser = tuple[str, bytes, Stamp]

_NOBODY = b"0000"  # the digits that end a horizon

type _Annex = tuple[Stamp, dict[str, Stamp], Stamp, Stamp, Seen]
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(_Annex).decode


class Merged(msgspec.Struct, gc=False):
    values: Fields
    stamps: dict[str, Stamp]  # of every value, and of fields that were removed
    floor: Stamp  # of the latest delete or replace: whatever is older is gone
    last_set: Stamp
    seen: Seen

    @property
    def exists(self) -> bool:
        return bool(self.last_set) and self.last_set >= self.floor

    @property
    def highest(self) -> Stamp:
        return max(self.seen.values(), default=b"")

    def has(self, stamp: Stamp) -> bool:
        return stamp <= self.seen.get(stamp[TIME_DIGITS:], b"")


def written(mutation: Mutation, values: Fields, stamp: Stamp) -> Merged:
    stamps = dict.fromkeys((*values, *mutation.remove), stamp)
    floor = stamp if mutation.delete or mutation.replace else b""
    last_set = b"" if mutation.delete else stamp
    return Merged(values, stamps, floor, last_set, {stamp[TIME_DIGITS:]: stamp})


def merge(first: Merged, second: Merged) -> Merged:
    """Commutative, associative and idempotent."""
    values, stamps, seen = dict(first.values), dict(first.stamps), dict(first.seen)
    for name, stamp in second.stamps.items():
        if stamp >= stamps.get(name, b""):
            stamps[name] = stamp
            if name in second.values:
                values[name] = second.values[name]
            else:
                values.pop(name, None)
    for region, stamp in second.seen.items():
        if stamp > seen.get(region, b""):
            seen[region] = stamp
    floor, last_set = max(first.floor, second.floor), max(first.last_set, second.last_set)
    if floor:
        values, stamps = _from(floor, values, stamps)
    return Merged(values, stamps, floor, last_set, seen)


def since(horizon: Stamp, state: Merged) -> Merged:
    """What the writes at or above the horizon contributed."""
    floor, last_set = (s if s >= horizon else b"" for s in (state.floor, state.last_set))
    seen = {region: stamp for region, stamp in state.seen.items() if stamp >= horizon}
    return Merged(*_from(horizon, state.values, state.stamps), floor, last_set, seen)


def known_to_writer(state: Merged, horizon: Stamp) -> tuple[Stamp, ...]:
    """What a write follows: each region's latest before it, and all below the horizon."""
    return (*state.seen.values(), horizon) if horizon else tuple(state.seen.values())


def losers(
    before: Merged, write: Merged, follows: tuple[Stamp, ...], after: Merged, horizon: Stamp
) -> tuple[Loser, ...]:
    """The values that lost when a write from another region arrived, other than those that its
    writer had seen and meant to replace."""
    known = {stamp[TIME_DIGITS:]: stamp for stamp in follows}
    settled = max(horizon, known.get(_NOBODY, b""))
    lost = (
        (name, bytes(side.values[name]), stamp)
        for side in (write, before)
        for name, stamp in side.stamps.items() - after.stamps.items()
        if name in side.values
        and stamp > max(settled, known.get(stamp[TIME_DIGITS:], b""))
        and side.values[name] != after.values.get(name)
    )
    return tuple(sorted(lost))


def load(record: Stored, annex: bytes) -> Merged:
    """A record with no annex is as if one plain set had written it."""
    values = split_fields(fields_of(record)) if record else {}
    if annex:
        usual, others, floor, last_set, seen = _decode(annex[STAMP_BYTES:])
        return Merged(values, dict.fromkeys(values, usual) | others, floor, last_set, seen)
    if version := version_of(record):
        return written(Mutation(), values, version)
    return Merged({}, {}, b"", b"", {})


def annex_of(state: Merged, horizon: Stamp) -> bytes:
    """It begins with the highest stamp, and can go once the horizon has passed that."""
    values, last_set = state.values, state.last_set
    usual = state.stamps[next(iter(values))] if values else last_set
    others = {
        name: stamp
        for name, stamp in state.stamps.items()
        if (stamp != usual if name in values else stamp >= horizon)
    }
    if usual == last_set and not others and not state.floor and len(state.seen) <= 1:
        return b""
    return state.highest + _encode((usual, others, state.floor, last_set, state.seen))


def _from(low: Stamp, values: Fields, stamps: dict[str, Stamp]) -> tuple[Fields, dict[str, Stamp]]:
    kept = {name: stamp for name, stamp in stamps.items() if stamp >= low}
    return {name: value for name, value in values.items() if name in kept}, kept
