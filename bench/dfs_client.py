"""Many small WebHDFS calls at once, at little cost to the cores that the servers need."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import httptools
import uvloop

from bench.errors import BenchError
from bench.processes import PATIENCE_SECONDS


@dataclass(frozen=True, slots=True)
class Call:
    method: str
    target: str  # a path, and a query that has `op`
    body: bytes = b""  # for the datanode that the namenode names
    status: int = 200
    mark: bytes = b""  # the reply must hold this, `marks` times
    marks: int = 1


def webhdfs_url(server: str, target: str) -> str:
    return f"{server}/webhdfs/v1{target}&user.name=bench"


def make_calls(server: str, calls: Iterator[Call], connections: int) -> int:
    """Returns how many there were. Any wrong reply is an error."""
    return uvloop.run(_Callers(server, calls).run(connections))


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self.reusable = True
        self.location = ""
        self._parser = httptools.HttpResponseParser(self)
        self._pieces: list[bytes] = []
        self._reply: asyncio.Future[tuple[int, bytes]] | None = None

    def ask(self, request: bytes) -> asyncio.Future[tuple[int, bytes]]:
        self._pieces = []
        self._reply = asyncio.get_running_loop().create_future()
        self.transport.write(request)
        return self._reply

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def connection_lost(self, error: Exception | None) -> None:
        self.reusable = False
        if self._reply and not self._reply.done():
            self._reply.set_exception(BenchError(f"A server hung up without a reply: {error}"))

    def on_header(self, name: bytes, value: bytes) -> None:
        if name in (b"Location", b"location"):
            self.location = value.decode()

    def on_body(self, piece: bytes) -> None:
        self._pieces.append(piece)

    def on_message_complete(self) -> None:
        if self._parser.get_status_code() == 100:  # HDFS's datanodes send one unasked
            return
        self.reusable = self._parser.should_keep_alive()  # HDFS's datanodes never keep one
        if self._reply and not self._reply.done():
            self._reply.set_result((self._parser.get_status_code(), b"".join(self._pieces)))


class _Callers:
    def __init__(self, server: str, calls: Iterator[Call]) -> None:
        self._server, self._calls, self._done = server, calls, 0

    async def run(self, connections: int) -> int:
        # One timer for all, since one for each call would cost as much as the call.
        pending = {asyncio.create_task(self._call_in_turn()) for _ in range(connections)}
        while pending:
            before = self._done
            ended, pending = await asyncio.wait(
                pending, timeout=PATIENCE_SECONDS, return_when=asyncio.FIRST_EXCEPTION
            )
            if errors := [error for task in ended if (error := task.exception())]:
                raise errors[0]
            if pending and self._done == before:
                raise BenchError(f"{self._server} answered nothing for {PATIENCE_SECONDS} s.")
        return self._done

    async def _call_in_turn(self) -> None:
        kept: dict[str, _Connection] = {}
        try:
            for call in self._calls:
                url = webhdfs_url(self._server, call.target)
                status, body, location = await _exchange(kept, call.method, url, b"")
                if status == 307:
                    status, body, _ = await _exchange(kept, call.method, location, call.body)
                if status != call.status or (call.mark and body.count(call.mark) != call.marks):
                    raise BenchError(f"{call.method} {url} gave {status}: {body[:500]!r}")
                self._done += 1
        finally:
            for connection in kept.values():
                connection.transport.close()


async def _exchange(
    kept: dict[str, _Connection], method: str, url: str, body: bytes
) -> tuple[int, bytes, str]:
    _, _, address, target = url.split("/", 3)
    connection = kept.get(address)
    if not (connection and connection.reusable):
        if connection:
            connection.transport.close()
        host, port = address.split(":")
        loop = asyncio.get_running_loop()
        _, connection = await loop.create_connection(_Connection, host, int(port))
        kept[address] = connection
    head = f"{method} /{target} HTTP/1.1\r\nHost: {address}\r\nContent-Length: {len(body)}\r\n\r\n"
    status, reply = await connection.ask(head.encode() + body)
    return status, reply, connection.location
