"""Putting a router together, alone or inside a unit."""

import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from sherpa.api.admin.context import Neighbours
from sherpa.api.server import Listen, serving_http
from sherpa.roles.config import RouterConfig, UnitConfig
from sherpa.roles.connecting import Wiring
from sherpa.router.directory import Directory
from sherpa.router.router import Router


@asynccontextmanager
async def router_service(config: RouterConfig) -> AsyncIterator[None]:
    wiring = Wiring(config)
    async with routing(await wiring.directory(), wiring, config) as listen:
        await listen(socket.socket(fileno=config.front_descriptor))
        yield


def routing(
    directory: Directory, wiring: Wiring, config: UnitConfig | RouterConfig
) -> AbstractAsyncContextManager[Listen]:
    archiver = wiring.any_of(config.archivers) if config.archivers else None
    others = {"controller": config.controllers, "archiver": config.archivers}
    neighbours = Neighbours(config.dfs_url, archiver, others)
    router, tls = Router(directory), wiring.server_tls
    return serving_http(router, config.secret, config.own_token, neighbours, tls)
