"""What a storage unit can be asked for the sake of other regions."""

import msgspec

from sherpa.log.format import Position
from sherpa.model.atlas import Atlas
from sherpa.model.stamps import Stamp
from sherpa.rpc.calls import Call
from sherpa.storage.calls import Results
from sherpa.storage.entries import Change, Receipt


class Brief(Call[None]):
    """A cursor whose name is new starts at the log's end."""

    atlas: Atlas
    cursors_version: int
    cursors: list[str]


class MeasureLag(Call[float | None]):
    seconds = 2.0

    cursor: str


class Pledge(msgspec.Struct, array_like=True):
    """Every write stamped at or below `clock_ns` is in the log by `last_event`, and every later
    one comes after `start`."""

    clock_ns: int
    start: Position
    last_event: Position
    end: Position


class Promise(Call[Pledge]):
    at_least_ns: int = 0


class RaiseHorizons(Call[None]):
    region: int  # the life of this region that they hold for
    horizons: dict[int, Stamp]


class Verdict(msgspec.Struct, array_like=True):
    reply: bytes
    stamp: Stamp  # a region that has applied this has the write
    change: Change | None = None


class Expected(msgspec.Struct, array_like=True, tag=0):
    """Only asks whether a write has arrived."""

    key: bytes
    stamp: Stamp


type Arrival = Change | Receipt | Expected
TAKEN, EARLY = b"taken", b"early"  # a change is early if what it follows has not arrived


class Absorb(Call[Results]):
    sender: int
    table: int
    arrivals: list[Arrival]


class Digests(msgspec.Struct, array_like=True):
    chunks: list[tuple[bytes, int, int]]  # where each ends, its records, and its rows' digest
    horizon: Stamp


class Survey(Call[Digests]):
    """From `start`, no further than the end of that shard."""

    table: int
    start: bytes
    end: bytes
    annexes: bool


class Extract(msgspec.Struct, array_like=True):
    rows: dict[bytes, tuple[bytes, bytes]]  # by place: the record or its digest, and the annex
    end: bytes
    horizon: Stamp


class ReadRows(Call[Extract]):
    table: int
    start: bytes
    end: bytes
    annexes: bool
    whole: bool


type Mending = tuple[bytes, bytes, bytes]  # a storage key, and the source's record and annex
MENDED = b"mended"


class Mend(Call[Results]):
    source: int
    table: int
    horizon: Stamp  # this region's, from before the source was read
    overwrite_as: int  # the id of the joining region, or 0 to merge
    rows: list[Mending]


class ReadReceipts(Call[tuple[list[Receipt], bytes | None]]):
    """Those that the unit holds, whoever now owns their records, and where to go on from."""

    unit: str
    table: int
    start: bytes


RegionCall = (
    Brief | MeasureLag | Promise | RaiseHorizons | Absorb | Survey | ReadRows | Mend | ReadReceipts
)
