"""What a log's copies ask of the controller, and of each other."""

from typing import Literal, NamedTuple

import msgspec

from sherpa.log.format import START, Batch, Position
from sherpa.rpc.calls import Call
from sherpa.standby.lineup import Copy, Lineup

BEAT_SECONDS = 0.2
# A copy that has just started may be an older image of itself, which only its peers can tell. So
# it waits this long to hear from them before it goes on alone.
GRACE_SECONDS = 5.0
LEASE_SECONDS = 1.0  # after a beat, in which its standby will not serve as primary


class Enlist(Call[Lineup]):
    group: str
    copy: Copy
    log_id: int | None = None  # none if it has no whole log
    written: Position = START
    highest_table_id: int = 0
    highest_move: int = 0


class Look(Call[Lineup]):
    seconds = 1.0

    group: str


class Claim(Call[Lineup]):
    """A standby asks for the place of a primary that has gone silent."""

    seconds = 1.0

    group: str
    copy: Copy
    silent: str


class Begin(Call[Lineup]):
    """From a new primary that has standbys, before it sends them anything."""

    seconds = 2.0

    group: str
    term: int
    written: Position


class Reseat(Call[Lineup]):
    """From the primary. It is refused if the lineup is no longer at this version."""

    seconds = 2.0

    group: str
    version: int
    primary: str
    in_sync: tuple[str, ...]


class Dismiss(Call[Lineup]):
    group: str
    name: str


class Overrule(Call[Lineup]):
    """An operator gives up what this standby lacks."""

    group: str
    name: str


LineupCall = Enlist | Look | Claim | Begin | Reseat | Dismiss | Overrule


class Holding(NamedTuple):
    settled: Position
    written: Position


class Beat(Call[None]):
    """Asks for a lease. Like the next two, it gets `Conflict` if its term is over."""

    seconds = LEASE_SECONDS

    term: int
    copy_id: int
    committed: Position


class Append(Call[Holding]):
    """Batches that do not follow what the standby holds are ignored, so a late copy is harmless."""

    seconds = 3.0

    term: int
    copy_id: int
    after: Position
    batches: list[Batch]


class Outrun(Call[None]):
    """The primary's log no longer holds what follows `settled`."""

    term: int
    copy_id: int
    settled: Position


class TakeOver(Call[None]):
    """From a primary that has stopped serving, so its lease need not run out first."""

    seconds = 1.0

    lineup: Lineup


class Hello(Call[None]):
    """To the primary, from a standby that it may not know of."""

    seconds = 1.0


class HandOver(Call[None]):
    repeatable = False
    seconds = 8.0

    to: str


class Ping(Call[Literal["serving", "waiting", "seeding", "diverged"]]):
    seconds = 2.0


class HasData(Call[bool]):
    seconds = 2.0


class Seed(msgspec.Struct):
    """A checkpoint that is being copied, and the log before it."""

    number: int
    log_id: int
    first_offset: int
    position: Position
    mark_key: bytes
    mark: bytes | None


class BeginSeed(Call[Seed]):
    pass


class ReadSeedRows(Call[list[tuple[bytes, bytes]]]):
    seed: int
    start: bytes


class ReadSeedLog(Call[list[Batch]]):
    seed: int
    offset: int


ToStandby = Beat | Append | Outrun | TakeOver
ToPrimary = Hello | HandOver | BeginSeed | ReadSeedRows | ReadSeedLog
CopyCall = ToStandby | ToPrimary | Ping | HasData
