"""What one replicator in each region does besides shipping. The atlas says what is due, and every
step can be repeated, so a restart goes on from there."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from sherpa.control.region_calls import Adopt, CloseGap, Greet
from sherpa.model.atlas import Region
from sherpa.model.errors import SherpaError, TableNotFound
from sherpa.replication import evicting, joining, rejoining
from sherpa.replication.levelling import raise_horizon
from sherpa.replication.repairing import Repair
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.runtime.disk import Folder

type Job = Callable[[], Coroutine[Any, Any, None]]

_GREET_SECONDS = 0.5
_RETRY_SECONDS = 0.2
_HORIZON_SECONDS = 2.0

logger = logging.getLogger(__name__)


class Duties:
    def __init__(self, directory: Directory, reports: Folder) -> None:
        self._directory = directory
        self._reports = reports
        self._gaps: dict[int, int | None] = {}  # that each peer has in what it ships here
        self.problems: dict[str, str] = {}  # by region

    def due(self) -> dict[object, Job]:
        """Each job runs for as long as its key is listed."""
        atlas, here = self._directory.atlas, self._directory.region
        if here.fenced:
            rejoin = partial(rejoining.finish, self._directory, self._reports)
            wanted = self._directory.map.relations.rejoining
            return {("rejoin", here): self._repeated(rejoin, here)} if wanted else {}
        jobs: dict[object, Job] = {}
        for peer in atlas.peers_of(here):
            jobs["greet", peer.id] = self._repeated(
                partial(self._greet, peer), peer, _GREET_SECONDS
            )
            if (gap := self._gaps.get(peer.id)) is not None and here.receives_changes:
                jobs["gap", peer.id, gap] = self._repeated(partial(self._fill_gap, peer, gap), here)
        shunned = self._directory.map.relations.shunned
        if unfenced := tuple(each for each in shunned if not atlas.regions[each].fenced):
            call_off = partial(evicting.call_off, self._directory, unfenced)
            jobs["shunned", unfenced] = self._repeated(call_off, here)
        if step := self._next_step():
            work, pause = step
            jobs[tuple(atlas.regions.values())] = self._repeated(work, here, pause)
        return jobs

    def _next_step(self) -> tuple[Job, float] | None:
        directory = self._directory
        atlas, here = directory.atlas, directory.region
        if here.state != "active":
            step = joining.copy if here.state == "joining" else joining.catch_up
            return partial(step, directory), _RETRY_SECONDS
        unsettled = [r for r in atlas.regions.values() if r.state not in ("active", "evicted")]
        if not unsettled:
            return partial(raise_horizon, directory), _HORIZON_SECONDS
        if here == atlas.keeper and (leaving := [region for region in unsettled if region.fenced]):
            return partial(evicting.finish, directory, leaving[0]), _RETRY_SECONDS
        return None

    def _repeated(self, work: Job, concerning: Region, pause: float = _RETRY_SECONDS) -> Job:
        async def repeat() -> NoReturn:
            try:
                while True:
                    try:
                        await work()
                        self.problems.pop(concerning.name, None)
                    except (SherpaError, OSError) as obstacle:
                        self.problems[concerning.name] = str(obstacle)
                    await self._directory.refresh_if_possible()
                    await asyncio.sleep(pause)
            finally:
                self.problems.pop(concerning.name, None)

        return repeat

    async def _greet(self, peer: Region) -> None:
        directory = self._directory
        hello = Greet(directory.region.id, directory.atlas.version)
        greeting = await ask(directory.abroad(peer), hello)
        if greeting.atlas is not None:
            await ask(directory.controller, Adopt(greeting.atlas, peer.id))
            await directory.refresh()
        self._gaps[peer.id] = greeting.gap  # only now, since it may cover tables that are new

    async def _fill_gap(self, peer: Region, number: int) -> None:
        directory = self._directory
        logger.warning(
            "This region outran the log of %s, and is being repaired from it.", peer.name
        )
        for table, placement in directory.atlas.held_by(directory.region).items():
            if peer.id in placement.regions:
                with suppress(TableNotFound):
                    await Repair(directory, table, peer, overwrite=False).run()
        await ask(directory.abroad(peer), CloseGap(directory.region.id, number))
        self._gaps.pop(peer.id, None)
