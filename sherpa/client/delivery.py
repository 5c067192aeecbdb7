"""Getting a request answered: where to send it, and when it is safe to send it again."""

import os
from collections import defaultdict
from functools import partial
from random import uniform
from time import monotonic

import msgspec

from sherpa.client.exchanges import Exchange, Lost, Operation, Origin, Reply
from sherpa.client.fronts import Fronts, Urls
from sherpa.client.outcomes import combined, error_in, is_transient
from sherpa.client.routes import Routes, Shortcuts
from sherpa.client.trust import CaFile, Trust
from sherpa.model import limits
from sherpa.model.errors import BadRequest, OutcomeUnknown, SherpaError, Unavailable

DATA_SECONDS = limits.CALL_SECONDS + 3
ADMIN_SECONDS = limits.ADMIN_SECONDS + 10
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.5
_PAUSE_SHARE = 0.1  # of the wait so far, and so the most that pausing adds to a failover
_MESSAGE = b"%b HTTP/1.1\r\nhost: %b\r\n%b%b%bcontent-length: %d\r\n\r\n%b"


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
        url: Urls = None,
        *,
        token: str | None = None,
        ca_file: CaFile = None,
        timeout_seconds: float = DATA_SECONDS,
        retry_seconds: float = 10.0,
        direct: bool = True,
    ) -> None:
        """`url` is one or several of a region: a list, or with commas. It defaults to $SHERPA_URL,
        then to port 4080 of this machine; `token` to $SHERPA_TOKEN; `ca_file` to $SHERPA_CA_FILE,
        then to the system's store. Each try at a record call or a page waits `timeout_seconds`, and
        new tries begin for up to `retry_seconds`. Without `direct`, every request goes to `url`."""
        if timeout_seconds <= 0:
            raise BadRequest("timeout_seconds must be above 0.")
        if not 0 <= retry_seconds <= limits.IDEMPOTENCY_SECONDS / 2:
            raise BadRequest(f"retry_seconds must be from 0 to {limits.IDEMPOTENCY_SECONDS // 2}.")
        self.trust = Trust(ca_file)
        self._fronts = Fronts(url)
        self._bearer = _bearer(os.environ.get("SHERPA_TOKEN", "") if token is None else token)
        self._retry_seconds = retry_seconds
        self._timeout_seconds = timeout_seconds
        self._direct = direct
        self._shortcuts: dict[str, Shortcuts] = defaultdict(partial(Shortcuts, {}))
        self._reached = False

    @property
    def url(self) -> str:
        """All of them, with commas."""
        return str(self._fronts)


class Attempts:
    """The tries at one request."""

    __slots__ = (
        "_began",
        "_count",
        "_failed",
        "_owed",
        "_pause",
        "_request",
        "_session",
        "_was_lost",
    )

    def __init__(self, session: Session, request: Request) -> None:
        self._session = session
        self._request = request
        self._began = monotonic()
        self._count = 0
        self._owed = len(session._fronts.all)  # tries that it gets however long they take
        self._failed: tuple[Origin, ...] = ()
        self._pause = 0.0
        self._was_lost = False

    def next(self) -> Operation[bytes | SherpaError]:
        session, request, fronts = self._session, self._request, self._session._fronts
        owner, routing = None, b""
        if request.key is not None and session._direct and not self._count:
            shortcuts = session._shortcuts[request.table]
            if shortcuts.expiry < self._began:
                yield from self._fetch_routes(shortcuts)
            if (owner := shortcuts.owner(request.key, self._began)) and shortcuts.routes:
                routing = shortcuts.routes.header
                self._owed += 1
        origin = owner or fronts.besides(self._failed)
        key = request.idempotency_key
        remember = b"idempotency-key: %b\r\n" % key.encode() if key else b""
        body, host, bearer = request.body, origin.authority, session._bearer
        message = _MESSAGE % (request.line, host, bearer, routing, remember, len(body), body)
        self._count += 1
        seconds = request.seconds or session._timeout_seconds
        watched = request.repeatable and (owner is not None or len(fronts.all) > 1)
        reply = yield Exchange(
            origin, message, seconds, self._pause, not request.repeatable, watched
        )
        if type(reply) is Reply:
            session._reached = True
            if reply.status == 200:
                return reply.body
        error = error_in(reply, origin, request)
        if isinstance(error, Unavailable | OutcomeUnknown):
            fronts.leave(origin)
            if owner:
                session._shortcuts[request.table].avoid(owner)
            if origin not in self._failed:
                self._failed += (origin,)
        self._was_lost = isinstance(reply, Lost)
        return error

    def may_go_on(self) -> bool:
        session, waited = self._session, monotonic() - self._began
        if self._count < self._owed:
            return True
        if self._count > 1:
            self._pause = _pause(self._count - self._owed + 1, waited, self._was_lost)
        # A wrong address should fail at once.
        return session._reached and waited < session._retry_seconds + self._request.wait

    def _fetch_routes(self, shortcuts: Shortcuts) -> Operation[None]:
        shortcuts.renew()  # meanwhile other calls go on as before, and do not fetch them too
        request = Request(b"GET /V1/tables/%b/routes" % self._request.table.encode())
        reply = yield from Attempts(self._session, request).next()
        if isinstance(reply, bytes):
            shortcuts.routes = Routes(reply, needs_tls=self._session._fronts.current.tls)
        elif isinstance(reply, Unavailable):
            shortcuts.doubt()


def answer(session: Session, request: Request) -> Operation[bytes]:
    attempts = Attempts(session, request)
    outcome = yield from attempts.next()
    while type(outcome) is not bytes and is_transient(outcome, request) and attempts.may_go_on():
        outcome = combined(outcome, (yield from attempts.next()))
    if isinstance(outcome, SherpaError):
        raise outcome
    return outcome


def _bearer(token: str) -> bytes:
    if not (token := token.strip()):
        return b""
    if not (token.isascii() and token.isprintable()) or " " in token:
        raise BadRequest("The token has characters that no token has. Copy it again.")
    return b"authorization: Bearer %b\r\n" % token.encode()


def _pause(retries: int, waited: float, was_lost: bool) -> float:
    """A server that refuses is given room. One that is away is looked for often."""
    growth = _PAUSE_SHARE * waited if was_lost else _FIRST_PAUSE_SECONDS * 2 ** min(retries, 10)
    longest = min(max(growth, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
    return uniform(longest / 2, longest)
