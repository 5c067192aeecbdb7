"""What a stream's reader asks for, and the page that it gets."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from sherpa.feed.cursors import Cursor
from sherpa.model import keys
from sherpa.model.errors import SherpaError
from sherpa.model.limits import MIB
from sherpa.model.scans import Segment

PAGE_BYTES = 4 * MIB
PAGE_SECONDS = 1.0  # after which a page is sent as it is
# What a unit is asked for at a time: a few milliseconds, after which other requests get a turn.
PART_EVENTS = 1000
PART_BYTES = MIB


class Wish(msgspec.Struct, frozen=True):
    table: str
    limit: int
    include: tuple[str, ...] = ()
    subscription: str | None = None
    segment: Segment | None = None  # of a subscription's units
    topic: str | None = None  # that the reader publishes to


class Page(msgspec.Struct):
    """Each event comes with its mark and its unit: a sequence, or in a snapshot a place and ""."""

    before: Cursor
    after: Cursor
    events: list[tuple[bytes, bytes, str]] = []
    caught_up: bool = False
    drained: list[str] = []  # the units that were read to their ends
    is_dropped: bool = False  # a unit says that the table is
    obstacle: SherpaError | None = None

    def cursors(self) -> Iterator[Cursor]:
        """Where to go on from after each event."""
        cursor = replace(self.before, keeps_up=False)
        for mark, _, unit in self.events[:-1]:
            if unit:
                place = cursor.place_in(unit)._replace(passed=mark)
                cursor = replace(cursor, places=cursor.places | {unit: place})
            else:
                progress = replace(cursor.progress, edge=keys.just_after(mark))
                cursor = replace(cursor, progress=progress)
            yield cursor
        if self.events:
            yield self.after
