"""A task's counters. A process runs one task at a time."""

from collections import Counter
from operator import index

from sherpa.mapreduce.errors import BadJob

_COUNTERS = 1000
_counts = Counter[str]()


def count(name: str, amount: int = 1) -> None:
    """Adds to one of the job's counters. Only the attempt that commits is counted."""
    if name not in _counts and (len(_counts) >= _COUNTERS or not isinstance(name, str)):
        raise BadJob(f"A counter's name is text, and a task has at most {_COUNTERS:,}.")
    _counts[name] += index(amount)


def take_counts() -> dict[str, int]:
    taken = dict(_counts)
    _counts.clear()
    return taken
