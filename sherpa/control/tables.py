"""Creating and dropping tables. The plan is stored first and every step can be repeated, so a
change that a crash interrupts is finished by the loop in `run`."""

import asyncio
from functools import partial
from typing import NoReturn

from sherpa.control import catalog as rules
from sherpa.control.catalog import Catalog, Listing
from sherpa.control.registry import Registry
from sherpa.model.errors import OutcomeUnknown, SherpaError, Unavailable
from sherpa.model.tables import Definition, Table, table_not_found
from sherpa.runtime.answers import now
from sherpa.storage.calls import CreateShards, DropShards

_CONFIRM_SECONDS = 5.0  # long enough for a unit to restart
_RETRY_SECONDS = 0.2


class Tables:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def run(self) -> NoReturn:
        while True:
            listings = self._registry.catalog.tables.values()
            await asyncio.gather(*(self._confirm(e) for e in listings if e.phase != "ready"))
            await asyncio.sleep(1)

    async def create(self, name: str, definition: Definition) -> Table:
        registry = self._registry
        listing = registry.catalog.tables.get(name)
        if listing and listing.phase == "dropping" and await self._confirm(listing):
            raise Unavailable(f"An earlier table {name!r} is still being dropped. Retry shortly.")
        candidates = [] if name in registry.catalog.tables else registry.catalog.active_units()
        live = await registry.live(candidates)

        def add(catalog: Catalog) -> Catalog:
            if name not in catalog.tables:
                if units := [unit for unit in catalog.active_units() if unit in live]:
                    return rules.with_table(catalog, name, definition, units)
                raise Unavailable("No storage unit is up to hold the table. Retry shortly.")
            if catalog.tables[name].phase == "dropping":
                raise Unavailable(f"Table {name!r} is being dropped. Retry shortly.")
            rules.check_same(catalog.tables[name].table, definition)
            return catalog

        listing = (await registry.change(add)).tables[name]
        await self._see_through(listing)
        return listing.table

    async def drop(self, name: str) -> None:
        def mark(catalog: Catalog) -> Catalog:
            if name not in catalog.tables:
                raise table_not_found(name)
            return rules.with_phase(catalog, catalog.tables[name].table, "dropping")

        await self._see_through((await self._registry.change(mark)).tables[name])

    async def _see_through(self, listing: Listing) -> None:
        deadline = now() + _CONFIRM_SECONDS
        while obstacle := await self._confirm(listing):
            if now() > deadline:
                raise OutcomeUnknown(
                    f"Sherpa has not finished {listing.phase} table {listing.table.name!r}, and "
                    f"will when it can. {obstacle}"
                )
            await asyncio.sleep(_RETRY_SECONDS)

    async def _confirm(self, listing: Listing) -> SherpaError | None:
        """Has each of the table's units log its step. Returns any obstacle."""
        registry, table = self._registry, listing.table
        if listing.phase == "ready" or registry.catalog.tables.get(table.name) != listing:
            return None
        step = CreateShards(table) if listing.phase == "creating" else DropShards(table.id)
        try:
            units = registry.catalog.units_with_rows_of(table)
            await asyncio.gather(*(registry.ask(unit, step) for unit in units))
            await registry.change(partial(rules.once_confirmed, listing=listing))
        except SherpaError as obstacle:
            return obstacle
        return None
