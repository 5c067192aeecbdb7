"""Finding the tables that have outgrown their quotas. Routers learn of them from the map."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from sherpa.control.registry import Registry
from sherpa.model.errors import SherpaError
from sherpa.storage.calls import MeasureTables

_LOOK_SECONDS = 0.2


class Quotas:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._sizes: dict[str, dict[int, int]] = {}  # by unit, as last heard

    async def run(self) -> NoReturn:
        registry = self._registry
        while True:
            await registry.holds_within(60, lambda each: each.atlas.quotas or each.full_tables)
            quotas, units = registry.catalog.atlas.quotas, list(registry.catalog.members)
            await asyncio.gather(*(self._measure(unit, list(quotas)) for unit in units))
            sizes = [self._sizes.get(unit, {}) for unit in units]
            full = [t for t, most in quotas.items() if sum(s.get(t, 0) for s in sizes) >= most]
            with suppress(SherpaError):
                await registry.change(partial(replace, full_tables=full))
            await asyncio.sleep(_LOOK_SECONDS)

    async def _measure(self, unit: str, tables: list[int]) -> None:
        with suppress(SherpaError):
            self._sizes[unit] = await self._registry.ask(unit, MeasureTables(tables))
