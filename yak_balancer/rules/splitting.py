"""Choosing the key at which to split a hot shard, from its sampled requests."""

import numpy as np

from yak_balancer.actions import Split
from yak_balancer.load import Load
from yak_balancer.settings import Settings

_LEAST_SAMPLES = 50
_LEAST_PART = 0.1  # of the shard's traffic; a smaller one cannot be told from noise
_STEADY = 0.4  # a part's share of the newer samples against that of the older, or the reverse


def split_off(
    load: Load, settings: Settings, index: int, wanted: float, most: float
) -> Split | str:
    """A split that parts about `wanted` heat, and under `most`, from the rest; or why not."""
    shard = load.shards[index]
    if len(shard.samples) < _LEAST_SAMPLES:
        return f"too few requests to shard {shard.id} have been sampled to split it"
    keys = [key for key, _ in shard.samples]
    starts = np.array([at for at in range(len(keys)) if not at or keys[at] != keys[at - 1]])
    runs = np.diff(starts, append=len(keys))
    part = max(wanted / shard.heat, _LEAST_PART)
    below = starts[1:] / len(keys)
    sides = np.stack([below, 1 - below])
    miss = np.where((sides > part / 3) & (sides * shard.heat < most), np.abs(sides - part), np.inf)
    if not np.isfinite(miss).any():
        key, share = keys[starts[runs.argmax()]], runs.max() / len(keys)
        if share > 0.5:
            return f"{share:.0%} of shard {shard.id}'s requests are for the one key {key!r:.100}"
        return f"no split of shard {shard.id} would leave a part that helps"
    if shard.records < settings.least_split_records:
        return f"shard {shard.id} has only {shard.records} records, too few to split"
    splits = np.count_nonzero(~load.pinned[load.table == load.table[index]])
    if splits >= settings.splits_a_unit * len(load.units):
        return f"table {shard.table} has been split {splits} times already"
    side, cut = np.unravel_index(miss.argmin(), miss.shape)
    at = int(starts[1 + cut])
    if _drifts(np.array([age for _, age in shard.samples]), at):
        return (
            f"the load on shard {shard.id} keeps moving along its keys, so a split would not last"
        )
    return Split(index, keys[at], f"this parts {sides[side, cut]:.0%} of the shard's requests")


def _drifts(ages: np.ndarray, at: int) -> bool:
    """Whether the smaller side of the cut has only just become busy, or has stopped being so."""
    newer = ages < ages.mean()
    if not newer.any():
        return True  # a second's samples cannot tell
    side = np.arange(len(ages)) < at if 2 * at < len(ages) else np.arange(len(ages)) >= at
    shares = side[newer].mean(), side[~newer].mean()
    return bool(min(shares) < _STEADY * max(shares))
