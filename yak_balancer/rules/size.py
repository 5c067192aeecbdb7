"""Keeping disks from filling, and shards neither too large nor too many."""

import numpy as np

from yak_balancer.actions import Action, Merge, Move, Refusal, Split
from yak_balancer.load import Load
from yak_balancer.settings import MIB, Settings

TOO_LARGE = "this shard is too large to move whole"


def free_space(load: Load, settings: Settings) -> Action | None:
    holding = load.by_unit(load.bytes) > 0
    needy = np.flatnonzero(load.full & load.givers() & holding)
    if not len(needy):
        return None
    unit, room = int(needy[load.free[needy].argmin()]), load.room()
    reason = f"{load.name(unit)} is nearly full, with {load.free[unit] / MIB:,.0f} MiB free"
    own = np.flatnonzero((load.owner == unit) & ~load.busy & ~load.resting & (load.bytes > 0))
    largest = min(room.max(), settings.largest_shard_mib * MIB)
    if len(fitting := own[load.bytes[own] <= largest]):
        return Move(int(fitting[load.bytes[fitting].argmax()]), int(room.argmax()), reason)
    if len(own) and largest >= settings.least_fill_mib * MIB:
        shard = int(own[load.bytes[own].argmin()])
        return Split(shard, None, f"{reason}, and {TOO_LARGE}")
    if (load.engaged & ~load.full).any() or not len(own):
        return None  # it must wait its turn
    return Refusal(unit, f"{reason}, and no other unit has room")


def split_large_shard(load: Load, settings: Settings) -> Action | None:
    ready = ~load.busy & ~load.resting & ~load.engaged[load.owner]
    large = np.flatnonzero(ready & (load.bytes > settings.largest_shard_mib * MIB))
    if not len(large):
        return None
    shard = int(large[load.bytes[large].argmax()])
    return Split(shard, None, f"at {load.bytes[shard] / MIB:,.0f} MiB it would be slow to move")


def merge_cold_neighbours(load: Load, settings: Settings) -> Action | None:
    ready = load.long_cold & ~load.busy & ~load.resting & (load.serving & ~load.engaged)[load.owner]
    together = load.bytes[:-1] + load.bytes[1:]
    # Only a scrap is worth moving for a merge. More could undo what filled a unit.
    near = (load.owner[:-1] == load.owner[1:]) | (
        load.bytes[1:] < settings.least_fill_mib * MIB / 4
    )
    small = together < settings.largest_shard_mib * MIB / 4
    # A table's first shard is pinned, so no pair spans two tables.
    pairs = np.flatnonzero(ready[:-1] & ready[1:] & ~load.pinned[1:] & near & small)
    if not len(pairs):
        return None
    return Merge(int(pairs[together[pairs].argmin()]), "it and the next have long been cold")
