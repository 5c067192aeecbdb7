"""Finding the tables that have outgrown their quotas. Routers learn of them from the map."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from sherpa.control.registry import Registry
from sherpa.model.errors import SherpaError
from sherpa.storage.calls import MeasureTables

LOOK_SECONDS = 0.2


class Quotas:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._sizes: dict[str, dict[int, int]] = {}  # by unit, as last heard

    async def run(self) -> NoReturn:
        registry = self._registry
        while True:
            await registry.holds_within(60, lambda each: each.atlas.quotas or each.full_tables)
            catalog = registry.catalog
            by_name, tables = catalog.atlas.quotas, catalog.atlas.tables.items()
            quotas = {table: by_name[each.name] for table, each in tables if each.name in by_name}
            await asyncio.gather(*(self._measure(unit, list(quotas)) for unit in catalog.members))
            sizes = [self._sizes.get(unit) for unit in catalog.members]
            full = full_tables(quotas, sizes, catalog.full_tables)
            with suppress(SherpaError):
                await registry.change(partial(replace, full_tables=full))
            await asyncio.sleep(LOOK_SECONDS)

    async def _measure(self, unit: str, tables: list[int]) -> None:
        with suppress(SherpaError):
            self._sizes[unit] = await self._registry.ask(unit, MeasureTables(tables))


def full_tables(
    quotas: dict[int, int], sizes: list[dict[int, int] | None], were_full: list[int]
) -> list[int]:
    """A full table stays so while a unit has not been heard from."""
    heard = [each for each in sizes if each is not None]
    return [
        table
        for table, most in quotas.items()
        if sum(each.get(table, 0) for each in heard) >= most
        or (table in were_full and len(heard) < len(sizes))
    ]
