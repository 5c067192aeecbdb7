"""A replicator: one of a region's gateways, which also ships its share of the units' logs."""

import asyncio
from typing import Any, NoReturn

from sherpa.control.roster import number_of
from sherpa.replication.duties import Duties, Job
from sherpa.replication.gateway import Gateway
from sherpa.replication.shipping import Shipper
from sherpa.router.abroad import Abroad, Envelope, ListProblems
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call
from sherpa.runtime.answers import Respond, respond_with
from sherpa.runtime.disk import Folder
from sherpa.runtime.groups import task_group

_LOOK_SECONDS = 0.1


class Replicator:
    def __init__(self, directory: Directory, number: int, count: int, reports: Folder) -> None:
        """The first of the `count` also has the region's duties."""
        self._directory = directory
        self._number = number
        self._count = count
        self._gateway = Gateway(directory, number)
        self._duties = Duties(directory, reports)
        self._shippers: dict[tuple[int, int], Shipper] = {}

    async def run(self) -> NoReturn:
        """It can be cancelled and run again. In between, this is only a gateway."""
        try:
            await self._keep_jobs_running()
        finally:
            self._shippers = {}  # or their last problems would be reported for ever

    async def _keep_jobs_running(self) -> NoReturn:
        running: dict[object, asyncio.Future[None]] = {}
        async with task_group() as tasks:
            while True:
                await self._directory.refresh_if_possible()
                due = self._shipping() | (self._duties.due() if self._number == 0 else {})
                for key in [key for key in running if key not in due]:
                    running.pop(key).cancel()
                for key in [key for key in due if key not in running]:
                    running[key] = tasks.create_task(due[key]())
                await asyncio.sleep(_LOOK_SECONDS)

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        if isinstance(call, Envelope):
            respond_with(self._gateway.carry(call), respond)
        elif isinstance(call, ListProblems):
            stuck = {
                s.peer.name: why for s in self._shippers.values() for why in s.problems.values()
            }
            respond(self._duties.problems | stuck)
        else:
            respond_with(self._directory.refresh(), respond)

    def _shipping(self) -> dict[object, Job]:
        directory, here = self._directory, self._directory.region
        peers = directory.atlas.peers_of(here) if here.receives_changes else []
        self._shippers = {
            (here.id, peer.id): self._shippers.get((here.id, peer.id))
            or Shipper(Abroad(lambda: self, here, peer), directory, self._is_ours)
            for peer in peers
            if peer.receives_changes
        }
        return {key: shipper.run for key, shipper in self._shippers.items()}

    def _is_ours(self, unit: str) -> bool:
        return number_of(unit) % self._count == self._number
