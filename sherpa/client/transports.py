"""Running operations over asyncio's transports."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import cast

from sherpa.client.exchanges import (
    CONNECT_SECONDS,
    CONNECTIONS,
    SILENCE_SECONDS,
    Exchange,
    Lost,
    Operation,
    Origin,
    Reply,
    ReplyReader,
)
from sherpa.client.pool import Pool, is_silence
from sherpa.client.trust import Trust
from sherpa.model.limits import KIB

_READ_BYTES = 64 * KIB

type _IsThere = Callable[[Exchange], Awaitable[bool]]


class _Connection(asyncio.BufferedProtocol):
    def __init__(self) -> None:
        self.reader = ReplyReader()
        self._loop = asyncio.get_running_loop()
        self._buffer = memoryview(bytearray(_READ_BYTES))
        self._awaited: asyncio.Future[Reply | OSError] | None = None
        self._watching: asyncio.Task[None] | None = None

    async def exchange(self, exchange: Exchange, is_there: _IsThere) -> Reply:
        if self._transport.is_closing():
            raise ConnectionError("it closed the connection")
        self._awaited = self._loop.create_future()
        self._transport.write(exchange.message)
        if exchange.watched and exchange.seconds > SILENCE_SECONDS:
            timer = self._loop.call_later(SILENCE_SECONDS, self._begin_watching, exchange, is_there)
        else:
            timer = self._loop.call_later(exchange.seconds, self._time_out)
        try:
            outcome = await self._awaited
        finally:
            timer.cancel()
            if self._watching:
                self._watching.cancel()
                self._watching = None
        if isinstance(outcome, OSError):
            raise outcome
        return outcome

    def fileno(self) -> int:
        if self._transport.is_closing():
            return -1
        descriptor: int = self._transport.get_extra_info("socket").fileno()
        return descriptor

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

    def _begin_watching(self, exchange: Exchange, is_there: _IsThere) -> None:
        async def watch() -> None:
            with suppress(TimeoutError):
                async with asyncio.timeout(exchange.seconds - SILENCE_SECONDS):
                    while await is_there(exchange):
                        await asyncio.sleep(SILENCE_SECONDS)
            self._time_out()

        self._watching = self._loop.create_task(watch())

    def _time_out(self) -> None:
        self._settle(TimeoutError())

    def _settle(self, outcome: Reply | OSError) -> None:
        if self._awaited and not self._awaited.done():
            self._awaited.set_result(outcome)


async def _connect(exchange: Exchange, trust: Trust) -> _Connection:
    host, port, _, tls = exchange.origin
    loop, context = asyncio.get_running_loop(), trust.context if tls else None
    async with asyncio.timeout(min(CONNECT_SECONDS, exchange.seconds)):
        return (await loop.create_connection(_Connection, host, port, ssl=context))[1]


class Transports:
    def __init__(self, trust: Trust) -> None:
        self.pool = Pool[_Connection]()
        self._trust = trust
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

    async def _is_there(self, exchange: Exchange) -> bool:
        probe = self.pool.probe(exchange.origin)
        return probe is None or not is_silence(await self._perform(probe))

    async def _perform(self, exchange: Exchange) -> Reply | Lost:
        connection = reply = None
        try:
            connection = self.pool.take(exchange) or await _connect(exchange, self._trust)
            reply = await connection.exchange(exchange, self._is_there)
        except OSError as error:
            return self.pool.lose(exchange.origin, error, sent=connection is not None)
        finally:
            self.pool.release(exchange.origin, connection, answered=reply is not None)
        return reply
