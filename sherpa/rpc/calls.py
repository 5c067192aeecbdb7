"""What protocol code sees of the network."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, Protocol

import msgspec

from sherpa.model import limits
from sherpa.model.errors import Unavailable
from sherpa.runtime.answers import Respond, answer_to


class Call[R](msgspec.Struct, tag=True, array_like=True):
    """A request whose answer is an `R`, or an error."""

    repeatable: ClassVar[bool] = True  # sending it twice does no harm
    seconds: ClassVar[float] = limits.ATTEMPT_SECONDS


class Hail(Call[None]):
    """Every server answers it, whatever it is doing."""

    seconds = 2.0


class Address(msgspec.Struct, frozen=True):
    name: str  # part of the handshake, so a call never reaches another process on a reused port
    host: str
    port: int


class Unreachable(Unavailable):
    """The call was not delivered, or is repeatable. Either way it is safe to send again."""


class Silent(Unavailable):
    """A repeatable call got no answer in time."""


class Link(Protocol):
    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        """Never raises. A call that is lost and not repeatable gets `OutcomeUnknown`."""


type Connect = Callable[[Address], Link]


async def ask[R](link: Link, call: Call[R]) -> R:
    return await answer_to(partial(link.send, call))
