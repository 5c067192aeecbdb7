"""Running a cluster on this machine: a process for each unit on the controller's roster."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import NoReturn

import click

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.programs import REGION, Options, Programs
from sherpa.cli.supervisor import Child, Program
from sherpa.control.calls import GetMap, GrowTo, ShardMap
from sherpa.control.joining import once_up
from sherpa.model.errors import CannotStart, SherpaError
from sherpa.rpc.calls import ask
from sherpa.rpc.peer import Peer

DEFAULT_UNITS = 2
_ROSTER_SECONDS = 0.2


class LocalCluster:
    def __init__(self, folder: DataFolder, programs: Programs, options: Options) -> None:
        self._folder = folder
        self._programs = programs
        self._options = options
        self._controller = Peer(programs.controller_address, folder.secret)
        self._children: dict[str, Child] = {}

    async def run(self) -> NoReturn:
        """Runs until cancelled. Raises `CannotStart` if the cluster does not come up."""
        programs = self._programs
        try:
            await self._start([programs.controller()])
            shard_map = await self._first_map()
            others = [*programs.routers(), *([programs.yak()] if self._options.yak else [])]
            await self._start([*map(programs.unit, shard_map.roster), *others])
            self._announce()
            self._greet(await self._map())
            await self._follow_roster()
        finally:
            await self._stop(role="yak")  # first, or it would report the others' going
            await asyncio.gather(*(child.stop() for child in self._children.values()))

    async def _first_map(self) -> ShardMap:
        shard_map, wanted = await self._map(), self._options.units
        self._folder.check_units(shard_map)
        if wanted and wanted < len(shard_map.roster):
            raise CannotStart(
                f"{self._folder.path} holds {len(shard_map.roster)} units. Leave --units out, and "
                "take some away with `sherpa unit remove`."
            )
        return await ask(self._controller, GrowTo(wanted or len(shard_map.roster) or DEFAULT_UNITS))

    async def _follow_roster(self) -> NoReturn:
        version = -1
        while True:
            with suppress(SherpaError):
                if shard_map := await ask(self._controller, GetMap(version, roster_only=True)):
                    version = shard_map.version
                    await self._match(shard_map)
            await asyncio.sleep(_ROSTER_SECONDS)

    async def _match(self, shard_map: ShardMap) -> None:
        for name in shard_map.roster.keys() - self._children.keys():
            self._adopt(self._programs.unit(name)).start_persistently()
        for name in shard_map.retired.keys() & self._children.keys():
            await self._children[name].stop()
            del self._children[name]
            self._announce()
        self._folder.delete_retired(shard_map)

    async def _start(self, programs: Iterable[Program]) -> None:
        try:
            async with asyncio.TaskGroup() as starting:
                for program in programs:
                    starting.create_task(self._adopt(program).start())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _stop(self, role: str) -> None:
        for child in self._children.values():
            if child.program.role == role:
                await child.stop()

    def _adopt(self, program: Program) -> Child:
        child = self._children[program.name] = Child(program, on_restart=self._announce)
        return child

    async def _map(self) -> ShardMap:
        shard_map = await once_up(self._controller, GetMap(version=-1, roster_only=True))
        assert shard_map is not None
        return shard_map

    def _announce(self) -> None:
        processes = [
            {"role": child.program.role, "id": name, "region": REGION.name, "pid": child.pid}
            for name, child in self._children.items()
            if child.pid
        ]
        regions = {REGION.name: {"url": self._programs.url}}
        self._folder.announce({"regions": regions, "processes": processes})

    def _greet(self, shard_map: ShardMap) -> None:
        click.echo(
            f"Sherpa is serving at {self._programs.url}, with its data in {self._folder.path}"
        )
        for name in shard_map.roster:
            click.echo(f"  unit {name}  {shard_map.members[name].url}")
