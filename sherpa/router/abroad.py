"""Calls to another region. They leave by one of this region's gateways and enter by one of its."""

from collections.abc import Callable
from typing import Any

import msgspec

from sherpa.control import calls, region_calls
from sherpa.control.stream_calls import GetPublishing
from sherpa.model import limits
from sherpa.model.atlas import Region
from sherpa.model.errors import SherpaError
from sherpa.rpc.calls import Call, Link
from sherpa.rpc.peer import answer_decoder
from sherpa.runtime.answers import Respond
from sherpa.storage.calls import GetMany, WriteMany
from sherpa.storage.region_calls import Absorb, ReadReceipts, ReadRows, Survey

_HOP_SECONDS = 1.0


class Ship(Call[None]):
    """Compressed arrivals, by table. Those of one `stream` are applied in order."""

    stream: str
    packed: bytes


class ShareRepairs(Call[None]):
    seconds = 600.0


class DrawLedger(Call[None]):
    seconds = 600.0

    region: int


class ListProblems(Call[dict[str, str]]):
    """Asks a gateway why its links to peers are failing."""

    seconds = 2.0


class ListUnits(Call[list[str]]):
    pass


class Refresh(Call[None]):
    """Has a gateway fetch the map."""


ToController = calls.CreateTable | calls.DropTable | GetPublishing | region_calls.FromAbroad
ToUnits = GetMany | WriteMany | Absorb | Survey | ReadRows | ReadReceipts


class Envelope(Call[bytes]):
    sender: Region
    receiver: Region
    call: ToController | ToUnits | Ship | ShareRepairs | DrawLedger | ListUnits

    @property
    def repeatable(self) -> bool:  # type: ignore[override]
        return self.call.repeatable

    @property
    def seconds(self) -> float:  # type: ignore[override]
        if isinstance(self.call, ToUnits):  # the gateway routes it, and retries
            return limits.RETRY_SECONDS + self.call.seconds
        return self.call.seconds + _HOP_SECONDS


GatewayCall = Envelope | ListProblems | Refresh


class Abroad:
    """A `Link` to a region."""

    def __init__(self, gateway: Callable[[], Link], sender: Region, receiver: Region) -> None:
        self._gateway = gateway
        self.sender = sender
        self.receiver = receiver

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        def unwrap(outcome: bytes | SherpaError) -> None:
            if isinstance(outcome, SherpaError):
                respond(outcome)
            else:
                respond(answer_decoder(type(call))(msgspec.Raw(outcome)))

        carried: Any = call
        self._gateway().send(Envelope(self.sender, self.receiver, carried), unwrap)
