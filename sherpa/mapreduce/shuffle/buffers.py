"""Holding a map's pairs until there are enough to sort and spill."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.steps import Batches, Pair, key_of, value_of
from sherpa.mapreduce.weights import mean_weight, sample_of

_ENTRY_BYTES = 200  # a dict's slot, a list, and the pair that it becomes


def gathered(batches: Batches, limit_bytes: int) -> Batches:
    held: list[Pair] = []
    weight = 0
    for pairs in batches:
        held += pairs
        weight += len(pairs) * mean_weight(pairs)
        if weight >= limit_bytes:
            yield held
            held, weight = [], 0
    if held:
        yield held


def combined(
    batches: Batches, limit_bytes: int, combine: Callable[[Any, list[Any]], Any]
) -> Batches:
    groups: defaultdict[Any, list[Any]] = defaultdict(list)
    weight = 0

    def results() -> list[Pair]:
        pairs = [(k, v[0] if len(v) == 1 else combine(k, v)) for k, v in groups.items()]
        groups.clear()
        return pairs

    def take(pairs: list[Pair]) -> int:
        known = len(groups)
        try:
            for key, value in pairs:
                groups[key].append(value)
        except TypeError as error:
            raise BadJob(f"A key cannot change, as a list can ({error}). Use a tuple.") from None
        sample = sample_of(pairs)
        key_bytes, value_bytes = (mean_weight(list(map(f, sample))) for f in (key_of, value_of))
        return (len(groups) - known) * (key_bytes + _ENTRY_BYTES) + len(pairs) * value_bytes

    for pairs in batches:
        weight += take(pairs)
        if weight >= limit_bytes:
            fewer = results()
            if len(fewer) * (mean_weight(fewer) + _ENTRY_BYTES) < limit_bytes // 2:
                weight = take(fewer)
            else:
                yield fewer
                weight = 0
            del fewer
    if groups:
        yield results()
