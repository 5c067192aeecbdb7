"""How a process that is starting finds its place in the cluster."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from sherpa.control.calls import GetMap, TellTime
from sherpa.model.errors import DiskFull, Unavailable
from sherpa.rpc.calls import Call, Link, ask
from sherpa.runtime.groups import task_group
from sherpa.storage.region_calls import Brief
from sherpa.storage.unit import Unit


async def once_up[R](controller: Link, call: Call[R]) -> R:
    while True:
        with suppress(Unavailable):
            return await ask(controller, call)
        await asyncio.sleep(0.05)


class UnitService:
    """A storage unit, as its `Keeper` runs it."""

    def __init__(self, open_unit: Callable[[], Unit], controller: Link) -> None:
        self._open_unit = open_unit
        self._controller = controller
        self._knows_the_time = asyncio.Event()
        self.is_leading = asyncio.Event()

    def open(self) -> Unit:
        self._knows_the_time.clear()
        return self._open_unit()

    async def keep_house(self, unit: Unit) -> None:
        unit.timekeeper.trust(await once_up(self._controller, TellTime()))
        self._knows_the_time.set()
        async with task_group() as tasks:
            tasks.create_task(unit.keep_house())
            tasks.create_task(unit.timekeeper.run(partial(ask, self._controller, TellTime())))

    async def lead(self, unit: Unit, serve: Callable[[Link], None]) -> None:
        await self._knows_the_time.wait()
        async with task_group() as tasks:
            tasks.create_task(unit.lead())
            await self._take_brief(unit)
            serve(unit)
            self.is_leading.set()

    async def _take_brief(self, unit: Unit) -> None:
        """Before the unit takes any write, so that named cursors miss none."""
        known = await once_up(self._controller, GetMap(version=-1, roster_only=True))
        assert known is not None
        with suppress(DiskFull):  # it must still serve reads. The controller will brief it later
            await ask(unit, Brief(known.atlas.for_units(), known.cursors_version, known.cursors))
