"""Running operations over blocking sockets."""

import socket
import time
from collections.abc import Generator
from contextlib import suppress

from sherpa.client.exchanges import (
    CONNECT_SECONDS,
    Exchange,
    Lost,
    Operation,
    Origin,
    Reply,
    ReplyReader,
)
from sherpa.client.pool import Pool
from sherpa.model.limits import KIB

_READ_BYTES = 120 * KIB  # a larger buffer would be mapped and unmapped for every read


class _Connection:
    def __init__(self, origin: Origin) -> None:
        self.reader = ReplyReader()
        self._socket = socket.create_connection((origin.host, origin.port), CONNECT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, exchange: Exchange) -> None:
        if self._socket.gettimeout() != exchange.seconds:
            self._socket.settimeout(exchange.seconds)
        self._socket.sendall(exchange.message)

    def reply(self) -> Reply:
        while (reply := self.reader.feed(self._socket.recv(_READ_BYTES))) is None:
            pass
        return reply

    def close(self) -> None:
        self._socket.close()


class Sockets:
    def __init__(self) -> None:
        self.pool = Pool[_Connection]()

    def run[T](self, operation: Operation[T]) -> T:
        try:
            exchange = next(operation)
            while True:
                exchange = operation.send(self._perform(exchange))
        except StopIteration as finished:
            result: T = finished.value
            return result

    def begin(self, exchange: Exchange) -> Generator[bytes | None]:
        """The first step sends it. The second gives the reply's body, or None if it failed."""
        connection = reply = None
        try:
            with suppress(OSError):
                connection = self.pool.take(exchange) or _Connection(exchange.origin)
                connection.send(exchange)
                yield None
                reply = connection.reply()
        finally:
            self.pool.release(exchange.origin, connection, answered=reply is not None)
        yield reply.body if reply and reply.status == 200 else None

    def _perform(self, exchange: Exchange) -> Reply | Lost:
        if exchange.pause:
            time.sleep(exchange.pause)
        connection = reply = None
        try:
            connection = self.pool.take(exchange) or _Connection(exchange.origin)
            connection.send(exchange)
            reply = connection.reply()
        except OSError as error:
            return self.pool.lose(exchange.origin, error, sent=connection is not None)
        finally:
            self.pool.release(exchange.origin, connection, answered=reply is not None)
        return reply
