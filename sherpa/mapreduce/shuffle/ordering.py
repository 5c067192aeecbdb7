"""Sorting pairs, and dealing them out to partitions."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice, pairwise
from numbers import Number
from operator import le
from typing import Any
from uuid import UUID

from xxhash import xxh3_64_intdigest

from sherpa.mapreduce.errors import BadJob
from sherpa.mapreduce.steps import Pair, key_of

type Dealer = Callable[[list[Pair]], list[list[Pair]]]  # to each partition's pairs, sorted


def incomparable(error: TypeError) -> BadJob:
    return BadJob(
        f"The keys cannot be sorted: {error}. Give all of them one type, such as text, numbers "
        "or tuples, and none of them None."
    )


def in_order(pairs: list[Pair]) -> list[Pair]:
    try:
        pairs.sort(key=key_of)
    except TypeError as error:
        raise incomparable(error) from None
    if pairs and not isinstance(pairs[0][0], str | bytes):
        keys = list(map(key_of, pairs))
        _stable_hash(keys[0])  # or a job would fail only once it had grown a second reducer
        if not all(map(le, keys, islice(keys, 1, None), strict=False)):
            raise BadJob("The keys have no order. A key cannot hold NaN, or be a set.")
    return pairs


def by_function(partition_of: Callable[[Any, int], int], count: int) -> Dealer:
    def deal(pairs: list[Pair]) -> list[list[Pair]]:
        hands: list[list[Pair]] = [[] for _ in range(count)]
        for pair in pairs:
            hands[partition_of(pair[0], count)].append(pair)
        return list(map(in_order, hands))

    return deal


def by_range(boundaries: Sequence[Any]) -> Dealer:
    def deal(pairs: list[Pair]) -> list[list[Pair]]:
        in_order(pairs)
        try:
            cuts = [bisect_left(pairs, boundary, key=key_of) for boundary in boundaries]
        except TypeError as error:
            raise incomparable(error) from None
        return [pairs[start:end] for start, end in pairwise([0, *cuts, len(pairs)])]

    return deal


def boundaries_from(sample: list[Any], count: int) -> list[Any]:
    keys = list(map(key_of, in_order([(key, None) for key in sample])))
    return [keys[len(keys) * part // count] for part in range(1, count)] if keys else []


def hashed(key: Any, count: int) -> int:
    if type(key) is str:
        return xxh3_64_intdigest(key.encode(errors="surrogatepass")) % count
    return hash((_stable_hash(key),)) % count


def _stable_hash(key: Any) -> int:
    """The same in every process, and for keys that are equal. Python's own is, only for numbers."""
    match key:
        case str():
            return xxh3_64_intdigest(key.encode(errors="surrogatepass"))
        case bytes():
            return xxh3_64_intdigest(key)
        case Number() | timedelta() | UUID():
            return hash(key)
        case tuple() | list():
            return hash(tuple(map(_stable_hash, key)))
        case datetime() if key.tzinfo:
            return hash(key.timestamp())
        case date() | time() | None:
            return _stable_hash(str(key))
    raise BadJob(f"A key cannot be a {type(key).__name__}. Use text, numbers, dates or tuples.")
