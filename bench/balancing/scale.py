"""What the planner sees of a very large, unevenly loaded cluster."""

import numpy as np

from bench.balancing.model import DISK_BYTES
from sherpa import ClusterHeat, ShardHeat, UnitStatus
from yak_balancer.settings import MIB


def large_cluster(seed: int, units: int = 1000, shards: int = 100_000) -> ClusterHeat:
    random = np.random.default_rng(seed)
    owners, heats = random.integers(units, size=shards), random.lognormal(3, 1.5, shards)
    sizes = random.integers(MIB, 500 * MIB, shards)
    samples = [(f"{number:04}", number % 10) for number in range(1000)]
    sampled = np.quantile(heats, 1 - 4 * units / shards)
    totals = np.bincount(owners, heats, units)
    return ClusterHeat(
        [
            UnitStatus(f"u{at}", None, "active", True, 0, heat, 0, 1, DISK_BYTES // 2, DISK_BYTES)
            for at, heat in enumerate(totals.tolist())
        ],
        [
            ShardHeat(
                *(f"t{at // 1000}", at, f"u{owner}", size // 1000, size, heat),
                samples=samples if heat > sampled else [],
            )
            for at, (owner, size, heat) in enumerate(
                zip(owners.tolist(), sizes.tolist(), heats.tolist(), strict=True)
            )
        ],
    )
