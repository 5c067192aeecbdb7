"""One ordered table on model units. Its keys are cells, each with a size and a rate of requests."""

from collections import deque
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import numpy as np

from sherpa import ClusterHeat, ShardHeat, UnitStatus
from yak_balancer.load import Floats
from yak_balancer.planner import Step
from yak_balancer.settings import MIB

CELLS = 10_000
_KEYS = np.array(list(map(str, range(CELLS))), object)
MOVE_BYTES_A_SECOND = 16 * MIB
DISK_BYTES = 1000 * 1024 * MIB
_WINDOW_SECONDS = 10
_SAMPLED_SHARDS = 4


class Balancer(Protocol):
    def plan(self, seen: ClusterHeat, now: float) -> list[Step]: ...


@dataclass
class Shard:
    id: int
    start: int
    end: int
    unit: str
    pinned: bool = True
    moving_to: str | None = None
    arrives_at: float = 0


@dataclass
class Unit:
    latency_ms: float = 1.0
    failing_share: float = 0.0
    other_bytes: int = 0  # on its disk, besides its shards


@dataclass
class Model:
    units: dict[str, Unit]
    shards: list[Shard]
    sizes: Floats
    random: np.random.Generator
    now: int = 0
    moved_bytes: float = 0
    steps: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._ids = count(len(self.shards) + 1)
        self._window: deque[Floats] = deque(maxlen=_WINDOW_SECONDS)

    @classmethod
    def of(cls, units: int, shards: int, total_bytes: float, seed: int = 1) -> Model:
        """Equal shards, dealt out in turn."""
        names = [f"u{number}" for number in range(units)]
        edges = [CELLS * number // shards for number in range(shards + 1)]
        dealt = [Shard(n + 1, edges[n], edges[n + 1], names[n % units]) for n in range(shards)]
        sizes = np.full(CELLS, total_bytes / CELLS)
        return cls({name: Unit() for name in names}, dealt, sizes, np.random.default_rng(seed))

    def second(self, rates: Floats, balancer: Balancer) -> None:
        self.now += 1
        self._window.append(self.random.poisson(rates).astype(float))
        for shard in self.shards:
            if shard.moving_to and shard.arrives_at <= self.now:
                shard.unit, shard.moving_to = shard.moving_to, None
        for step in balancer.plan(self._seen(), self.now):
            self.steps.append(step)
            if step.kind != "none":
                self._take(step)

    def by_unit(self, by_cell: Floats) -> dict[str, float]:
        totals = dict.fromkeys(self.units, 0.0)
        for shard in self.shards:
            totals[shard.unit] += by_cell[shard.start : shard.end].sum()
        return totals

    def peak_to_mean(self, rates: Floats) -> float:
        return float(max(self.by_unit(rates).values()) * len(self.units) / rates.sum())

    def _seen(self) -> ClusterHeat:
        window = np.array(self._window)
        heat = window.mean(axis=0)
        heats, held = self.by_unit(heat), self.by_unit(self.sizes)
        units = [
            UnitStatus(
                *(name, None, "active", True, 0, heats[name], heats[name] * unit.failing_share),
                latency_ms=unit.latency_ms,
                free_bytes=int(DISK_BYTES - unit.other_bytes - held[name]),
                disk_bytes=DISK_BYTES,
            )
            for name, unit in self.units.items()
        ]
        of_shard = {shard.id: float(heat[shard.start : shard.end].sum()) for shard in self.shards}

        def view(shard: Shard) -> ShardHeat:
            others = (each.id for each in self.shards if each.unit == shard.unit)
            rank = sum(of_shard[other] > of_shard[shard.id] for other in others)
            wanted = min(1000, int(4000 * of_shard[shard.id] / max(heats[shard.unit], 1)))
            size = int(self.sizes[shard.start : shard.end].sum())
            return ShardHeat(
                *("t", shard.id, shard.unit, size // 1000, size, of_shard[shard.id]),
                pinned=shard.pinned,
                busy=shard.moving_to is not None,
                moving_to=shard.moving_to,
                samples=self._samples(window, shard, wanted) if rank < _SAMPLED_SHARDS else [],
            )

        return ClusterHeat(units, [view(shard) for shard in self.shards])

    def _samples(self, window: Floats, shard: Shard, most: int) -> list[tuple[str, int]]:
        counts = window[::-1, shard.start : shard.end].T.cumsum()  # by cell, then by age
        picks = np.sort(self.random.random(int(min(most, counts[-1])))) * counts[-1]
        cells, ages = np.divmod(counts.searchsorted(picks, side="right"), len(window))
        return list(zip(_KEYS[cells + shard.start].tolist(), ages.tolist(), strict=True))

    def _take(self, step: Step) -> None:
        at = next(at for at, shard in enumerate(self.shards) if shard.id == step.shard)
        shard = self.shards[at]
        sizes = self.sizes[shard.start : shard.end].cumsum()
        if step.kind == "move":
            shard.moving_to = step.where
            shard.arrives_at = self.now + sizes[-1] / MOVE_BYTES_A_SECOND
            self.moved_bytes += sizes[-1]
        elif step.kind == "split":
            middle = shard.start + 1 + int(sizes.searchsorted(sizes[-1] / 2))
            cut = int(step.where) if step.where else middle
            if shard.start < cut < shard.end:
                self.shards.insert(
                    at + 1, Shard(next(self._ids), cut, shard.end, shard.unit, False)
                )
                shard.id, shard.end = next(self._ids), cut
        else:
            following = self.shards.pop(at + 1)
            if following.unit != shard.unit:
                self.moved_bytes += self.sizes[following.start : following.end].sum()
            shard.id, shard.end = next(self._ids), following.end


def hot_spot(start: float, total: float = 20_000) -> Floats:
    """80% of the requests on the 20% of the keys from `start`."""
    rates = np.full(CELLS, 0.2 * total / (0.8 * CELLS))
    first = int(start * CELLS)
    rates[first : first + CELLS // 5] = 0.8 * total / (0.2 * CELLS)
    return rates
