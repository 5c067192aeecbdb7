"""Cutting an ordered table where the input's keys fall, before any is written. Otherwise all would
go to one unit, and be copied again when YAK moved them. A hash table spreads its keys by itself."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence

from sherpa.client.blocking import Table
from sherpa.model.limits import MIB
from sherpa.model.replies import ShardInfo

_SHARD_BYTES = 256 * MIB  # half of the size at which YAK splits one
_MOST_SHARDS = 1024
_LEAST_SHARD_RECORDS = 1000


def shards_wanted(records: int, size: int, units: int) -> int:
    """The same number for each unit, unless the input is too small to be worth it."""
    each = size // (_SHARD_BYTES * units) + 1
    return max(min(each * units, records // _LEAST_SHARD_RECORDS, _MOST_SHARDS), 1)


def even_cuts[Key](sample: Sequence[Key], parts: int) -> list[Key]:
    parts = min(parts, len(sample))
    return [sample[len(sample) * part // parts] for part in range(1, parts)]


def share_of(shard: ShardInfo, sample: Sequence[str]) -> Sequence[str]:
    end = len(sample) if shard.end is None else bisect_left(sample, shard.end)
    return sample[bisect_left(sample, shard.start or "") : end]


def new_cuts(shards: Sequence[ShardInfo], sample: Sequence[str], wanted: int) -> list[str]:
    """Only a shard that would get nearly twice its share is cut, so a nightly load leaves alone
    what the first one made."""
    cuts = []
    for shard in shards:
        share = share_of(shard, sample)
        cuts += even_cuts(share, int(len(share) * wanted / len(sample) + 0.25))
    return cuts


def moves(
    shards: Sequence[ShardInfo], empty: set[int], sample: Sequence[str], units: Sequence[str]
) -> dict[int, str]:
    """Where to send empty shards, which cost nothing to move, so that units get equal shares."""
    shares = {shard.id: len(share_of(shard, sample)) for shard in shards}
    loads, chosen = Counter[str](), {}
    for shard in sorted(shards, key=lambda each: (each.id in empty, -shares[each.id])):
        unit, lightest = shard.unit, min(units, key=loads.__getitem__)
        if shard.id in empty and 0 < shares[shard.id] // 2 < loads[unit] - loads[lightest]:
            unit = chosen[shard.id] = lightest
        loads[unit] += shares[shard.id]
    return chosen


def reshape(table: Table, sample: Sequence[str], wanted: int, units: Sequence[str]) -> None:
    shards = table.shards()
    cuts = new_cuts(shards, sample, wanted)
    for cut in cuts:
        holder = next(shard for shard in shards if shard.end is None or cut < shard.end)
        table.split(holder.id, cut, pinned=False)
        shards = table.shards()
    if units:
        empty = {each.id for each in shards if share_of(each, sample) and _is_empty(table, each)}
        for shard, unit in moves(shards, empty, sample, units).items():
            table.move(shard, unit)


def _is_empty(table: Table, shard: ShardInfo) -> bool:
    """A shard's own count is an estimate, just after a split."""
    first = next(table.scan(start=shard.start, end=shard.end, order="asc", limit=1), None)
    return first is None or first.key == shard.end
