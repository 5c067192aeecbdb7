"""Merging sorted runs a chunk at a time, so that the comparing is done by the list's own sort."""

from bisect import bisect_right
from dataclasses import dataclass

from sherpa.mapreduce.shuffle.ordering import in_order, incomparable
from sherpa.mapreduce.steps import Batches, Pair, key_of


@dataclass(slots=True)
class _Head:
    rest: Batches
    chunk: list[Pair]


def merged(runs: list[Batches]) -> Batches:
    heads = [_Head(run, chunk) for run in runs if (chunk := next(run, None))]
    while heads:
        batch: list[Pair] = []
        try:
            bound = min(head.chunk[-1][0] for head in heads)  # nothing unread comes before it
            for head in heads:
                cut = bisect_right(head.chunk, bound, key=key_of)
                batch += head.chunk[:cut]
                del head.chunk[:cut]
        except TypeError as error:
            raise incomparable(error) from None
        yield in_order(batch)
        for head in heads:
            head.chunk = head.chunk or next(head.rest, [])
        heads = [head for head in heads if head.chunk]
