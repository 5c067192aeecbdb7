"""Connections that are waiting to be used again. Threads may share a pool."""

import os
from collections import defaultdict, deque
from time import monotonic
from typing import Protocol

from sherpa.client.exchanges import CONNECTIONS, IDLE_SECONDS, Exchange, Lost, Origin, ReplyReader


class Connection(Protocol):
    reader: ReplyReader

    def close(self) -> None: ...


class Pool[C: Connection]:
    def __init__(self) -> None:
        self._idle: dict[Origin, deque[tuple[C, float]]] = defaultdict(deque)
        self._pid = os.getpid()

    def take(self, exchange: Exchange) -> C | None:
        if self._pid != os.getpid():
            # After a fork, parent and child would read each other's replies.
            self.close()
            self._pid = os.getpid()
        while not exchange.fresh and (idle := self._pop(exchange.origin)):
            connection, since = idle
            if monotonic() - since < IDLE_SECONDS:
                return connection
            connection.close()
        return None

    def release(self, origin: Origin, connection: C | None, answered: bool) -> None:
        if connection is None:
            return
        if answered and connection.reader.reusable and len(self._idle[origin]) < CONNECTIONS:
            self._idle[origin].append((connection, monotonic()))
        else:
            connection.close()

    def lose(self, origin: Origin, error: OSError, sent: bool) -> Lost:
        self._close_all_to(origin)  # when one connection has died, the others have too
        if isinstance(error, TimeoutError):
            return Lost("it did not answer in time", sent)
        number = error.errno or 0
        return Lost(os.strerror(number) if number > 0 else str(error), sent)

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
