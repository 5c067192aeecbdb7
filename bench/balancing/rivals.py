"""Balancers that do not look at heat. Both split a shard that outgrows a fixed size."""

from collections.abc import Callable
from random import Random

from sherpa import ClusterHeat, ShardHeat
from yak_balancer.planner import Step


class Evener:
    """Moves a shard from the unit that holds most, by `measure`, to the one that holds least."""

    def __init__(
        self, measure: Callable[[ShardHeat], float], largest_bytes: float, seed: int
    ) -> None:
        self._random = Random(seed)
        self._measure = measure
        self._largest_bytes = largest_bytes

    def plan(self, seen: ClusterHeat, now: float) -> list[Step]:
        idle = [shard for shard in seen.shards if not shard.busy]
        if large := [shard for shard in idle if shard.bytes > self._largest_bytes]:
            return [Step("size", "split", "t", shard.id, None, "", "") for shard in large]
        held = dict.fromkeys((unit.id for unit in seen.units), 0.0)
        for shard in seen.shards:
            held[shard.moving_to or shard.unit] += self._measure(shard)
        engaged = {unit for s in seen.shards if s.busy for unit in (s.unit, s.moving_to)}
        ranked = sorted((unit for unit in held if unit not in engaged), key=held.__getitem__)
        if len(ranked) < 2:
            return []
        least, most = ranked[0], ranked[-1]
        gap = held[most] - held[least]
        helpful = [s for s in idle if s.unit == most and 0 < 2 * self._measure(s) <= gap]
        # A choice by chance parts neighbours, which is their best hope against a hot range.
        chosen = [self._random.choice(helpful)] if helpful else []
        return [Step("even", "move", "t", shard.id, least, "", "") for shard in chosen]
