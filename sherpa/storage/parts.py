"""Dividing a checkpoint's rows into transactions."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from sherpa.model.keys import KeyRange

_PAGE_BYTES = 4096
_RUN_KEYS = 4096


class Part(NamedTuple):
    keys: list[bytes]  # in order
    size: int  # about the most that it can take, in memory and on disk


def runs_of(keys: list[bytes]) -> Iterator[list[bytes]]:
    """To be sorted apart and merged: one sort would keep the GIL from requests too long."""
    return (keys[at : at + _RUN_KEYS] for at in range(0, len(keys), _RUN_KEYS))


def next_part(rows: dict[bytes, bytes], ordered: Iterator[bytes], part_bytes: int) -> Part | None:
    keys, size = [], 0
    for key in ordered:
        keys.append(key)
        size += _PAGE_BYTES + len(rows[key])
        if size >= part_bytes:
            break
    return Part(keys, size) if keys else None


def without(part: Part, ranges: list[KeyRange]) -> Part:
    kept = part.keys
    for low, high in ranges:
        kept = kept[: bisect_left(kept, low)] + kept[bisect_left(kept, high) :]
    return Part(kept, part.size if kept else 0)
