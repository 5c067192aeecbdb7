"""Stamps: a hybrid logical clock reading and a region id, as 20 hex digits that sort by time."""

import re
from collections.abc import Callable

import msgspec

Stamp = bytes

STAMP_BYTES = 20
_TIME_DIGITS = 16
_STAMP = re.compile(rb"[0-9a-f]{%d}" % STAMP_BYTES)


class Region(msgspec.Struct, frozen=True):
    id: int
    name: str


def is_stamp(text: bytes) -> bool:
    return _STAMP.fullmatch(text) is not None


def time_ns_of(stamp: Stamp) -> int:
    return int(stamp[:_TIME_DIGITS], 16)


class Clock:
    """Follows the wall clock, but never repeats itself or runs backwards."""

    def __init__(self, wall_ns: Callable[[], int], region: Region, last_ns: int = 0) -> None:
        self._wall_ns = wall_ns
        self._template = b"%%0%dx%04x" % (_TIME_DIGITS, region.id)
        self.last_ns = last_ns

    def tick(self) -> Stamp:
        now_ns = self._wall_ns()
        self.last_ns = now_ns if now_ns > self.last_ns else self.last_ns + 1
        return self._template % self.last_ns

    def peek_ns(self) -> int:
        now_ns = self._wall_ns()
        if now_ns > self.last_ns:
            self.last_ns = now_ns
        return self.last_ns

    def observe(self, stamp: Stamp) -> None:
        self.observe_ns(time_ns_of(stamp))

    def observe_ns(self, time_ns: int) -> None:
        self.last_ns = max(self.last_ns, time_ns)
