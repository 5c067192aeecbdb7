"""Serving connections. The store's server reads each request whole, and these can be terabytes."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from ssl import SSLContext

from sherpa.api.guard import Guard
from sherpa.dfs.web.bodies import Body
from sherpa.dfs.web.heads import Head, head_too_large, parse_head
from sherpa.dfs.web.replies import Reply, error_reply
from sherpa.model import limits
from sherpa.model.errors import Overloaded, SherpaError
from sherpa.runtime.answers import as_answer, now

type Handler = Callable[[Head, Body], Awaitable[Reply]]

_LINGER_SECONDS = 2.0
_LEAST_TIMER_SECONDS = 0.01
_DISCARD_BYTES = 256 * limits.KIB


class _IdleTimer:
    """Cuts a connection that sends no request. A timer for each would cost a tenth of a stat."""

    def __init__(self, transport: asyncio.WriteTransport) -> None:
        self._transport = transport
        self.waiting_since: float | None = None
        self._look()

    def close(self) -> None:
        self._timer.cancel()

    def _look(self) -> None:
        waited = 0 if self.waiting_since is None else now() - self.waiting_since
        if waited >= limits.IDLE_SECONDS:
            self._transport.abort()
        else:
            left = max(limits.IDLE_SECONDS - waited, _LEAST_TIMER_SECONDS)
            self._timer = asyncio.get_running_loop().call_later(left, self._look)


class _Server:
    def __init__(self, handler: Handler, guard: Guard) -> None:
        self._guard = guard
        self._handler = handler
        self._connections = 0

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections += 1
        idle = _IdleTimer(writer.transport)
        try:
            try:
                if self._connections > limits.DFS_CONNECTIONS:
                    raise Overloaded("The server has too many connections. Retry shortly.")
                while await self._exchange(reader, writer, idle):
                    pass
            except SherpaError as refusal:
                writer.write(error_reply(refusal).start(closing=True))
            await _part(reader, writer)
        except OSError, asyncio.IncompleteReadError:
            pass  # the client has gone, or has been silent for too long
        finally:
            self._connections -= 1
            idle.close()
            writer.transport.abort()

    async def _exchange(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, idle: _IdleTimer
    ) -> bool:
        """Says whether the connection can take another request."""
        idle.waiting_since = now()
        try:
            head = parse_head(await reader.readuntil(b"\r\n\r\n"))
        except asyncio.LimitOverrunError:
            raise head_too_large() from None
        idle.waiting_since = None
        body = Body(head.headers, reader, writer)
        try:
            self._guard.check(head.headers)
            reply = await self._handler(head, body)
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            reply = error_reply(as_answer(error))
        reusable = head.keep_alive and not (body.withheld or body.broken or head.method == "HEAD")
        whole = await _send(reply, writer, closing=not reusable)
        # Most clients read no reply until they have sent all of their body.
        if not (body.ended or body.withheld or body.broken):
            with suppress(SherpaError):
                async with asyncio.timeout(limits.TRANSFER_STALLED_SECONDS):
                    while await body.read(_DISCARD_BYTES):
                        pass
        return reusable and whole and body.ended


async def serve_http(
    listener: socket.socket,
    handler: Handler,
    buffer_bytes: int,
    tls: SSLContext | None,
    needs_tokens: bool = False,
) -> asyncio.Server:
    converse = _Server(handler, Guard(needs_tokens, tls is not None)).converse
    return await asyncio.start_server(
        converse, sock=listener, limit=buffer_bytes, backlog=2048, ssl=tls
    )


async def _send(reply: Reply, writer: asyncio.StreamWriter, closing: bool) -> bool:
    left = reply.more_bytes
    await asyncio.sleep(0)  # replies then leave together, and wake their clients less often
    if not writer.is_closing():
        writer.write(reply.start(closing))
    if reply.more is not None:
        with suppress(SherpaError):  # all that can be said now is to stop short
            async with aclosing(reply.more) as pieces:
                async for piece in pieces:
                    if writer.is_closing():
                        break
                    writer.write(piece)
                    left -= len(piece)
                    await _drain(writer)
    await _drain(writer)
    return not left


async def _drain(writer: asyncio.StreamWriter) -> None:
    if writer.is_closing():
        raise ConnectionResetError
    if writer.transport.get_write_buffer_size():
        async with asyncio.timeout(limits.TRANSFER_STALLED_SECONDS):
            await writer.drain()


async def _part(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Closing over unsent output or unread input would lose the reply."""
    if writer.is_closing():
        return
    if writer.can_write_eof():
        writer.transport.set_write_buffer_limits(0)
        await _drain(writer)
        writer.write_eof()
        async with asyncio.timeout(_LINGER_SECONDS):
            while await reader.read(_DISCARD_BYTES):
                pass
    else:  # TLS, whose own farewell follows all that is unsent
        writer.close()
        async with asyncio.timeout(limits.TRANSFER_STALLED_SECONDS):
            await writer.wait_closed()
