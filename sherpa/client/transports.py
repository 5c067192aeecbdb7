"""Running operations over asyncio's transports."""

import asyncio
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from typing import cast

from sherpa.client.exchanges import (
    CONNECT_SECONDS,
    CONNECTIONS,
    Exchange,
    Lost,
    Operation,
    Origin,
    Reply,
    ReplyReader,
)
from sherpa.client.pool import Pool
from sherpa.model.limits import KIB

_READ_BYTES = 64 * KIB


class _Connection(asyncio.BufferedProtocol):
    def __init__(self) -> None:
        self.reader = ReplyReader()
        self._loop = asyncio.get_running_loop()
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._awaited: asyncio.Future[Reply | OSError] | None = None

    async def exchange(self, exchange: Exchange) -> Reply:
        if self._transport.is_closing():
            raise ConnectionError("it closed the connection")
        self._awaited = self._loop.create_future()
        self._transport.write(exchange.message)
        timer = self._loop.call_later(exchange.seconds, self._time_out)
        try:
            outcome = await self._awaited
        finally:
            timer.cancel()
        if isinstance(outcome, OSError):
            raise outcome
        return outcome

    def close(self) -> None:
        if not self._loop.is_closed():
            self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        try:
            if reply := self.reader.feed(bytes(self._buffer[:nbytes])):
                self._settle(reply)
        except OSError as error:
            self._settle(error)

    def connection_lost(self, exc: Exception | None) -> None:
        self.buffer_updated(0)

    def _time_out(self) -> None:
        self._settle(TimeoutError())

    def _settle(self, outcome: Reply | OSError) -> None:
        if self._awaited and not self._awaited.done():
            self._awaited.set_result(outcome)


async def _connect(origin: Origin) -> _Connection:
    async with asyncio.timeout(CONNECT_SECONDS):
        loop = asyncio.get_running_loop()
        return (await loop.create_connection(_Connection, origin.host, origin.port))[1]


class Transports:
    def __init__(self) -> None:
        self.pool = Pool[_Connection]()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._slots: dict[Origin, asyncio.Semaphore] = {}

    async def run[T](self, operation: Operation[T]) -> T:
        if (loop := asyncio.get_running_loop()) is not self._loop:
            # Connections belong to a loop, and each asyncio.run has its own.
            self._loop, self.pool = loop, Pool[_Connection]()
            self._slots = defaultdict(partial(asyncio.Semaphore, CONNECTIONS))
        try:
            exchange = next(operation)
            while True:
                exchange = operation.send(await self._in_turn(exchange))
        except StopIteration as finished:
            result: T = finished.value
            return result

    async def _in_turn(self, exchange: Exchange) -> Reply | Lost:
        """Each server has its own line, so one that is stuck holds up no call to another."""
        if exchange.pause:
            await asyncio.sleep(exchange.pause)
        slots = self._slots[exchange.origin]
        try:
            async with asyncio.timeout(exchange.seconds) if slots.locked() else nullcontext():
                await slots.acquire()
        except TimeoutError:
            return Lost("too many calls were waiting for it", sent=False)
        try:
            return await self._perform(exchange)
        finally:
            slots.release()

    async def _perform(self, exchange: Exchange) -> Reply | Lost:
        connection = reply = None
        try:
            connection = self.pool.take(exchange) or await _connect(exchange.origin)
            reply = await connection.exchange(exchange)
        except OSError as error:
            return self.pool.lose(exchange.origin, error, sent=connection is not None)
        finally:
            self.pool.release(exchange.origin, connection, answered=reply is not None)
        return reply
