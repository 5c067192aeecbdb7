"""What a storage unit and its region's archiver ask of each other."""

from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.stamps import Stamp
from sherpa.model.tables import Table
from sherpa.rpc.calls import Call

type Batches = list[tuple[bytes, Position]]  # each payload, and the position after it


class ReadBatches(Call[tuple[Batches, Position]]):
    """From the unit's own disk, as they are. With them comes where its log ends."""

    offset: int


class ReadArchived(Call[Batches]):
    """To the archiver, for what a unit's log no longer holds."""

    unit: str
    offset: int
    about_bytes: int


class Refill(Call[None]):
    table: Table
    rows: dict[bytes, bytes]
    attempt: int  # the map's version as the rebuild began, which a change of archiver raises


class Recover(Call[None]):
    """Take the shards that have been refilled."""

    seconds = limits.OPERATION_SECONDS  # it counts their rows

    table: Table
    clock_ns: int
    horizon: Stamp


class Reopen(Call[None]):
    table: int


ArchiveCall = ReadBatches | Refill | Recover | Reopen
