"""Putting a replicator together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sherpa.control.calls import Hold
from sherpa.replication.replicator import Replicator
from sherpa.roles.config import ReplicatorConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.tenure import Tenure
from sherpa.router.abroad import GatewayCall
from sherpa.runtime.disk import LocalFolder
from sherpa.runtime.groups import task_group


@asynccontextmanager
async def replicator_service(config: ReplicatorConfig) -> AsyncIterator[None]:
    wiring, reports = Wiring(config), LocalFolder(Path(config.reports_folder))
    directory = await wiring.directory()
    replicator = Replicator(directory, config.number, config.count, reports)
    async with task_group() as tasks:
        if config.tenure_seconds is None:
            running = [tasks.create_task(replicator.run())]
        else:
            job = f"shipping of share {config.number + 1}"
            hold = Hold(job, config.name, config.tenure_seconds)
            tenure = Tenure(wiring.controller, hold, may_overlap=True)
            # A spare is still a gateway, and needs the map for that.
            chores = tenure.run(lambda _: replicator.run()), directory.follow()
            running = list(map(tasks.create_task, chores))
        await wiring.serve(config.address, GatewayCall, replicator)
        yield
        for task in running:
            task.cancel()
