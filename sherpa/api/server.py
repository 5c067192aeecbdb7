"""Running the HTTP API on uvicorn."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, NoReturn

import uvicorn
from uvicorn.lifespan.off import LifespanOff

from sherpa.api.admin import admin_app
from sherpa.api.admin.context import Context
from sherpa.api.connection import Connection, Site
from sherpa.api.data import DataCalls
from sherpa.router.router import Router
from sherpa.runtime.answers import now

_SWEEP_SECONDS = 0.25
_DRAIN_SECONDS = 5


@asynccontextmanager
async def serving_http(router: Router, listeners: list[socket.socket]) -> AsyncIterator[None]:
    """Serves until the block ends, then lets the requests in hand finish."""
    site = Site(DataCalls(router), router.directory.map.cluster, router.budget)
    site.now, context = now(), Context(router.directory)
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
    server = uvicorn.Server(config)
    server.lifespan = LifespanOff(config)
    await server.startup(listeners)
    sweeper = asyncio.create_task(_sweep(site, server))
    follower = asyncio.create_task(router.directory.follow())
    try:
        yield
        context.stopping = True
        await server.shutdown(listeners)
    finally:
        sweeper.cancel()
        follower.cancel()


async def _sweep(site: Site, server: uvicorn.Server) -> NoReturn:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        site.now = now()
        for connection in list(server.server_state.connections):
            assert isinstance(connection, Connection)
            connection.sweep()
