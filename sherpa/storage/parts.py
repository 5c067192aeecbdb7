"""Dividing a checkpoint's rows into transactions."""

from collections import deque
from typing import NamedTuple

from sherpa.model.keys import table_prefix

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


def without_tables(part: Part, tables: list[int]) -> Part:
    if not tables:
        return part
    prefixes = tuple(map(table_prefix, tables))
    kept = [key for key in part.keys if not key.startswith(prefixes)]
    return Part(kept, part.bytes if kept else 0)
