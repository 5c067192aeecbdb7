"""Carrying out table changes. The plan is stored first and every step can be repeated, so a change
that a crash interrupts is finished by the loop in `run`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from msgspec.structs import replace

from sherpa.control import calls
from sherpa.control import catalog as rules
from sherpa.control.catalog import Catalog, Listing
from sherpa.model.errors import OutcomeUnknown, SherpaError, Unavailable
from sherpa.model.tables import Definition, Table, checked_name, table_not_found
from sherpa.rpc.calls import Call, Connect, ask
from sherpa.rpc.links import Links
from sherpa.runtime.answers import Respond, now, respond_with
from sherpa.storage.calls import CreateShards, DropShards, Report

_CONFIRM_SECONDS = 5.0  # long enough for a unit to restart
_RETRY_SECONDS = 0.2


class Controller:
    def __init__(
        self, catalog: Catalog, save: Callable[[Catalog], Awaitable[None]], connect: Connect
    ) -> None:
        self._catalog = catalog
        self._save = save
        self._links = Links(connect)
        self._changing = asyncio.Lock()

    async def run(self) -> NoReturn:
        while True:
            unfinished = [each for each in self._catalog.tables.values() if each.phase != "ready"]
            await asyncio.gather(*map(self._confirm, unfinished))
            await asyncio.sleep(1)

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        respond_with(self._answer(call), respond)

    async def _answer(self, call: Call[Any]) -> object:
        match call:
            case calls.GetMap(version) if version < self._catalog.version:
                return self._catalog.shard_map()
            case calls.Register():
                await self._change(partial(rules.with_member, request=call))
                return self._catalog.shard_map()
            case calls.CreateTable(name, definition):
                return await self._create(checked_name(name), definition)
            case calls.DropTable(name):
                await self._drop(name)
        return None

    async def _create(self, name: str, definition: Definition) -> Table:
        listing = self._catalog.tables.get(name)
        if listing and listing.phase == "dropping" and await self._confirm(listing):
            raise Unavailable(f"An earlier table {name!r} is still being dropped. Retry shortly.")
        units = [] if name in self._catalog.tables else await self._live_units()

        def add(catalog: Catalog) -> Catalog:
            if name not in catalog.tables and units:
                return rules.with_table(catalog, name, definition, units)
            if name not in catalog.tables or catalog.tables[name].phase == "dropping":
                raise Unavailable(f"Table {name!r} is being dropped. Retry shortly.")
            rules.check_same(catalog.tables[name].table, definition)
            return catalog

        listing = (await self._change(add)).tables[name]
        await self._see_through(listing)
        return listing.table

    async def _drop(self, name: str) -> None:
        def mark(catalog: Catalog) -> Catalog:
            if name not in catalog.tables:
                raise table_not_found(name)
            return rules.with_phase(catalog, catalog.tables[name].table, "dropping")

        await self._see_through((await self._change(mark)).tables[name])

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
        if listing.phase == "ready":
            return None
        table = listing.table
        step = CreateShards(table) if listing.phase == "creating" else DropShards(table.id)
        try:
            owners = sorted({shard.unit for shard in table.shards})
            await asyncio.gather(*(self._ask(unit, step) for unit in owners))
            await self._change(partial(rules.once_confirmed, listing=listing))
        except SherpaError as obstacle:
            return obstacle
        return None

    async def _live_units(self) -> list[str]:
        async def if_live(unit: str) -> str | None:
            with suppress(SherpaError):
                await self._ask(unit, Report())
                return unit
            return None

        live = [unit for unit in await asyncio.gather(*map(if_live, self._catalog.members)) if unit]
        if not live:
            raise Unavailable("No storage unit is up to hold the table. Retry shortly.")
        return live

    async def _ask(self, unit: str, call: Call[Any]) -> None:
        await ask(self._links.to(self._catalog.members[unit].address), call)

    async def _change(self, change: Callable[[Catalog], Catalog]) -> Catalog:
        async with self._changing:
            changed = change(self._catalog)
            if changed != self._catalog:
                changed = replace(changed, version=changed.version + 1)
                await self._save(changed)
                self._catalog = changed
            return self._catalog
