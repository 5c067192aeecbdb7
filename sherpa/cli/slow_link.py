"""A loopback proxy that adds latency, so that regions on one machine seem far apart."""

import asyncio
from contextlib import closing, suppress

from msgspec.structs import replace

from sherpa.model.limits import KIB
from sherpa.rpc.calls import Address
from sherpa.runtime.answers import now
from sherpa.runtime.groups import task_group

_CHUNK_BYTES = 256 * KIB
_CHUNKS_IN_FLIGHT = 256


async def slowed(address: Address, round_trip_seconds: float) -> Address:
    if not round_trip_seconds:
        return address

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.CancelledError), closing(writer):
            far_reader, far_writer = await asyncio.open_connection(address.host, address.port)
            with closing(far_writer):
                async with task_group() as ways:
                    ways.create_task(_carry(reader, far_writer, round_trip_seconds / 2))
                    ways.create_task(_carry(far_reader, writer, round_trip_seconds / 2))

    server = await asyncio.start_server(relay, address.host, 0)
    return replace(address, port=server.sockets[0].getsockname()[1])


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    """Ends by raising, once the reader has closed, so that the other way ends too."""
    in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(_CHUNKS_IN_FLIGHT)

    async def deliver() -> None:
        while True:
            due, chunk = await in_flight.get()
            await asyncio.sleep(due - now())
            if not chunk:
                raise ConnectionResetError
            writer.write(chunk)
            await writer.drain()

    async with task_group() as tasks:
        tasks.create_task(deliver())
        while chunk := await reader.read(_CHUNK_BYTES):
            await in_flight.put((now() + delay, chunk))
        await in_flight.put((now() + delay, b""))
