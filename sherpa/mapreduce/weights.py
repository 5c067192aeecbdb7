"""Estimating the memory that pairs take, from a sample of them."""

from random import Random
from sys import getsizeof
from types import NoneType
from typing import Any

_SAMPLES = 8
_DEPTH = 6
_FLAT = frozenset({str, int, bytes, float, bool, NoneType})
_SLOT_BYTES = 16  # a pointer, and the allocator's rounding


_random = Random(0)  # a stride could keep missing the large ones


def sample_of[T](items: list[T], count: int = _SAMPLES) -> list[T]:
    return items if len(items) <= count else _random.choices(items, k=count)


def mean_weight(items: list[Any], samples: int = _SAMPLES, depth: int = _DEPTH) -> int:
    sample = sample_of(items, samples)
    return sum(_weight(item, depth) for item in sample) // max(len(sample), 1)


def _weight(value: Any, depth: int) -> int:
    size = getsizeof(value) + _SLOT_BYTES
    if not depth or type(value) in _FLAT:
        return size
    if type(value) is tuple and len(value) == 2:
        return size + _weight(value[0], depth - 1) + _weight(value[1], depth - 1)
    if isinstance(value, dict):
        return size + len(value) * mean_weight(list(value.items()), _SAMPLES, depth - 1)
    if isinstance(value, tuple | list | set | frozenset):
        return size + len(value) * mean_weight(list(value), _SAMPLES, depth - 1)
    return size + _weight(vars(value), depth - 1) if hasattr(value, "__dict__") else size
