"""Saying what a process that has not started yet is waiting for."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

from sherpa.cli.serving.health import SERVING
from sherpa.control.calls import TellTime
from sherpa.deployment.schema import Role
from sherpa.model.errors import SherpaError
from sherpa.roles.config import Common
from sherpa.roles.connecting import Wiring
from sherpa.roles.running import Service
from sherpa.rpc.calls import Link, ask

_LOOK_SECONDS = 2.0
_PRIMARY = "waiting for a copy that has all the data to be primary, or catching up with it"
_OTHERWISE: dict[Role, str] = {
    "controller": "waiting for etcd, or for another region to send the catalog",
    "unit": _PRIMARY,
    "namenode": _PRIMARY,
    "datanode": "waiting for a namenode to ask for its blocks",
}

logger = logging.getLogger(__name__)


@asynccontextmanager
async def explained(
    service: Service, role: Role, config: Common, health: socket.socket
) -> AsyncIterator[None]:
    state = "starting"

    def answer(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(state.encode())
        writer.close()

    async def explain() -> NoReturn:
        nonlocal state
        await asyncio.sleep(_LOOK_SECONDS)
        controllers = list(map(Wiring(config).connect, config.controllers))
        while True:
            if (reason := await _reason(role, controllers)) != state:
                logger.warning("It is %s.", state := reason)
            await asyncio.sleep(_LOOK_SECONDS)

    explaining = asyncio.create_task(explain())
    # uvloop closes a Unix server that nothing refers to.
    async with await asyncio.start_unix_server(answer, sock=health), service:
        explaining.cancel()
        state = SERVING
        yield
        state = "stopping"


async def _reason(role: Role, controllers: list[Link]) -> str:
    if role not in ("controller", "datanode"):
        asked = (ask(each, TellTime()) for each in controllers)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        if all(isinstance(each, SherpaError) for each in answers):
            causes = (str(each).removesuffix(" Retry shortly.").rstrip(".") for each in answers)
            return f"waiting for a controller: {'; '.join(causes)}"
    return _OTHERWISE.get(role, "starting")
