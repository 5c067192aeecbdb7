"""Getting a request answered: where to send it, and when it is safe to send it again."""

import os
from random import uniform
from time import monotonic

import msgspec

from sherpa.client.exchanges import CONNECT_SECONDS, Exchange, Lost, Operation, Origin, Reply
from sherpa.client.routes import Routes
from sherpa.model import limits
from sherpa.model.errors import (
    BadRequest,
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

DEFAULT_URL = "http://127.0.0.1:4080"
DATA_SECONDS = limits.CALL_SECONDS + 3
ADMIN_SECONDS = limits.ADMIN_SECONDS + 10
_ROUTES_SECONDS = 10.0
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.5
_MESSAGE = b"%b HTTP/1.1\r\nhost: %b\r\n%b%b%bcontent-length: %d\r\n\r\n%b"
_NOT_ATTEMPTED = (Unavailable, Overloaded, RequestTimeout)
_TRANSIENT = (*_NOT_ATTEMPTED, OutcomeUnknown)


class Request(msgspec.Struct, gc=False):
    line: bytes  # the method and the target
    body: bytes = b""
    table: str = ""
    key: bytes | None = None  # it goes to this key's owner
    writes: bool = False
    repeatable: bool = True
    idempotency_key: str | None = None
    seconds: float | None = None  # by default, the session's
    wait: float = 0.0  # that the server is asked to, which is no part of the time for retries


class Session:
    """What one client knows of its cluster."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout_seconds: float = DATA_SECONDS,
        retry_seconds: float = 10.0,
        direct: bool = True,
    ) -> None:
        """`url` defaults to $SHERPA_URL, then to port 4080 of this machine, and `token` to
        $SHERPA_TOKEN. Each try at a record call or a page waits `timeout_seconds`, and new tries
        begin for up to `retry_seconds`. Without `direct`, every request goes to `url`."""
        if timeout_seconds <= 0:
            raise BadRequest("timeout_seconds must be above 0.")
        if not 0 <= retry_seconds <= limits.IDEMPOTENCY_SECONDS / 2:
            raise BadRequest(f"retry_seconds must be from 0 to {limits.IDEMPOTENCY_SECONDS // 2}.")
        self._front = Origin.of(url or os.environ.get("SHERPA_URL") or DEFAULT_URL)
        self._bearer = _bearer(os.environ.get("SHERPA_TOKEN", "") if token is None else token)
        self._retry_seconds = retry_seconds
        self._timeout_seconds = timeout_seconds
        self._direct = direct
        self._routes: dict[str, tuple[Routes | None, float]] = {}  # and when they expire
        self._reached = False

    @property
    def url(self) -> str:
        return str(self._front)


class Attempts:
    """The tries at one request."""

    __slots__ = ("_began", "_count", "_request", "_routes", "_session")

    def __init__(self, session: Session, request: Request) -> None:
        self._session = session
        self._request = request
        self._began = monotonic()
        self._count = 0
        self._routes: Routes | None = None

    def next(self) -> Operation[bytes | SherpaError]:
        session, request = self._session, self._request
        origin, routing = session._front, b""
        if request.key is not None and session._direct and not self._count:
            self._routes, expiry = session._routes.get(request.table, (None, 0.0))
            if expiry < self._began:
                self._routes = yield from self._fetch_routes()
            if self._routes and (owner := self._routes.owner(request.key)):
                origin, routing = owner, self._routes.header
        key = request.idempotency_key
        remember = b"idempotency-key: %b\r\n" % key.encode() if key else b""
        body, host, bearer = request.body, origin.authority, session._bearer
        message = _MESSAGE % (request.line, host, bearer, routing, remember, len(body), body)
        pause = _pause(self._count - 1) if self._count > 1 else 0.0
        self._count += 1
        seconds = request.seconds or session._timeout_seconds
        reply = yield Exchange(origin, message, seconds, pause, not request.repeatable)
        if type(reply) is Reply:
            session._reached = True
            if reply.status == 200:
                return reply.body
        error = _error_in(reply, origin, request)
        if routing and self._routes and isinstance(error, Unavailable | OutcomeUnknown):
            self._routes.avoided.add(origin)
        return error

    def may_go_on(self) -> bool:
        if not self._session._reached:  # a wrong address should fail at once
            return False
        shortcut_failed = self._count == 1 and self._routes is not None
        patience = max(self._session._retry_seconds, CONNECT_SECONDS + 1 if shortcut_failed else 0)
        return monotonic() - self._began < patience + self._request.wait

    def _fetch_routes(self) -> Operation[Routes | None]:
        table = self._request.table
        # Meanwhile other calls go on as before, and do not fetch them too.
        self._session._routes[table] = self._routes, monotonic() + _ROUTES_SECONDS
        request = Request(b"GET /V1/tables/%b/routes" % table.encode())
        reply = yield from Attempts(self._session, request).next()
        if isinstance(reply, SherpaError):
            return None
        routes = Routes(reply)
        self._session._routes[table] = routes, monotonic() + _ROUTES_SECONDS
        return routes


def answer(session: Session, request: Request) -> Operation[bytes]:
    attempts = Attempts(session, request)
    outcome = yield from attempts.next()
    while type(outcome) is not bytes and is_transient(outcome, request) and attempts.may_go_on():
        outcome = combined(outcome, (yield from attempts.next()))
    if isinstance(outcome, SherpaError):
        raise outcome
    return outcome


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


def _error_in(reply: Reply | Lost, origin: Origin, request: Request) -> SherpaError:
    if isinstance(reply, Reply):
        try:
            return error_of(msgspec.json.decode(reply.body, type=ErrorBody).error, request)
        except msgspec.DecodeError:
            return SherpaError(f"{origin} answered {reply.status}, and not as Sherpa does.")
    if reply.sent and request.writes:
        message = f"No reply came from {origin} ({reply.cause}). The change may have been made."
        return error_of(Failure(OutcomeUnknown.code, message), request)
    return Unavailable(f"Cannot reach Sherpa at {origin}: {reply.cause}. Is `sherpa up` running?")


def _bearer(token: str) -> bytes:
    if not (token := token.strip()):
        return b""
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise BadRequest("The token has characters that no token has. Copy it again.")
    return b"authorization: Bearer %b\r\n" % token.encode()


def _pause(retries: int) -> float:
    longest = min(_FIRST_PAUSE_SECONDS * 2 ** min(retries, 10), _LONGEST_PAUSE_SECONDS)
    return uniform(longest / 2, longest)
