"""Running one region on this machine: a process for each unit on its controller's roster."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.programs import Options, Programs
from sherpa.cli.supervisor import Child, Program
from sherpa.control.archive_calls import CURSOR
from sherpa.control.calls import GetMap, GrowTo, SetCursor, ShardMap
from sherpa.control.joining import once_up
from sherpa.control.region_calls import Introduce
from sherpa.model.atlas import Atlas
from sherpa.model.errors import CannotStart, DiskFull, SherpaError
from sherpa.rpc.calls import Address, Call, ask
from sherpa.rpc.peer import Peer
from sherpa.runtime.answers import now
from sherpa.runtime.groups import task_group

DEFAULT_UNITS = 2
_SYNC_SECONDS = 5.0


class LocalRegion:
    map: ShardMap  # without its tables

    def __init__(
        self, folder: DataFolder, programs: Programs, options: Options, announce: Callable[[], None]
    ) -> None:
        self.programs = programs
        self.children: dict[str, Child] = {}
        self._folder = folder
        self._options = options
        self._announce = announce
        self._controller = Peer(programs.controller_address, folder.secret)

    async def start(self, first_atlas: Atlas) -> None:
        """Raises `CannotStart` if the region does not come up."""
        programs = self.programs
        await self._start([programs.controller(first_atlas)])
        await self._fetch_map()
        self._folder.check_units(self.map, self._options.without)
        self._folder.note_started(programs.region)
        shard_map = await ask(self._controller, GrowTo(self._units_wanted()))
        units = [copy for unit in shard_map.roster for copy in programs.copies_of(unit)]
        others = [*programs.routers(at_least=0 if units else 1), *programs.notifiers()]
        others += [programs.yak()] if self._options.yak else []
        await self._start([*units, *others])
        await self.until_in_sync([copy.name for copy in units])

    async def until_in_sync(self, names: list[str]) -> None:
        """Waits for a while. A copy that is being seeded may take much longer."""
        deadline = now() + _SYNC_SECONDS
        while True:
            await self._fetch_map()
            in_sync = {name for each in self.map.lineups.values() for name in each.in_sync}
            if in_sync.issuperset(names) or now() > deadline:
                return
            await asyncio.sleep(_SYNC_SECONDS / 100)

    async def start_archiving(self) -> None:
        """With no archiver, its cursor must not hold the logs."""
        if program := self.programs.archiver():
            await self._adopt(program).start_or_keep_trying()
        elif CURSOR in self.map.cursors:
            with suppress(SherpaError):
                await self.ask(SetCursor(CURSOR, kept=False))

    async def connect(self, gateways: dict[str, list[Address]]) -> None:
        """Tells the region where the others are. One that is alone runs no replicator."""
        if len(self._folder.regions) > 1:
            ours = {self.programs.region: self.programs.gateways}
            absent: dict[str, list[Address]] = {name: [] for name in self._folder.regions}
            with suppress(DiskFull):  # it must still serve reads
                await once_up(self._controller, Introduce(absent | gateways | ours))
            await self._start(p for p in self.programs.replicators() if p.name not in self.children)

    async def follow_roster(self) -> None:
        with suppress(SherpaError):
            newer = await ask(self._controller, GetMap(self.map.version, roster_only=True))
            self.map = newer or self.map
        for name in self.map.roster.keys() - self.children.keys():
            for program in self.programs.copies_of(name):
                self._adopt(program).start_persistently()
        for name in self.map.retired.keys() & self.children.keys():
            for copy in self.children.keys() & self._folder.copies_of(name):
                await self.children[copy].stop(at_once=name in self.map.lost)
                del self.children[copy]
            self._announce()
        if self.map.retired:
            self._folder.delete_retired(self.map)

    async def ask[R](self, call: Call[R]) -> R:
        return await ask(self._controller, call)

    async def stop(self, *roles: str) -> None:
        chosen = (c for c in self.children.values() if not roles or c.program.role in roles)
        await asyncio.gather(*(child.stop() for child in chosen))

    def _units_wanted(self) -> int:
        present, wanted = len(self.map.roster), self._options.units
        if wanted and wanted < present:
            raise CannotStart(
                f"{self._folder.path} holds {present} units. Leave --units out, and "
                "take some away with `sherpa unit remove`."
            )
        return wanted or present or DEFAULT_UNITS

    async def _start(self, programs: Iterable[Program]) -> None:
        async with task_group() as starting:
            for program in list(programs):
                starting.create_task(self._adopt(program).start())

    def _adopt(self, program: Program) -> Child:
        child = self.children[program.name] = Child(program, on_restart=self._announce)
        return child

    async def _fetch_map(self) -> None:
        shard_map = await once_up(self._controller, GetMap(version=-1, roster_only=True))
        assert shard_map is not None
        self.map = shard_map
