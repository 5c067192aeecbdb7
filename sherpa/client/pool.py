"""Connections that are waiting to be used again. Threads may share a pool."""

import os
import select
from collections import defaultdict, deque
from time import monotonic
from typing import Protocol

from sherpa.client.exchanges import (
    CONNECTIONS,
    IDLE_SECONDS,
    SILENCE_SECONDS,
    Exchange,
    Lost,
    Origin,
    ReplyReader,
)
from sherpa.client.trust import TRUST_ADVICE, distrust_in

_JUST_USED_SECONDS = 0.005  # so a busy client spends no system call on checking a connection
_PROBE = b"GET /healthz HTTP/1.1\r\nhost: %b\r\ncontent-length: 0\r\n\r\n"
_PROBE_SECONDS = 1.5
_SILENCE = "it did not answer in time"


class Connection(Protocol):
    reader: ReplyReader

    def fileno(self) -> int:
        """Below 0 once it is closed."""

    def close(self) -> None: ...


class Pool[C: Connection]:
    def __init__(self) -> None:
        self._idle: dict[Origin, deque[tuple[C, float]]] = defaultdict(deque)
        self._heard_at: dict[Origin, float] = {}
        self._pid = os.getpid()

    def take(self, exchange: Exchange) -> C | None:
        if self._pid != os.getpid():
            # After a fork, parent and child would read each other's replies.
            self.close()
            self._pid = os.getpid()
        while not exchange.fresh and (idle := self._pop(exchange.origin)):
            connection, since = idle
            rested = monotonic() - since
            if rested < _JUST_USED_SECONDS or (rested < IDLE_SECONDS and _is_open(connection)):
                return connection
            connection.close()
        return None

    def release(self, origin: Origin, connection: C | None, answered: bool) -> None:
        if connection is None:
            return
        if answered:
            self._heard_at[origin] = now = monotonic()
            if connection.reader.reusable and len(idle := self._idle[origin]) < CONNECTIONS:
                idle.append((connection, now))
                return
        connection.close()

    def probe(self, origin: Origin) -> Exchange | None:
        """What tells a slow call from a frozen server, unless another's reply just has."""
        if monotonic() - self._heard_at.get(origin, 0.0) < SILENCE_SECONDS:
            return None
        return Exchange(origin, _PROBE % origin.authority, _PROBE_SECONDS, 0.0, fresh=False)

    def lose(self, origin: Origin, error: OSError, sent: bool) -> Lost:
        self._close_all_to(origin)  # when one connection has died, the others have too
        return _lost(origin, error, sent, has_answered=origin in self._heard_at)

    def close(self) -> None:
        for origin in list(self._idle):
            self._close_all_to(origin)

    def _close_all_to(self, origin: Origin) -> None:
        while idle := self._pop(origin):
            idle[0].close()

    def _pop(self, origin: Origin) -> tuple[C, float] | None:
        try:
            return self._idle[origin].pop()
        except IndexError:
            return None


def is_silence(outcome: object) -> bool:
    """A server that refuses a probe may be finishing its calls before it stops."""
    return isinstance(outcome, Lost) and outcome.cause == _SILENCE


def _is_open(connection: Connection) -> bool:
    """An idle connection has something to read only if its server has closed it."""
    if (descriptor := connection.fileno()) < 0:
        return False
    (poller := select.poll()).register(descriptor, select.POLLIN)
    return not poller.poll(0)


def _lost(origin: Origin, error: OSError, sent: bool, has_answered: bool) -> Lost:
    if isinstance(error, TimeoutError):
        return Lost(_SILENCE, sent)
    if distrust := distrust_in(error):
        return Lost(distrust, sent, TRUST_ADVICE)
    number = 0 if type(error).__module__ == "ssl" else error.errno or 0  # which has its own
    cause = os.strerror(number) if number > 0 else str(error) or "it closed the connection"
    if not has_answered and origin.tls and not number:
        return Lost(cause, sent, "If it serves no TLS, use http://.")
    if not has_answered and not origin.tls and sent:
        return Lost(cause, sent, "If it serves TLS, use https://.")
    return Lost(cause, sent)
