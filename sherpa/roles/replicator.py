"""Putting a replicator together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sherpa.replication.replicator import Replicator
from sherpa.roles.config import ReplicatorConfig
from sherpa.roles.connecting import Wiring
from sherpa.router.abroad import GatewayCall
from sherpa.runtime.disk import LocalFolder


@asynccontextmanager
async def replicator_service(config: ReplicatorConfig) -> AsyncIterator[None]:
    wiring, reports = Wiring(config), LocalFolder(Path(config.reports_folder))
    replicator = Replicator(await wiring.directory(), config.number, config.count, reports)
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(replicator.run())
        await wiring.serve(config.address, GatewayCall, replicator)
        yield
        running.cancel()
