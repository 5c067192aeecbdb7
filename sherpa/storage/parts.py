"""Dividing a checkpoint's rows into transactions."""

from bisect import bisect_left
from collections import deque
from typing import NamedTuple

from sherpa.model.keys import KeyRange

_PAGE_BYTES = 4096
_SORTED_AT_ONCE = 8192


class Part(NamedTuple):
    keys: list[bytes]  # in order
    bytes: int  # about the most that it can take, in memory and on disk


def in_parts(rows: dict[bytes, bytes], part_bytes: int) -> deque[Part]:
    # A sort holds the GIL throughout. Merging sorted runs holds it for a fraction as long.
    ordered = list(rows)
    for at in range(0, len(ordered), _SORTED_AT_ONCE):
        ordered[at : at + _SORTED_AT_ONCE] = sorted(ordered[at : at + _SORTED_AT_ONCE])
    ordered.sort()
    parts: deque[Part] = deque()
    start = size = 0
    for end, value in enumerate(map(rows.__getitem__, ordered), 1):
        size += _PAGE_BYTES + len(value)
        if size >= part_bytes or end == len(ordered):
            parts.append(Part(ordered[start:end], size))
            start, size = end, 0
    return parts


def without(part: Part, ranges: list[KeyRange]) -> Part:
    kept = part.keys
    for low, high in ranges:
        kept = kept[: bisect_left(kept, low)] + kept[bisect_left(kept, high) :]
    return Part(kept, part.bytes if kept else 0)
