"""Running a cluster on this machine: each region that its atlas names, and the links between."""

import asyncio
import re
import shlex
from typing import NoReturn

import click

from sherpa.cli.admin_token import ensure_admin_token
from sherpa.cli.data_folder import DataFolder
from sherpa.cli.local_dfs import LocalDfs
from sherpa.cli.local_region import LocalRegion
from sherpa.cli.ports import listen, listen_near
from sherpa.cli.programs import Options, Programs
from sherpa.cli.slow_link import slowed
from sherpa.model.atlas import Atlas
from sherpa.model.errors import CannotStart
from sherpa.rpc.calls import Address
from sherpa.runtime.groups import task_group

_LOOK_SECONDS = 0.2


class LocalCluster:
    def __init__(self, folder: DataFolder, options: Options) -> None:
        self._folder = folder
        self._options = options
        self._regions: dict[str, LocalRegion] = {}
        self._gateways: dict[str, list[Address]] = {}  # as other regions reach them
        self._dfs = LocalDfs(folder, options, self._announce)

    async def run(self) -> NoReturn:
        """Runs until cancelled. Raises `CannotStart` if the cluster does not come up."""
        try:
            await self._start_all()
            if self._folder.needs_tokens:
                await ensure_admin_token(self._folder, self._regions, self._atlas())
            self._greet()
            while True:
                await asyncio.sleep(_LOOK_SECONDS)
                await asyncio.gather(*(each.follow_roster() for each in self._regions.values()))
                await self._start_new_regions()
        finally:
            await asyncio.gather(*(region.stop("archiver") for region in self._regions.values()))
            if self._folder.has_standbys:  # or each primary would hand over as it stops
                await asyncio.gather(*(each.stop("controller") for each in self._regions.values()))
            await self._dfs.stop()
            for roles in (
                ("yak", "notifier", "replicator"),
                (),
            ):  # those would report the others' going
                await asyncio.gather(*(region.stop(*roles) for region in self._regions.values()))

    async def _start_all(self) -> None:
        folder, without = self._folder, self._options.without
        for name in without:
            if name not in folder.regions and not re.fullmatch(
                rf"({'|'.join(folder.regions)})-\d+[b-z]?", name
            ):
                raise CannotStart(f"There is no region or unit {name!r} to go without.")
        wanted = [name for name in folder.regions if name not in without]
        present = [self._prepare(name) for name in wanted if not folder.has_lost(name)]
        async with task_group() as starting:
            for region in present:
                starting.create_task(region.start(Atlas.founded(folder.founders)))
            if present:
                starting.create_task(self._dfs.start(present[0]))
        for name in wanted:
            if name not in self._regions and not (present and self._atlas().named(name).fenced):
                others = f", or start with --without {name} and evict it" if present else ""
                raise CannotStart(f"{folder.controller(name)} is missing. Put it back{others}.")
        if not present:
            raise CannotStart("--without leaves no region to run.")
        await asyncio.gather(self._connect(), *(region.start_archiving() for region in present))
        self._announce()

    async def _start_new_regions(self) -> None:
        atlas = self._atlas()
        for name, region in atlas.current().items():
            if name not in self._folder.regions and not region.fenced:
                await self._prepare(name).start(atlas)
                await self._regions[name].start_archiving()
                await self._connect()
                self._list(name)

    def _prepare(self, name: str) -> LocalRegion:
        first, known = self._options.port, self._folder.regions
        if name in self._folder.founders:
            front = listen(first and first + known.index(name))
        else:  # a port that is taken must not bring down the regions that are serving
            front = listen_near(first and first + [*known, name].index(name))
        programs = Programs(name, self._folder, front, self._options, self._dfs.url)
        self._regions[name] = LocalRegion(self._folder, programs, self._options, self._announce)
        return self._regions[name]

    async def _connect(self) -> None:
        for name, region in self._regions.items():
            if name not in self._gateways:
                seconds = self._options.round_trip / 1000
                self._gateways[name] = [
                    await slowed(at, seconds) for at in region.programs.gateways
                ]
        async with task_group() as connecting:
            for region in self._regions.values():
                connecting.create_task(region.connect(self._gateways))
        self._announce()

    def _atlas(self) -> Atlas:
        return max((each.map.atlas for each in self._regions.values()), key=lambda a: a.version)

    def _announce(self) -> None:
        groups = {name: list(region.children.values()) for name, region in self._regions.items()}
        processes = [
            {"role": child.program.role, "id": child.program.name, "region": name, "pid": child.pid}
            for name, children in [*groups.items(), (None, self._dfs.children)]
            for child in children
            if child.pid
        ]
        regions = {name: {"url": region.programs.url} for name, region in self._regions.items()}
        self._folder.announce({"regions": regions, "dfs": self._dfs.url, "processes": processes})

    def _greet(self) -> None:
        first = next(iter(self._regions.values())).programs.url
        click.echo(f"Sherpa is serving at {first}, with its data in {self._folder.path}")
        for name in self._regions:
            self._list(name)
        if self._dfs.url:
            click.echo(f"The DFS is serving WebHDFS at {self._dfs.url}")
        if self._folder.needs_tokens and self._folder.admin_token.exists():
            path = shlex.quote(str(self._folder.admin_token))
            click.echo(f"Calls need a token. To be the admin: export SHERPA_TOKEN=$(cat {path})")

    def _list(self, name: str) -> None:
        region = self._regions[name]
        if len(self._folder.regions) > 1:
            click.echo(f"region {name}  {region.programs.url}")
        for unit, member in region.map.members.items():
            click.echo(f"  unit {unit}  {member.url}")
