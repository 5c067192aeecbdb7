"""The errors of the public API. Each class says what its caller should do next."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, ClassVar

import msgspec


class Failure(msgspec.Struct, omit_defaults=True):
    """An error as it travels, in a reply's body or between processes."""

    code: str
    message: str
    version: str | msgspec.UnsetType | None = msgspec.UNSET

    def to_error(self) -> SherpaError:
        kind = BY_CODE.get(self.code, SherpaError)
        if kind is ConditionFailed:
            return ConditionFailed(self.message, self.version or None)
        return kind(self.message)


class ErrorBody(msgspec.Struct):
    error: Failure


BY_CODE: dict[str, type[SherpaError]] = {}


class SherpaError(Exception):
    """The base of Sherpa's errors. By itself, a fault in Sherpa: a write may have committed."""

    code: ClassVar[str] = "internal"
    status: ClassVar[int] = 500

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        BY_CODE.setdefault(cls.code, cls)

    def to_failure(self) -> Failure:
        return Failure(self.code, str(self))

    def to_json(self) -> bytes:
        return msgspec.json.encode(ErrorBody(self.to_failure()))


class BadRequest(SherpaError):
    """Nothing was done. Mend the request."""

    code, status = "bad_request", 400


class NeedsTimeline(BadRequest):
    """Nothing was done. The option works only on a table with timeline consistency."""

    code = "needs_timeline"


class NeedsOrdered(BadRequest):
    """Nothing was done. The call works only on an ordered table."""

    code = "needs_ordered"


class Unauthenticated(SherpaError):
    """Nothing was done. Send a token that has not been revoked."""

    code, status = "unauthenticated", 401


class Forbidden(SherpaError):
    """Nothing was done. The server does not serve this caller."""

    code, status = "forbidden", 403


class NotFound(SherpaError):
    """There is nothing at this path."""

    code, status = "not_found", 404


class TableNotFound(NotFound):
    """Create the table, or mend its name."""

    code = "table_not_found"


class RecordNotFound(NotFound):
    """The table has no record under this key."""

    code = "record_not_found"


class MethodNotAllowed(SherpaError):
    """Nothing was done. Use the HTTP method that the message names."""

    code, status = "method_not_allowed", 405


class RequestTimeout(SherpaError):
    """Nothing was done: the request stopped arriving. Send it again."""

    code, status = "request_timeout", 408


class Conflict(SherpaError):
    """Nothing was done. The name or idempotency key is already in use for something else."""

    code, status = "conflict", 409


class CursorExpired(SherpaError):
    """The log no longer holds what follows this cursor, so changes were missed. Start again."""

    code, status = "cursor_expired", 410


class ConditionFailed(SherpaError):
    """Nothing was written. Read the record again; `version` is its current one, if it exists."""

    code, status = "condition_failed", 412

    def __init__(self, message: str, version: str | None = None) -> None:
        super().__init__(message)
        self.version = version

    def to_failure(self) -> Failure:
        return Failure(self.code, str(self), self.version)


class TooLarge(SherpaError):
    """Nothing was done. Send, or ask for, less."""

    code, status = "too_large", 413


class Overloaded(SherpaError):
    """Nothing was done. Retry after a pause."""

    code, status = "overloaded", 429


class Unavailable(SherpaError):
    """Nothing was written. Retry after a pause."""

    code, status = "unavailable", 503


class OutcomeUnknown(SherpaError):
    """The write may have committed. Retry with the same idempotency key."""

    code, status = "outcome_unknown", 504
    idempotency_key: str | None = None  # the one that the SDK sent


class DiskFull(SherpaError):
    """Nothing was written. Reads still work, and writes resume once there is space."""

    code, status = "disk_full", 507


class QuotaExceeded(DiskFull):
    """Nothing was written. Delete records, or have the table's quota raised."""

    code = "quota_exceeded"


class NotOwner(Unavailable):
    """The unit does not own the key. Routers refresh their map and retry; users never see it."""

    code = "not_owner"


class NotYet(Unavailable):
    """A process has yet to learn something, or to be reached. Routers retry; users never see it."""

    code = "not_yet"


class StandingBy(NotYet):
    """Another process has this one's work. Callers try the others; users never see it."""

    code = "standing_by"

    def to_json(self) -> bytes:
        return Unavailable(str(self)).to_json()


class Deposed(Exception):
    """Another process has taken this one's place. It must start again, and stand by."""


class CannotStart(Exception):
    """A process refuses to run on what it found. An operator must read the message."""


class Damaged(CannotStart):
    """Part of a data folder is bad or missing. Another copy of it would do."""


def excerpt(text: str) -> str:
    """Users' text, quoted and cut short, for a message."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


def unknown_name(what: str, name: str, known: Iterable[str]) -> BadRequest:
    names = list(known)
    if nearest := get_close_matches(name[:80], names, n=1):
        hint = f"Did you mean {nearest[0]!r}?"
    else:
        hint = f"Known here: {', '.join(names) or 'none'}."
    return BadRequest(f"Unknown {what} {excerpt(name)}. {hint}")


def not_built(option: str, feature: str) -> BadRequest:
    return BadRequest(f"{option} needs {feature}, which this version lacks. Leave it out.")
