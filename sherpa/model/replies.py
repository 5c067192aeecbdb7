"""The API's replies. The SDK returns these, and the OpenAPI spec is made from them."""

from typing import Any, Literal

import msgspec

from sherpa.model.atlas import RegionState
from sherpa.model.heat import Second
from sherpa.model.tables import Consistency, Kind, UnitState
from sherpa.model.tokens import Grant


class Record(msgspec.Struct, frozen=True):
    """`master` is set on timeline tables, and `sequence` on eventual ones."""

    key: str
    version: str
    fields: dict[str, Any]
    master: str | None = None
    sequence: str | None = None


class Saved(msgspec.Struct, frozen=True, omit_defaults=True):
    """`fields` holds the new values of those that were incremented."""

    key: str
    version: str
    fields: dict[str, Any] = {}


class Deleted(msgspec.Struct, frozen=True, omit_defaults=True):
    """`deleted` is false, and there is no version, if there was no record."""

    key: str
    deleted: bool
    version: str | None = None


class TableInfo(msgspec.Struct, frozen=True):
    """`shards` counts those in this region."""

    name: str
    kind: Kind
    consistency: Consistency
    regions: list[str]
    home: str
    shards: int
    quota_bytes: int | None = None


class TableList(msgspec.Struct, frozen=True):
    tables: list[TableInfo]


class Dropped(msgspec.Struct, frozen=True):
    name: str
    dropped: bool = True


class ShardInfo(msgspec.Struct, frozen=True):
    """`start` is included and `end` is not. The figures are null while the unit is down."""

    id: int
    start: str | None
    end: str | None
    unit: str
    records: int | None = None
    bytes: int | None = None
    heat: float | None = None
    pinned: bool = True
    moving_to: str | None = None


class ShardList(msgspec.Struct, frozen=True):
    shards: list[ShardInfo]


class RouteInfo(msgspec.Struct, frozen=True):
    """`start` is in hex: a key's bytes, or on a hash table its XXH3-64 hash and then its bytes."""

    start: str
    url: str


class RouteList(msgspec.Struct, frozen=True):
    cluster: str
    kind: Kind
    routes: list[RouteInfo]


class CopyStatus(msgspec.Struct, frozen=True):
    """One process of a unit, or of the namenode. Only one that is in sync can take over."""

    name: str
    url: str
    role: Literal["primary", "standby"]
    in_sync: bool
    up: bool
    seeding: bool = False  # it is copying all of the data
    diverged: bool = False  # it has writes that the primary lacks, so it is not fed


class UnitStatus(msgspec.Struct, frozen=True):
    """`heat` and `errors` are for each second, lately. The figures are null while it is down."""

    id: str
    url: str | None
    state: UnitState
    up: bool
    pid: int | None = None
    heat: float | None = None
    errors: float | None = None
    latency_ms: float | None = None
    free_bytes: int | None = None
    disk_bytes: int | None = None
    disk_full: bool | None = None
    clock_warning: str | None = None
    copies: list[CopyStatus] = []


class Health(msgspec.Struct, frozen=True):
    up: bool


class PeerStatus(msgspec.Struct, frozen=True):
    """`lag_seconds` is the age of the oldest write here that the peer has not acknowledged. It is
    null if that is unknown. `problem` says why nothing is getting through."""

    region: str
    lag_seconds: float | None
    paused: bool
    state: RegionState = "active"
    problem: str | None = None


class ServiceStatus(msgspec.Struct, frozen=True):
    """A controller, replicator or archiver, whether active or spare."""

    name: str
    role: str
    up: bool


class Status(msgspec.Struct, frozen=True):
    region: str
    controller: Health
    units: list[UnitStatus]
    peers: list[PeerStatus] = []
    state: RegionState = "active"
    namenodes: list[CopyStatus] = []
    services: list[ServiceStatus] = []


class DfsInfo(msgspec.Struct, frozen=True):
    url: str  # the namenode's


class ArchiveInfo(msgspec.Struct, frozen=True):
    """Times are in ISO 8601. Moments from `earliest` to `latest` can be restored, but for gaps."""

    url: str
    earliest: str | None
    latest: str | None
    bytes: int
    problem: str | None


class Rebuild(msgspec.Struct, frozen=True):
    """What rebuilding a unit gives up: its writes after `safe_before` to `tables`, but for those
    that had reached another region. No other region holds `unshared_tables`."""

    unit: str
    successor: str | None  # once it has been given up
    safe_before: str | None
    tables: list[str]
    unshared_tables: list[str]


class RegionInfo(msgspec.Struct, frozen=True):
    name: str
    state: RegionState
    keeps_catalog: bool


class RegionList(msgspec.Struct, frozen=True):
    regions: list[RegionInfo]


class Eviction(msgspec.Struct, frozen=True):
    """What evicting gives up: writes to `tables` that the regions acknowledged and had not shipped,
    and the use of `stranded_tables`, which no other region holds. Writes made before `safe_before`
    are in every region."""

    regions: list[str]
    done: bool
    reachable: list[str]
    tables: list[str]
    stranded_tables: list[str]
    safe_before: str | None


class Losses(msgspec.Struct, frozen=True):
    """`report` is a JSON Lines file in the region's folder. Unless `exact`, it also holds writes
    that may have survived."""

    lost_writes: int
    exact: bool
    report: str


type Unlikeness = Literal["only here", "only there", "differs"]


class Difference(msgspec.Struct, frozen=True):
    key: str
    region: str
    kind: Unlikeness


class Verification(msgspec.Struct, frozen=True):
    """`differences` counts records that are unlike in some other region, and `examples` are the
    first. `changing` ones were being written, and could not be judged. `lagging` regions had not
    acknowledged all writes, so their differences may yet pass."""

    table: str
    regions: list[str]
    records: int
    differences: int
    changing: int
    lagging: list[str]
    examples: list[Difference]


class Repaired(msgspec.Struct, frozen=True):
    table: str
    source: str
    mended: int


class Removed(msgspec.Struct, frozen=True):
    id: str
    removed: bool = True


class ShardHeat(msgspec.Struct, frozen=True, gc=False):
    """`samples` are keys that requests lately met, in storage order, each with its age in seconds.
    Only each unit's hottest shards have them."""

    table: str
    id: int
    unit: str
    records: int = 0
    bytes: int = 0
    heat: float = 0.0
    pinned: bool = True
    busy: bool = False
    moving_to: str | None = None
    samples: list[tuple[str, int]] = []


class ClusterHeat(msgspec.Struct, frozen=True):
    """The shards are in order, table by table."""

    units: list[UnitStatus]
    shards: list[ShardHeat]


class ShardHistory(msgspec.Struct, frozen=True):
    id: int
    history: list[Second]


class TableHistory(msgspec.Struct, frozen=True):
    """Each history has an item for each second of the last minute, oldest first."""

    history: list[Second]
    shards: list[ShardHistory]


class Decision(msgspec.Struct, frozen=True):
    """`action` is "none" where a rule saw a need and could not meet it."""

    time: str
    rule: str
    action: Literal["move", "split", "merge", "none"]
    summary: str
    reason: str


class YakReport(msgspec.Struct, frozen=True):
    decisions: list[Decision] = []
    settings: dict[str, float] = {}


class YakStatus(msgspec.Struct, frozen=True):
    """`decisions` are the latest, oldest first."""

    running: bool
    paused: bool
    settings: dict[str, float]
    decisions: list[Decision]


type SubscriptionState = Literal["starting", "snapshot", "streaming", "overrun", "dropped"]


class SubscriptionInfo(msgspec.Struct, frozen=True, rename={"start": "from"}):
    """`lag_seconds` is the age of the oldest change that it has not committed, or null if that is
    unknown. `problem` says why nothing is getting through."""

    table: str
    name: str
    topic: str | None
    include: tuple[str, ...]
    start: Literal["snapshot", "now"]
    state: SubscriptionState
    lag_seconds: float | None
    has_committed: bool | None
    problem: str | None


class SubscriptionList(msgspec.Struct, frozen=True):
    subscriptions: list[SubscriptionInfo]


class Committed(msgspec.Struct, frozen=True):
    committed: bool = True


class Publication(msgspec.Struct, frozen=True):
    """`id` is new each time that a subscription is created."""

    id: int
    table: str
    name: str
    topic: str


class PublicationList(msgspec.Struct, frozen=True):
    publications: list[Publication]


class TokenInfo(msgspec.Struct, frozen=True):
    """`rate` is in requests a second, in each region."""

    name: str
    grants: tuple[Grant, ...]
    rate: int | None
    created: str


class NewToken(TokenInfo, frozen=True):
    """This is the only time that `token` is shown."""

    token: str


class TokenList(msgspec.Struct, frozen=True):
    tokens: list[TokenInfo]


class Revoked(msgspec.Struct, frozen=True):
    """The token works in the `unreached` regions until they hear from another."""

    name: str
    unreached: list[str]
