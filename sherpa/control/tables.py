"""Creating and dropping tables. The plan is stored first and every step can be repeated, so a
change that a crash interrupts is finished by the loop in `run`."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import NoReturn

from msgspec.structs import replace

from sherpa.control import amendments
from sherpa.control import catalog as rules
from sherpa.control.adoption import as_keeper
from sherpa.control.catalog import Catalog, Listing
from sherpa.control.registry import Registry
from sherpa.model import limits
from sherpa.model.atlas import Atlas
from sherpa.model.errors import OutcomeUnknown, SherpaError, TooLarge, Unavailable
from sherpa.model.tables import Definition, table_not_found
from sherpa.runtime.answers import now
from sherpa.storage.calls import CreateShards, DropShards

_CONFIRM_SECONDS = 5.0  # long enough for a unit to restart
_RETRY_SECONDS = 0.2


class Tables:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def run(self) -> NoReturn:
        while True:
            with suppress(SherpaError):
                await self.follow_atlas()
            await asyncio.sleep(1)

    async def follow_atlas(self) -> None:
        registry = self._registry
        for _ in "drop", "create":  # a new table may need the name of an old one
            live = await registry.live(_candidates(registry.catalog))
            catalog = await registry.change(partial(rules.with_tables_of_atlas, live=live))
            listings = catalog.tables.values()
            await asyncio.gather(*(self._confirm(e) for e in listings if e.phase != "ready"))

    async def create(self, name: str, definition: Definition, asked_in: str) -> Atlas:
        registry = self._registry
        listing = registry.catalog.tables.get(name)
        if listing and listing.phase == "dropping" and await self._confirm(listing):
            raise Unavailable(f"An earlier table {name!r} is still being dropped. Retry shortly.")
        candidates = [] if name in registry.catalog.tables else registry.catalog.active_units()
        live = await registry.live(candidates)
        catalog = await registry.change(
            lambda old: _with_new(old, name, definition, asked_in, live)
        )
        if name in catalog.tables:
            await self._see_through(catalog.tables[name])
        return catalog.atlas

    async def drop(self, name: str) -> Atlas:
        def mark(catalog: Catalog) -> Catalog:
            if name not in catalog.tables and not catalog.atlas.table_named(name):
                raise table_not_found(name)
            atlas = amendments.without_table(as_keeper(catalog), name)
            return rules.with_tables_of_atlas(replace(catalog, atlas=atlas), live=[])

        catalog = await self._registry.change(mark)
        if name in catalog.tables:
            await self._see_through(catalog.tables[name])
        return catalog.atlas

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
            if listing.phase == "creating":  # its units must know who shares it
                await asyncio.gather(*map(registry.brief, units))
            await asyncio.gather(*(registry.ask(unit, step) for unit in units))
            await registry.change(partial(rules.once_confirmed, listing=listing))
        except SherpaError as obstacle:
            return obstacle
        return None


def _candidates(catalog: Catalog) -> list[str]:
    """The units to place new tables on. A new region first waits for all of its own."""
    is_starting = not catalog.last_shard_id and catalog.roster.keys() != catalog.members.keys()
    return catalog.active_units() if rules.unplaced(catalog) and not is_starting else []


def _with_new(
    catalog: Catalog, name: str, definition: Definition, asked_in: str, live: list[str]
) -> Catalog:
    if name in catalog.tables and catalog.tables[name].phase == "dropping":
        raise Unavailable(f"Table {name!r} is being dropped. Retry shortly.")
    if placement := catalog.atlas.table_named(name):
        rules.check_same(catalog, placement, definition)
    else:
        atlas = amendments.with_table(as_keeper(catalog), name, definition, asked_in)
        catalog = replace(catalog, atlas=atlas)
    grown = rules.with_tables_of_atlas(catalog, live)
    if any(each.name == name for each in rules.unplaced(grown).values()):
        raise Unavailable("No storage unit is up to hold the table. Retry shortly.")
    if not placement and grown.shards_held().total() > limits.REGION_SHARDS:
        raise TooLarge(f"A region holds at most {limits.REGION_SHARDS:,} shards.")
    return grown
