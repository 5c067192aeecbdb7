"""What a controller can be asked about regions."""

import msgspec

from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.atlas import Atlas, RegionState
from sherpa.model.replies import Losses
from sherpa.model.stamps import Stamp
from sherpa.model.tokens import Token
from sherpa.rpc.calls import Address, Call

# Changes to the atlas, which only its keeper makes.


class AddRegion(Call[Atlas]):
    repeatable = False  # it is, but its caller must not be told that nothing was done

    name: str


class Readmit(Call[Atlas]):
    """The new atlas must outrank the one that the region made while it was apart."""

    region: int
    version: int
    last_table_id: int
    dropped: list[int]  # by that region alone. Its units would not take them back


class Fence(Call[Atlas]):
    """Begins an eviction, at the first region to survive it, on the survivors' newest atlas."""

    regions: list[int]
    newest: Atlas


class Advance(Call[Atlas]):
    region: int
    was: RegionState


class AddToken(Call[Atlas]):
    token: Token


class RevokeToken(Call[Atlas]):
    repeatable = False

    name: str


class SetQuota(Call[Atlas]):
    repeatable = False  # it is, but its caller must not be told that nothing was done

    table: str
    size: int | None


# Spreading it.


class Greeting(msgspec.Struct, array_like=True):
    atlas: Atlas | None  # if it is newer than the caller's
    gap: int | None


class Greet(Call[Greeting]):
    seconds = 2.0

    sender: int
    version: int


class Adopt(Call[None]):
    """Returns once the atlas's tables are ready here, or have had a few seconds."""

    seconds = limits.ADMIN_SECONDS

    atlas: Atlas
    sender: int  # 0 for a region's own decision


class Shun(Call[Atlas]):
    regions: list[int]
    sender: int


class Unshun(Call[None]):
    regions: list[int]


# Learning that the regions are level.


class Cut(msgspec.Struct, array_like=True):
    """A moment in a region's logs. Every write stamped below `earliest_ns` comes before it."""

    atlas_version: int
    earliest_ns: int
    latest_ns: int
    starts: dict[str, Position]  # every write stamped above `latest_ns` comes after these
    last_events: dict[str, Position]
    ends: dict[str, Position]
    unready_tables: list[int]


class TakeCut(Call[Cut]):
    at_least_ns: int = 0


class FindLaggards(Call[list[str]]):
    """The peers that have yet to acknowledge all that came before the cut."""

    cut: Cut


class Settle(Call[None]):
    region: int
    horizons: dict[int, Stamp]
    ends: dict[str, Position]  # all that came here before these, its origin has shipped


# A region's relations with its peers.


class Introduce(Call[None]):
    gateways: dict[str, list[Address]]


class PausePeer(Call[None]):
    name: str
    paused: bool


class OpenGap(Call[None]):
    peer: int


class CloseGap(Call[None]):
    peer: int
    number: int


class Ledger(msgspec.Struct, frozen=True, array_like=True):
    """Which of an evicted region's last writes had arrived: an 8-byte digest of each."""

    digests: bytes
    complete: bool
    horizon: Stamp  # all earlier ones had


class KeepLedger(Call[None]):
    region: int
    ledger: Ledger


class GetLedger(Call[Ledger | None]):
    region: int


class WantRejoin(Call[None]):
    pass


class KeepLosses(Call[None]):
    losses: Losses


FromAbroad = (
    AddRegion | Readmit | Fence | Advance | Greet | Adopt | Shun | TakeCut | FindLaggards
    | CloseGap | GetLedger | AddToken | RevokeToken | SetQuota
)  # fmt: skip
RegionCall = (
    FromAbroad
    | Unshun
    | Settle
    | Introduce
    | PausePeer
    | OpenGap
    | KeepLedger
    | WantRejoin
    | KeepLosses
)
