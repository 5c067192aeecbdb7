"""The controller's calls, and the loops that finish whatever a crash interrupted."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from sherpa.control import calls, losing, roster
from sherpa.control.catalog import Catalog, with_cursor
from sherpa.control.quotas import Quotas
from sherpa.control.regions import Regions
from sherpa.control.registry import Registry
from sherpa.control.shards import Shards
from sherpa.control.stream_calls import StreamCall
from sherpa.control.streams import Streams
from sherpa.control.tables import Tables
from sherpa.control.tenures import Tenures
from sherpa.control.units import Units
from sherpa.model.replies import Decision, YakStatus
from sherpa.model.tables import checked_name
from sherpa.rpc.calls import Call, Connect
from sherpa.runtime.answers import Respond, now, respond_with
from sherpa.standby.calls import LineupCall

_REMEMBERED_DECISIONS = 200
_YAK_SILENCE_SECONDS = 10.0


class Controller:
    def __init__(
        self,
        catalog: Catalog,
        save: Callable[[Catalog], Awaitable[None]],
        connect: Connect,
        wall_ns: Callable[[], int],
        brokers: str = "",
    ) -> None:
        self._region = catalog.region
        self._wall_ns = wall_ns
        self.registry = registry = Registry(catalog, save, connect)
        self._tables = Tables(registry)
        self._shards = Shards(registry)
        self._units = Units(registry)
        self._losses = losing.Losses(registry)
        self._regions = Regions(registry, self._tables)
        self._streams = Streams(registry, brokers)
        self._quotas = Quotas(registry)
        self._tenures = Tenures(registry)
        self._usage: dict[bytes, int] = {}
        self._decisions: deque[Decision] = deque(maxlen=_REMEMBERED_DECISIONS)
        self._yak_settings: dict[str, float] = {}
        self._yak_heard_at = float("-inf")

    async def run(self) -> None:
        """Ends only by failing."""
        async with asyncio.TaskGroup() as tasks:
            parts = self._tables, self._shards, self._units, self._regions
            for part in *parts, self._streams, self._quotas:
                tasks.create_task(part.run())

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        respond_with(self._answer(call), respond)

    async def _answer(self, call: Call[Any]) -> object:
        registry = self.registry
        match call:
            case calls.GetMap(version, roster_only):
                if version < registry.catalog.version:
                    shard_map = registry.catalog.shard_map()
                    return replace(shard_map, tables=[]) if roster_only else shard_map
            case calls.TellTime():
                return self._wall_ns()
            case _ if isinstance(call, LineupCall):
                changed = await registry.change(partial(roster.with_lineup, call=call))
                return roster.lineup_of(changed, call.group)
            case calls.GrowTo(count):
                grow = partial(roster.with_units, region=self._region, count=count)
                return (await registry.change(grow)).shard_map()
            case calls.AddUnit():
                grown = await registry.change(
                    lambda old: roster.with_units(old, self._region, len(old.roster) + 1)
                )
                return list(grown.roster)[-1]
            case calls.SetUnitState():
                return await self._units.set_state(call)
            case calls.GiveUpUnit(name):
                return await self._losses.give_up(name)
            case calls.UnitRebuilt(name):
                await registry.change(partial(losing.once_rebuilt, name=name))
            case calls.CreateTable(name, definition, asked_in):
                home = asked_in or self._region
                return await self._tables.create(checked_name(name), definition, home)
            case calls.DropTable(name):
                return await self._tables.drop(name)
            case calls.Reshape():
                return await self._shards.reshape(call)
            case calls.SetCursor(name, kept):
                catalog = await registry.change(partial(with_cursor, name=name, kept=kept))
                await asyncio.gather(*map(registry.brief, catalog.members))
            case calls.Hold():
                return await self._tenures.hold(call)
            case calls.TellYak():
                return await self._yak(call)
            case calls.ShareUsage(requests):
                for digest in requests.keys() & registry.catalog.atlas.tokens.keys():
                    self._usage[digest] = self._usage.get(digest, 0) + requests[digest]
                return {digest: self._usage.get(digest, 0) for digest in requests}
            case _ if isinstance(call, StreamCall):
                return await self._streams.answer(call)
            case _:
                return await self._regions.answer(call)
        return None

    async def _yak(self, call: calls.TellYak) -> YakStatus:
        if call.paused is not None:
            await self.registry.change(lambda catalog: replace(catalog, yak_paused=call.paused))
        if call.report is not None:
            self._decisions += call.report.decisions
            self._yak_settings, self._yak_heard_at = call.report.settings, now()
        silence = now() - self._yak_heard_at - self._yak_settings.get("round_seconds", 0)
        running = silence < _YAK_SILENCE_SECONDS
        paused = self.registry.catalog.yak_paused
        return YakStatus(running, paused, self._yak_settings, list(self._decisions))
