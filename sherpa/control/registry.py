"""The catalog as it stands, the one way to change it, and the way to its units."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from sherpa.control.catalog import Catalog
from sherpa.model.errors import Unavailable
from sherpa.rpc.calls import Call, Connect, ask
from sherpa.rpc.links import Links
from sherpa.standby.calls import Ping
from sherpa.storage.calls import Report, UnitReport
from sherpa.storage.region_calls import Brief


class Registry:
    def __init__(
        self, catalog: Catalog, save: Callable[[Catalog], Awaitable[None]], connect: Connect
    ) -> None:
        self.catalog = catalog
        self._save = save
        self._links = Links(connect)
        self._changing = asyncio.Lock()
        self._changed = asyncio.Event()
        self._briefed: dict[str, tuple[int, int]] = {}

    async def change(self, change: Callable[[Catalog], Catalog]) -> Catalog:
        async with self._changing:
            changed = change(self.catalog)
            if changed != self.catalog:
                changed = replace(changed, version=changed.version + 1)
                await self._save(changed)
                self.catalog = changed
                self._changed.set()
                self._changed = asyncio.Event()
            return self.catalog

    async def holds_within(self, seconds: float, condition: Callable[[Catalog], object]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition(self.catalog):
                    await self._changed.wait()
        return bool(condition(self.catalog))

    async def ask[R](self, unit: str, call: Call[R]) -> R:
        if unit not in self.catalog.members:
            raise Unavailable(f"{unit} has not started.")
        return await ask(self._links.to(self.catalog.members[unit].address), call)

    async def brief(self, unit: str) -> None:
        """Afterwards the unit has logged the atlas and the named cursors."""
        catalog = self.catalog
        versions = catalog.atlas.version, catalog.cursors_version
        if self._briefed.get(unit) != versions:
            await self.ask(unit, Brief(catalog.atlas.for_units(), versions[1], catalog.cursors))
            self._briefed[unit] = versions

    async def has_a_whole_copy_up(self, unit: str) -> bool:
        lineup = self.catalog.members.get(unit)
        links = [self._links.to(lineup.copies[n].address) for n in lineup.in_sync] if lineup else []
        answers = await asyncio.gather(*(ask(to, Ping()) for to in links), return_exceptions=True)
        return any(isinstance(answer, str) for answer in answers)

    async def live(self, units: Iterable[str]) -> list[str]:
        return list(await self.reports(units, Report()))

    async def reports(self, units: Iterable[str], call: Report) -> dict[str, UnitReport]:
        """From those that are up."""
        names = list(units)
        answers = await asyncio.gather(*(self.ask(n, call) for n in names), return_exceptions=True)
        return {
            n: each for n, each in zip(names, answers, strict=True) if isinstance(each, UnitReport)
        }
