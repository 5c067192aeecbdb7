"""What the controller can be asked."""

from typing import Literal

import msgspec

from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.atlas import Atlas
from sherpa.model.plans import Plan
from sherpa.model.replies import Losses, YakReport, YakStatus
from sherpa.model.subscriptions import Subscription
from sherpa.model.tables import Definition, Table, UnitState
from sherpa.rpc.calls import Address, Call
from sherpa.standby.calls import LineupCall
from sherpa.standby.lineup import NAMENODE, Lineup


class Operation(msgspec.Struct, frozen=True):
    """After a move, one of its units has rows to give up: the source, or else the target."""

    number: int
    token: str
    table: str
    plan: Plan
    phase: Literal["running", "releasing", "undoing"] = "running"


class Relations(msgspec.Struct, frozen=True):
    """What a region keeps to itself about the others."""

    gateways: dict[str, list[Address]] = {}  # each region's replicators, its own too
    paused: tuple[str, ...] = ()
    shunned: tuple[int, ...] = ()  # their atlases are not adopted
    gaps: dict[int, int] = {}  # peers that outran the log, each with a number for the last time
    rejoining: bool = False
    losses: Losses | None = None  # found by the last rejoin


class ShardMap(msgspec.Struct, frozen=True):
    cluster: str
    version: int
    roster: dict[str, UnitState]
    members: dict[str, Lineup]
    retired: dict[str, Position]
    tables: list[Table]
    running: list[Operation]
    cursors: list[str]
    cursors_version: int
    region: str
    atlas: Atlas
    relations: Relations
    subscriptions: list[Subscription]
    full_tables: list[int]
    lost: dict[str, str] = {}
    rebuilding: list[str] = []
    namenode: Lineup | None = None

    @property
    def lineups(self) -> dict[str, Lineup]:
        return self.members | ({NAMENODE: self.namenode} if self.namenode else {})


class GetMap(Call[ShardMap | None]):
    """The map, if it is newer than this version."""

    seconds = 2.0

    version: int
    roster_only: bool = False  # leave the tables out


class TellTime(Call[int]):
    seconds = 2.0


class CreateTable(Call[Atlas]):
    """At the keeper, or at any region that already knows the table."""

    repeatable = False  # it is, but its caller must not be told that nothing was done
    seconds = limits.ADMIN_SECONDS

    name: str
    definition: Definition
    asked_in: str | None = None  # the default home


class DropTable(Call[Atlas]):
    repeatable = False
    seconds = limits.ADMIN_SECONDS

    name: str


class SplitWish(msgspec.Struct, frozen=True, tag=True):
    at: str | None = None  # by default, the middle
    pinned: bool = True


class MergeWish(msgspec.Struct, frozen=True, tag=True):
    pass


class MoveWish(msgspec.Struct, frozen=True, tag=True):
    to: str


type Wish = SplitWish | MergeWish | MoveWish


class Reshape(Call[bool]):
    """Whether it is done yet. Ask again, with the same token, until it is."""

    seconds = 2 * limits.ADMIN_SECONDS

    token: str
    table: str
    shard: int
    wish: Wish


class GrowTo(Call[ShardMap]):
    """Adds units to the roster until there are this many. Whoever runs the cluster starts them."""

    units: int


class AddUnit(Call[str]):
    repeatable = False


class SetUnitState(Call[bool]):
    """Whether the unit has come to it yet. Ask again, without `first`, until it has."""

    name: str
    state: UnitState
    first: bool


class GiveUpUnit(Call[str]):
    """Gives its shards to a new unit, whose name is the answer. The archiver fills that."""

    seconds = limits.ADMIN_SECONDS

    name: str


class UnitRebuilt(Call[None]):
    name: str


class SetCursor(Call[None]):
    """A named cursor starts at the end of every unit's log, and holds the log from there."""

    seconds = limits.ADMIN_SECONDS

    name: str
    kept: bool


class TellYak(Call[YakStatus]):
    """With neither member, it only asks."""

    paused: bool | None = None
    report: YakReport | None = None


class ShareUsage(Call[dict[bytes, int]]):
    """Adds requests to their tokens' running totals for the region, and returns those totals."""

    seconds = 2.0

    requests: dict[bytes, int]


class Hold(Call[str]):
    """Asks for a job, or to keep it. The answer names the process that has it, and that keeps it
    until it has not asked for `tenure_seconds`."""

    seconds = 1.0

    job: str
    name: str
    tenure_seconds: float


ControlCall = (
    LineupCall
    | Hold
    | GetMap
    | TellTime
    | CreateTable
    | DropTable
    | Reshape
    | GrowTo
    | AddUnit
    | SetUnitState
    | GiveUpUnit
    | UnitRebuilt
    | SetCursor
    | TellYak
    | ShareUsage
)
