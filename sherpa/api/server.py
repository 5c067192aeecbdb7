"""Running the HTTP API on uvicorn."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from ssl import SSLContext
from typing import Any, NoReturn

import uvicorn
from uvicorn.lifespan.off import LifespanOff

from sherpa.api.admin import admin_app
from sherpa.api.admin.context import Context, Neighbours
from sherpa.api.connection import Connection, Site
from sherpa.api.data import DataCalls
from sherpa.api.gate import Gate
from sherpa.api.guard import Guard
from sherpa.router.router import Router
from sherpa.runtime.answers import now

type Listen = Callable[[socket.socket], Awaitable[None]]

_SWEEP_SECONDS = 0.25
_DRAIN_SECONDS = 5


@asynccontextmanager
async def serving_http(
    router: Router,
    secret: bytes,
    own_token: str | None,
    neighbours: Neighbours,
    tls: SSLContext | None,
) -> AsyncIterator[Listen]:
    """Serves until the block ends, then lets the requests in hand finish. With an `own_token`, for
    the region's own processes, every caller needs a token."""
    directory = router.directory
    gate = Gate(directory, own_token) if own_token else None
    guard = Guard(gate is not None, tls is not None, directory.map.cluster.encode())
    site = Site(DataCalls(router, gate), guard, router.budget, gate)
    site.now, context = now(), Context(router, gate, secret, neighbours)
    protocol: Any = partial(Connection, site)
    config = uvicorn.Config(
        admin_app(context),
        http=protocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    config.load()
    config.ssl = tls
    server = uvicorn.Server(config)
    server.lifespan = LifespanOff(config)
    await server.startup([])

    async def listen(listener: socket.socket) -> None:
        earlier = server.servers
        await server.startup([listener])
        server.servers += earlier

    chores = [_sweep(site, server), directory.follow(), *([gate.rates.run()] if gate else [])]
    tasks = list(map(asyncio.create_task, chores))
    try:
        yield listen
        context.stopping = True
        await server.shutdown()
    finally:
        for task in tasks:
            task.cancel()


async def _sweep(site: Site, server: uvicorn.Server) -> NoReturn:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        site.now = now()
        for connection in list(server.server_state.connections):
            assert isinstance(connection, Connection)
            connection.sweep()
