"""Draining units, and letting them go."""

import asyncio
from functools import partial
from operator import is_not
from typing import NoReturn

from sherpa.control import operations, roster
from sherpa.control.calls import SetUnitState
from sherpa.control.catalog import Catalog
from sherpa.control.registry import Registry
from sherpa.control.shards import ANSWER_SECONDS
from sherpa.log.format import START
from sherpa.model.errors import Conflict, SherpaError
from sherpa.runtime.answers import now
from sherpa.storage.calls import Report, UnitReport

_RETRY_SECONDS = 1.0
_PATIENCE_SECONDS = 10.0


class Units:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._obstacles: dict[str, str] = {}
        self._last_moves: dict[str, str] = {}  # their tokens
        self._held_since: dict[tuple[str, int], float] = {}  # by unit and subscription

    async def run(self) -> NoReturn:
        registry = self._registry
        while True:
            seen = registry.catalog
            for name, state in seen.roster.items():
                if state != "active":
                    try:
                        await self._advance(name)
                    except SherpaError as obstacle:
                        self._obstacles[name] = str(obstacle)
                        await asyncio.sleep(_RETRY_SECONDS)
            await registry.holds_within(_RETRY_SECONDS, partial(is_not, seen))

    async def set_state(self, call: SetUnitState) -> bool:
        """Whether the unit is as asked yet: drained, or gone."""
        name, state = call.name, call.state

        def is_settled(catalog: Catalog) -> bool:
            if catalog.roster.get(name) != state or state == "active":
                return True
            return state == "draining" and roster.is_drained(catalog, name)

        if call.first:
            await self._registry.change(partial(roster.with_state, name=name, state=state))
            self._obstacles.pop(name, None)
        if await self._registry.holds_within(ANSWER_SECONDS, is_settled):
            if self._registry.catalog.roster.get(name, state) != state:
                raise Conflict(f"Another call has since changed what is wanted of {name}.")
            return True
        if obstacle := self._obstacles.pop(name, None):
            raise Conflict(f"{name} is {state}, and will go on when it can. {obstacle}")
        return False

    async def _advance(self, name: str) -> None:
        registry = self._registry
        if not roster.is_drained(registry.catalog, name):
            if failure := registry.catalog.outcomes.get(self._last_moves.get(name, "")):
                del self._last_moves[name]
                raise failure.to_error()
            active = await registry.reports(registry.catalog.active_units(), Report())
            if not (own := await registry.reports([name], Report(samples=True))):
                raise Conflict("It is down.")
            room = {unit: each.free_bytes for unit, each in active.items() if not each.disk_full}
            sizes = {shard: each.bytes for shard, each in own[name].shards.items()}
            if request := roster.next_drain(registry.catalog, name, room, sizes):
                await registry.change(partial(operations.with_operation, request=request))
                self._last_moves[name] = request.token
        elif registry.catalog.roster.get(name) == "leaving":
            last_event = START
            if name in registry.catalog.members:
                report = await registry.ask(name, Report())
                if self._is_being_read(name, report):
                    return
                last_event = report.last_event
            await registry.change(partial(roster.without_unit, name=name, last_event=last_event))

    def _is_being_read(self, name: str, report: UnitReport) -> bool:
        """Raises if a subscription has left its changes unread for long."""
        catalog, unread_by = self._registry.catalog, set(report.unread_by)
        for each in catalog.subscriptions.values():
            if each.table not in catalog.atlas.tables:
                unread_by.discard(each.cursor)
            elif each.cursor in unread_by:
                since = self._held_since.setdefault((name, each.number), now())
                if now() > since + _PATIENCE_SECONDS:
                    raise Conflict(
                        f"Subscription {each.name!r} of table {each.table_name!r} has yet to read "
                        "its log. Read and commit that, or delete the subscription."
                    )
        return bool(unread_by) or report.trailed
