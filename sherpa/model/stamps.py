"""Stamps: a hybrid logical clock reading and a region id, as 20 hex digits that sort by time."""

import re
from collections.abc import Callable

from sherpa.model import limits

type Stamp = bytes

STAMP_BYTES = 20
TIME_DIGITS = 16
_STAMP = re.compile(rb"[0-9a-f]{%d}" % STAMP_BYTES)
_NO_CEILING = 2**63


def is_stamp(text: bytes) -> bool:
    return _STAMP.fullmatch(text) is not None


def stamp_at(time_ns: int, region: int = 0) -> Stamp:
    return b"%016x%04x" % (time_ns, region)


def time_ns_of(stamp: Stamp) -> int:
    return int(stamp[:TIME_DIGITS], 16)


def region_of(stamp: Stamp) -> int:
    return int(stamp[TIME_DIGITS:], 16)


def above(highest: Stamp, now: Stamp, region: int) -> Stamp:
    """A stamp for a record's next write: `now`, unless the record is ahead of the clock."""
    if now[:TIME_DIGITS] > highest[:TIME_DIGITS]:
        return b"%b%04x" % (now[:TIME_DIGITS], region)
    return stamp_at(time_ns_of(highest) + 1, region)


class Clock:
    """Follows the wall clock up to `ceiling_ns`, but never repeats itself or runs backwards."""

    def __init__(self, wall_ns: Callable[[], int], region: int, last_ns: int = 0) -> None:
        self.wall_ns = wall_ns
        self.last_ns = last_ns
        self.ceiling_ns = _NO_CEILING
        self.set_region(region)

    def set_region(self, region: int) -> None:
        self.region = region
        self._template = b"%%0%dx%04x" % (TIME_DIGITS, region)

    def tick(self) -> Stamp:
        now_ns = self.wall_ns()
        if now_ns > self.ceiling_ns:
            now_ns = self.ceiling_ns
        self.last_ns = now_ns if now_ns > self.last_ns else self.last_ns + 1
        return self._template % self.last_ns

    def peek_ns(self) -> int:
        now_ns = self.wall_ns()
        if now_ns > self.last_ns:
            self.observe_ns(now_ns if now_ns < self.ceiling_ns else self.ceiling_ns)
        return self.last_ns

    def observe(self, stamp: Stamp) -> None:
        self.observe_ns(time_ns_of(stamp))

    def observe_ns(self, time_ns: int) -> None:
        if time_ns > self.last_ns:
            self.last_ns = time_ns

    def witness(self, stamp: Stamp) -> float:
        """Follows another clock's stamp, or else says by how many seconds it is too far ahead."""
        ahead_seconds = (time_ns_of(stamp) - min(self.wall_ns(), self.ceiling_ns)) / 1e9
        if ahead_seconds > limits.CLOCK_SKEW_SECONDS:
            return ahead_seconds
        self.observe(stamp)
        return 0
