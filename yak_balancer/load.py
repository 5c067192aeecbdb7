"""The cluster as arrays, as it will be once the moves under way have finished."""

from copy import copy
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sherpa import ClusterHeat
from yak_balancer.actions import Action, Merge, Move, Refusal
from yak_balancer.settings import MIB, Settings

type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]
type Indexes = NDArray[np.intp]


def column(items: list[Any], name: str, dtype: type = float) -> NDArray[Any]:
    """None, for a unit that is down, becomes 0."""
    return np.fromiter((value or 0 for value in map(attrgetter(name), items)), dtype, len(items))


class Load:
    def __init__(self, seen: ClusterHeat, settings: Settings) -> None:
        self.units, self.shards = units, shards = seen.units, seen.shards
        index = {unit.id: at for at, unit in enumerate(units)}
        self.tables = list(dict.fromkeys(shard.table for shard in shards))
        table_index = {name: at for at, name in enumerate(self.tables)}

        self.ids: Indexes = column(shards, "id", np.intp)
        self.table: Indexes = np.array([table_index[s.table] for s in shards], np.intp)
        self.owner: Indexes = np.array([index[s.moving_to or s.unit] for s in shards], np.intp)
        self.heat: Floats = column(shards, "heat")
        self.bytes: Floats = column(shards, "bytes")
        self.pinned: Flags = column(shards, "pinned", bool)
        self.busy: Flags = column(shards, "busy", bool)

        self.serving: Flags = np.array([unit.up and unit.state == "active" for unit in units], bool)
        self.engaged: Flags = np.zeros(len(units), bool)  # a unit does one thing at a time
        self.passed_over: Flags = np.zeros(len(units), bool)  # by the rule now being asked
        self.free: Floats = column(units, "free_bytes")
        disk = column(units, "disk_bytes")
        self.reserve = np.minimum(settings.low_space_share * disk, settings.low_space_mib * MIB)
        self.full: Flags = (self.free < self.reserve) | column(units, "disk_full", bool)
        self.beyond_help: Flags = np.zeros(len(units), bool)  # by any rule so far in this round
        for at in np.flatnonzero(self.busy):
            self.engaged[self.owner[at]] = self.engaged[index[shards[at].unit]] = True

        # What only memory of earlier rounds can tell.
        self.capacity: Floats = np.ones(len(units))
        self.ailments: dict[int, str] = {}
        self.overloaded: Flags = np.zeros(len(units), bool)
        self.filling: Flags = np.zeros(len(units), bool)
        self.resting: Flags = np.zeros(len(shards), bool)
        self.unsplittable: Flags = np.zeros(len(shards), bool)  # it was just tried
        self.long_cold: Flags = np.zeros(len(shards), bool)

    def by_unit(self, values: Floats) -> Floats:
        return np.bincount(self.owner, values, len(self.units)).astype(float)

    def fair_shares(self, values: Floats) -> Floats:
        """Each unit's part of the total, by its capacity. A full one can only keep its own."""
        held, weights = self.by_unit(values), self.capacity * self.serving
        capped = self.full & (held < weights * values.sum() / max(weights.sum(), 1e-9))
        weights = np.where(capped, 0, weights)
        shares = weights * (values.sum() - held[capped].sum()) / max(weights.sum(), 1e-9)
        return np.where(capped, held, shares)

    def room(self) -> Floats:
        """The largest shard that each unit can take now, staying well clear of being full."""
        ready = self.serving & ~self.engaged & ~self.full
        spare: Floats = (self.free - 1.5 * self.reserve) / 2  # it is logged, too
        return np.where(ready, spare, -1.0)

    def givers(self) -> Flags:
        return self.serving & ~self.engaged & ~self.passed_over

    def name(self, unit: int) -> str:
        return self.units[unit].id

    def after(self, action: Action) -> Self:
        load = copy(self)
        if isinstance(action, Refusal):
            load.passed_over = self.passed_over | (np.arange(len(self.units)) == action.unit)
            load.beyond_help = self.beyond_help | load.passed_over
            return load
        load.engaged, load.busy = self.engaged.copy(), self.busy.copy()
        load.owner = self.owner.copy()
        shards = [action.shard, action.shard + 1] if isinstance(action, Merge) else [action.shard]
        load.busy[shards] = True
        load.engaged[self.owner[shards]] = True
        if isinstance(action, Move):
            load.owner[action.shard] = action.to
            load.engaged[action.to] = True
        return load
