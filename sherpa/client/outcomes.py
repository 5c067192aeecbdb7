"""What a try's failure says of its request."""

from typing import TYPE_CHECKING

import msgspec

from sherpa.client.exchanges import Lost, Origin, Reply
from sherpa.model.errors import (
    DiskFull,
    ErrorBody,
    Failure,
    OutcomeUnknown,
    Overloaded,
    RequestTimeout,
    SherpaError,
    Unauthenticated,
    Unavailable,
)

if TYPE_CHECKING:
    from sherpa.client.delivery import Request

_NOT_ATTEMPTED = (Unavailable, Overloaded, RequestTimeout)
_TRANSIENT = (*_NOT_ATTEMPTED, OutcomeUnknown)


def is_transient(outcome: object, request: Request) -> bool:
    return isinstance(outcome, _TRANSIENT if request.repeatable else _NOT_ATTEMPTED)


def combined[T](earlier: T | SherpaError, later: T | SherpaError) -> T | SherpaError:
    """What is known after two tries at one write. Doubt lasts until a unit settles it."""
    if isinstance(earlier, OutcomeUnknown):
        return earlier if isinstance(later, (*_NOT_ATTEMPTED, DiskFull, Unauthenticated)) else later
    return later if isinstance(earlier, _NOT_ATTEMPTED) else earlier


def error_of(failure: Failure, request: Request) -> SherpaError:
    error = failure.to_error()
    if isinstance(error, OutcomeUnknown):
        error.idempotency_key = request.idempotency_key
    return error


def error_in(reply: Reply | Lost, origin: Origin, request: Request) -> SherpaError:
    if isinstance(reply, Reply):
        try:
            return error_of(msgspec.json.decode(reply.body, type=ErrorBody).error, request)
        except msgspec.DecodeError:
            return SherpaError(f"{origin} answered {reply.status}, and not as Sherpa does.")
    if reply.sent and request.writes:
        message = f"No reply came from {origin} ({reply.cause}). The change may have been made."
        message = f"{message} {reply.advice}".rstrip()
        return error_of(Failure(OutcomeUnknown.code, message), request)
    advice = reply.advice or "Is `sherpa up` running?"
    return Unavailable(f"Cannot reach Sherpa at {origin}: {reply.cause}. {advice}")
