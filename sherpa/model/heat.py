"""A history of traffic, one item for each second, oldest first."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

import msgspec

HISTORY_SECONDS = 60
RECENT_SECONDS = 10  # what "heat" is the mean of


class Second(msgspec.Struct, frozen=True, gc=False):
    requests: float = 0
    errors: float = 0
    latency_ms: float = 0
    records: int = 0
    bytes: int = 0


def recent(history: Sequence[Second]) -> Second:
    """The mean traffic of the last few seconds."""
    seconds = [history[-age] for age in range(1, min(len(history), RECENT_SECONDS) + 1)]
    return scaled(total(seconds), 1 / max(len(seconds), 1), 0)


def total(seconds: Iterable[Second]) -> Second:
    requests = errors = waited_ms = 0.0
    records = size = 0
    for second in seconds:
        requests += second.requests
        errors += second.errors
        waited_ms += second.requests * second.latency_ms
        records += second.records
        size += second.bytes
    return Second(requests, errors, waited_ms / requests if requests else 0, records, size)


def joined(histories: Iterable[Sequence[Second]]) -> list[Second]:
    newest_first = zip_longest(*map(reversed, histories), fillvalue=Second())
    return [total(seconds) for seconds in newest_first][::-1]


def scaled(second: Second, traffic: float, size: float) -> Second:
    return Second(
        second.requests * traffic,
        second.errors * traffic,
        second.latency_ms,
        round(second.records * size),
        round(second.bytes * size),
    )
