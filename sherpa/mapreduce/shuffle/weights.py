"""Estimating the memory that pairs take, from a sample of them."""

from sys import getsizeof
from typing import Any

_SAMPLES = 8
_DEPTH = 6
_SLOT_BYTES = 16  # a pointer, and the allocator's rounding


def mean_weight(items: list[Any], depth: int = _DEPTH) -> int:
    sample = items[:: len(items) // _SAMPLES + 1]
    return sum(_weight(item, depth) for item in sample) // max(len(sample), 1)


def _weight(value: Any, depth: int) -> int:
    size = getsizeof(value) + _SLOT_BYTES
    if not depth or type(value) in (str, int, bytes, float):
        return size
    if isinstance(value, dict):
        return size + len(value) * mean_weight(list(value.items()), depth - 1)
    if isinstance(value, tuple | list | set | frozenset):
        return size + len(value) * mean_weight(list(value), depth - 1)
    return size + _weight(vars(value), depth - 1) if hasattr(value, "__dict__") else size
