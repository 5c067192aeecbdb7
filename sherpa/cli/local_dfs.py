"""Running the DFS on this machine: a namenode, and a datanode for each of its folders."""

import asyncio
import logging
from collections.abc import Callable
from itertools import count

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.local_region import LocalRegion
from sherpa.cli.ports import HOST, Ports, listen, listen_near
from sherpa.cli.programs import Options, Programs, program_for
from sherpa.cli.supervisor import Child, Program
from sherpa.model.errors import CannotStart
from sherpa.roles.config import DatanodeConfig, NamenodeConfig
from sherpa.standby.lineup import NAMENODE

DEFAULT_PORT = 9870
_START_SECONDS = 60.0

logger = logging.getLogger(__name__)


class LocalDfs:
    def __init__(self, folder: DataFolder, options: Options, announce: Callable[[], None]) -> None:
        self._folder, self._options, self._announce = folder, options, announce
        self._numbers = _datanodes_to_run(folder, options.datanodes)
        self._ports = Ports()
        self.children: list[Child] = []
        self.url: str | None = None
        if self._numbers:
            if options.dfs_port is None:
                self._front = listen_near(options.port and DEFAULT_PORT)
            else:
                self._front = listen(options.dfs_port, "--dfs-port")
            self.url = f"http://{HOST}:{self._front.getsockname()[1]}"

    async def start(self, region: LocalRegion) -> None:
        """The tables are served even if the DFS cannot be. It learns tokens from `region`."""
        folder, names = self._folder, self._folder.copies_of(NAMENODE)
        if self.url is None:
            return
        if folder.has_standbys and region.programs.region != folder.founders[0]:
            logger.error("The DFS needs region %s, which knows its primary.", folder.founders[0])
            return
        programs = self._programs(region.programs, self.url)
        self.children = [Child(program, self._announce) for program in programs]
        namenodes, datanodes = self.children[: len(names)], self.children[len(names) :]
        starting = [asyncio.create_task(child.start_or_keep_trying()) for child in datanodes]
        try:
            if await self._start_namenodes(namenodes):
                await asyncio.wait(starting, timeout=_START_SECONDS)
                if folder.has_standbys:
                    await region.until_in_sync(names)
        finally:
            for task in starting:
                task.cancel()
            await asyncio.wait(starting)
        for child in datanodes:
            child.start_persistently()

    async def _start_namenodes(self, children: list[Child]) -> bool:
        """New ones come last: the first to enlist with the controller founds the namespace."""
        first, *others = children
        old = [c for c in others if self._folder.namenode.with_name(c.program.name).exists()]
        if not any(await asyncio.gather(*(each.start_or_keep_trying() for each in [first, *old]))):
            return False
        await asyncio.gather(*(each.start_or_keep_trying() for each in others if each not in old))
        return True

    async def stop(self) -> None:
        await asyncio.gather(*(child.stop() for child in self.children))

    def _programs(self, region: Programs, url: str) -> list[Program]:
        folder, options, front = self._folder, self._options, self._front.fileno()
        namenodes = [
            NamenodeConfig(
                name,
                *region.common(),
                folder=str(folder.namenode.with_name(name)),
                address=self._ports.address(name),
                url=url,
                front_descriptor=front,
                is_alone=not folder.has_standbys,
                patience_seconds=options.dfs_timeout,
                own_token=folder.dfs_token,
            )
            for name in folder.copies_of(NAMENODE)
        ]
        datanodes = (
            DatanodeConfig(
                folder.datanode(number).name,
                *region.common(),
                folder=str(folder.datanode(number)),
                address=self._ports.address(folder.datanode(number).name),
                http_port=self._ports.reserve(),
                rack=f"rack-{(number - 1) % folder.racks + 1}",
                namenodes=[namenode.address for namenode in namenodes],
                namenode_url=url,
                scrub_seconds=options.scrub_every,
            )
            for number in self._numbers
        )
        return [*(program_for(each, front) for each in namenodes), *map(program_for, datanodes)]


def _datanodes_to_run(folder: DataFolder, wanted: int | None) -> list[int]:
    present = folder.datanodes()
    if wanted == 0:
        return []
    if wanted and wanted < len(present):
        raise CannotStart(
            f"{folder.path} holds {len(present)} datanodes. Leave --datanodes out. To take one "
            "away, run `sherpa dfs decommission`, and then delete its folder."
        )
    unused = (number for number in count(1) if number not in present)
    return present + [next(unused) for _ in range((wanted or len(present) or 1) - len(present))]
