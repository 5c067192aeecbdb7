"""What a controller can be asked about streams."""

import msgspec

from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.stamps import Stamp
from sherpa.model.subscriptions import Progress, Subscription
from sherpa.rpc.calls import Call


class Moment(msgspec.Struct, array_like=True):
    """Writes that were acknowledged before it have lower sequences, and later ones higher."""

    sequence: Stamp
    starts: dict[str, Position]  # the higher ones all come after these
    losses: int  # how many units had been lost


class TakeMoment(Call[Moment]):
    seconds = limits.ADMIN_SECONDS


class Subscribe(Call[None]):
    seconds = limits.ADMIN_SECONDS

    wanted: Subscription


class Unsubscribe(Call[None]):
    table: int
    name: str


class SaveProgress(Call[None]):
    number: int
    progress: Progress


class StartAgain(Call[None]):
    """With a gap, and then a new snapshot."""

    seconds = limits.ADMIN_SECONDS

    number: int


class Publishing(msgspec.Struct, array_like=True):
    brokers: str  # empty if the region has no Kafka
    topics: list[str]
    problems: dict[str, str]  # by topic


class GetPublishing(Call[Publishing]):
    seconds = 2.0


class ReportPublishing(Call[None]):
    notifier: int
    problems: dict[str, str]


StreamCall = (
    TakeMoment | Subscribe | Unsubscribe | SaveProgress | StartAgain | GetPublishing
    | ReportPublishing
)  # fmt: skip
