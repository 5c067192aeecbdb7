"""What a storage unit can be asked for the sake of streams. Events come back as JSON."""

import msgspec

from sherpa.log.format import Position
from sherpa.model.stamps import Stamp
from sherpa.rpc.calls import Call
from sherpa.storage.bookmarks import Place


class View(msgspec.Struct, array_like=True, frozen=True):
    """Which events a stream wants, and what in them."""

    table: int
    name: str
    hashed: bool
    include: tuple[str, ...]
    since: Stamp
    kept_as: str | None  # the name of a subscription's cursor


class EventsPart(msgspec.Struct, array_like=True):
    events: list[tuple[Stamp, bytes]]  # each after its sequence
    place: Place  # where to go on from
    at_end: bool
    awaits: tuple[str, Position] | None = None  # a shard's last owner, to be read that far first
    is_dropped: bool = False


class ReadEvents(Call[EventsPart]):
    view: View
    place: Place
    delivered: dict[str, Position]  # of the other units' logs
    max_events: int
    max_bytes: int


class AwaitNews(Call[None]):
    """Returns once the log has something about the table after this position, or soon anyway."""

    table: int
    after: Position


class SnapshotPart(msgspec.Struct, array_like=True):
    events: list[tuple[bytes, bytes]]  # each after its record's place
    edge: bytes  # where to go on from


class ReadSnapshot(Call[SnapshotPart]):
    """From `edge`, no further than the end of that shard."""

    view: View
    places: dict[str, Place]  # in each unit's log, at the stream's moment
    edge: bytes
    max_events: int
    max_bytes: int


class FindPlace(Call[Place]):
    cursor: str


StreamCall = FindPlace | ReadEvents | AwaitNews | ReadSnapshot
