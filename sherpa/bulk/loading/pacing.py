"""Giving way to the cluster's other users."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock
from time import monotonic
from typing import NamedTuple

from sherpa.client.blocking import Client, Table
from sherpa.model.errors import SherpaError
from sherpa.model.limits import KIB, MIB

LANES_A_UNIT = 2  # one's batch is on its way while the other's is written
_LIVE_REQUESTS = 5.0  # a second
_LOOK_SECONDS = 1.0
_LISTEN_EVERY_SECONDS = 60.0
_SILENCE_SECONDS = 2.5  # which holds a whole second of the table's history
_LONGEST_REST_SECONDS = 2.0


class Pace(NamedTuple):
    records: int  # in a batch
    size: int
    rest: float  # after a batch, as a multiple of the time that it took


FULL = Pace(500, MIB, 0)
# A live request waits behind one short batch at most, and finds the unit free half of the time.
GENTLE = Pace(100, 128 * KIB, 2 * LANES_A_UNIT - 1)


def pace_for(other_requests: float | None) -> Pace:
    """None if the token may not see them."""
    return FULL if other_requests is not None and other_requests < _LIVE_REQUESTS else GENTLE


class Pacer:
    """The table's figures count the load's own requests too, so they are read only before it
    begins, and during a silence that it keeps each minute."""

    def __init__(self, db: Client, table: Table, gives_way: bool) -> None:
        self.ending = Event()
        self.gave_way = False
        self._db, self._table, self._gives_way = db, table, gives_way
        self._lock = Lock()
        self._pace = FULL
        self._on_table: float | None = None
        self._looked_at = self._listened_at = float("-inf")

    def pace(self) -> Pace:
        with self._lock:  # for which the other lanes wait, during a silence
            if self._gives_way and monotonic() > self._looked_at + _LOOK_SECONDS:
                self._pace, self._looked_at = pace_for(self._other_requests()), monotonic()
                self.gave_way |= self._pace == GENTLE
            return self._pace

    @contextmanager
    def turn(self) -> Iterator[None]:
        began = monotonic()
        yield
        if rest := self._pace.rest * (monotonic() - began):
            self.ending.wait(min(rest, _LONGEST_REST_SECONDS))

    def _other_requests(self) -> float | None:
        try:
            shards = self._db.heat().shards
            if self._on_table is None or monotonic() > self._listened_at + _LISTEN_EVERY_SECONDS:
                self.ending.wait(0 if self._on_table is None else _SILENCE_SECONDS)
                self._on_table = sum(each.requests for each in self._table.history().history[-1:])
                self._listened_at = monotonic()
        except SherpaError:
            return None
        return self._on_table + sum(each.heat for each in shards if each.table != self._table.name)
