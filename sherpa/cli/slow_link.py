"""A loopback proxy that adds latency, so that regions on one machine seem far apart."""

import asyncio
from collections import deque
from typing import cast

from msgspec.structs import replace

from sherpa.rpc.calls import Address
from sherpa.runtime.answers import spawn


async def slowed(address: Address, round_trip_seconds: float) -> Address:
    if not round_trip_seconds:
        return address
    server = await asyncio.get_running_loop().create_server(
        lambda: _End(round_trip_seconds / 2, dial=address), address.host, 0
    )
    return replace(address, port=server.sockets[0].getsockname()[1])


class _End(asyncio.Protocol):
    """Passes what it reads to the other end, later. It reads only while that end can write."""

    _transport: asyncio.Transport
    other: _End

    def __init__(self, delay: float, dial: Address | None = None) -> None:
        self._loop = asyncio.get_running_loop()
        self._delay = delay
        self._dial = dial
        self._in_flight: deque[bytes] = deque()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._dial is not None:
            self._transport.pause_reading()
            spawn(self._connect(self._dial))

    def data_received(self, data: bytes) -> None:
        self._in_flight.append(data)
        self._loop.call_later(self._delay, self._deliver)

    def connection_lost(self, exc: Exception | None) -> None:
        if hasattr(self, "other"):
            self.data_received(b"")

    def pause_writing(self) -> None:
        self.other._transport.pause_reading()

    def resume_writing(self) -> None:
        self.other._transport.resume_reading()

    def _deliver(self) -> None:
        data, far = self._in_flight.popleft(), self.other._transport
        if not data:
            far.close()
        elif not far.is_closing():
            far.write(data)

    async def _connect(self, address: Address) -> None:
        far = _End(self._delay)
        far.other = self
        try:
            await self._loop.create_connection(lambda: far, address.host, address.port)
        except OSError:
            self._transport.close()
        else:
            self.other = far
            self._transport.resume_reading()
