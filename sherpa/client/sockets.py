"""Running operations over blocking sockets."""

import socket
import time
from collections.abc import Callable, Generator
from contextlib import suppress

from sherpa.client.exchanges import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Exchange,
    Lost,
    Operation,
    Reply,
    ReplyReader,
)
from sherpa.client.pool import Pool, is_silence
from sherpa.client.trust import Trust
from sherpa.model.limits import KIB

_READ_BYTES = 120 * KIB  # a larger buffer would be mapped and unmapped for every read
_BUFFERED_BYTES = 8 * KIB  # sending no more than this never waits


class _Connection:
    def __init__(self, exchange: Exchange, trust: Trust) -> None:
        self.reader = ReplyReader()
        host, port, _, tls = exchange.origin
        context = trust.context if tls else None
        self._socket = socket.create_connection(
            (host, port), min(CONNECT_SECONDS, exchange.seconds)
        )
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if context:
            self._socket = context.wrap_socket(self._socket, server_hostname=host)

    def send(self, exchange: Exchange) -> None:
        seconds = min(SILENCE_SECONDS, exchange.seconds) if exchange.watched else exchange.seconds
        if len(exchange.message) > _BUFFERED_BYTES:
            self._wait_up_to(exchange.seconds)
            self._socket.sendall(exchange.message)
            self._wait_up_to(seconds)
        else:
            self._wait_up_to(seconds)
            self._socket.sendall(exchange.message)

    def reply(self, exchange: Exchange, is_there: Callable[[Exchange], bool]) -> Reply:
        silence = 0.0
        while True:
            try:
                if reply := self.reader.feed(self._socket.recv(_READ_BYTES)):
                    return reply
            except TimeoutError:
                silence += SILENCE_SECONDS
                if not (exchange.watched and silence < exchange.seconds and is_there(exchange)):
                    raise

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def _wait_up_to(self, seconds: float) -> None:
        if self._socket.gettimeout() != seconds:
            self._socket.settimeout(seconds)


class Sockets:
    def __init__(self, trust: Trust) -> None:
        self.pool = Pool[_Connection]()
        self._trust = trust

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
                connection = self.pool.take(exchange) or _Connection(exchange, self._trust)
                connection.send(exchange)
                yield None
                reply = connection.reply(exchange, self._is_there)
        finally:
            self.pool.release(exchange.origin, connection, answered=reply is not None)
        yield reply.body if reply and reply.status == 200 else None

    def _is_there(self, exchange: Exchange) -> bool:
        probe = self.pool.probe(exchange.origin)
        return probe is None or not is_silence(self._perform(probe))

    def _perform(self, exchange: Exchange) -> Reply | Lost:
        if exchange.pause:
            time.sleep(exchange.pause)
        connection = reply = None
        try:
            connection = self.pool.take(exchange) or _Connection(exchange, self._trust)
            connection.send(exchange)
            reply = connection.reply(exchange, self._is_there)
        except OSError as error:
            return self.pool.lose(exchange.origin, error, sent=connection is not None)
        finally:
            self.pool.release(exchange.origin, connection, answered=reply is not None)
        return reply
