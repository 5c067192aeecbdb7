"""The controller's part in regions: it stores the atlas, and sees that its units have it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import is_not
from typing import Any, NoReturn

from msgspec.structs import replace

from sherpa.control import adoption, amendments, cuts
from sherpa.control import region_calls as calls
from sherpa.control.calls import Relations
from sherpa.control.catalog import Catalog
from sherpa.control.registry import Registry
from sherpa.control.tables import Tables
from sherpa.model.atlas import Atlas
from sherpa.model.errors import Conflict, SherpaError
from sherpa.rpc.calls import Call

_RETRY_SECONDS = 1.0


class Regions:
    def __init__(self, registry: Registry, tables: Tables) -> None:
        self._registry = registry
        self._tables = tables

    async def run(self) -> NoReturn:
        registry = self._registry
        while True:
            seen = registry.catalog
            await asyncio.gather(*map(self._try_to_brief, seen.members))
            await registry.holds_within(_RETRY_SECONDS, partial(is_not, seen))

    async def answer(self, call: Call[Any]) -> object:
        registry = self._registry
        match call:
            case calls.AddRegion(name):
                return await self._amend(lambda atlas: amendments.with_region(atlas, name))
            case calls.Readmit():
                return await self._amend(partial(amendments.readmitted, call=call))
            case calls.Advance(region, was):
                return await self._amend(lambda atlas: amendments.advanced(atlas, region, was))
            case calls.AddToken(token):
                return await self._amend(partial(amendments.with_token, token=token))
            case calls.RevokeToken(name):
                return await self._amend(partial(amendments.without_token, name=name))
            case calls.SetQuota(name, size):
                return await self._amend(partial(amendments.with_quota, name=name, size=size))
            case calls.Fence():
                return (await registry.change(partial(_fenced, call=call))).atlas
            case calls.Greet(sender, version):
                atlas, gaps = registry.catalog.atlas, registry.catalog.relations.gaps
                return calls.Greeting(atlas if atlas.version > version else None, gaps.get(sender))
            case calls.Adopt(atlas, sender):
                known = registry.catalog.atlas
                await registry.change(partial(adoption.offered, atlas=atlas, sender=sender))
                if registry.catalog.atlas is not known or _has_tables_to_make(registry.catalog):
                    await self._tables.follow_atlas()
            case calls.TakeCut(at_least_ns):
                return await cuts.take_cut(registry, at_least_ns)
            case calls.FindLaggards(cut):
                return await cuts.find_laggards(registry, cut)
            case calls.Settle():
                await cuts.settle(registry, call)
            case calls.KeepLedger(region, ledger):
                await registry.change(lambda c: replace(c, ledgers={region: ledger} | c.ledgers))
            case calls.GetLedger(region):
                return registry.catalog.ledgers.get(region)
            case _:
                catalog = await registry.change(lambda c: replace(c, relations=_related(c, call)))
                return catalog.atlas if isinstance(call, calls.Shun) else None
        return None

    async def _amend(self, change: Callable[[Atlas], Atlas]) -> Atlas:
        def amend(catalog: Catalog) -> Catalog:
            return adoption.with_atlas(catalog, change(adoption.as_keeper(catalog)))

        return (await self._registry.change(amend)).atlas

    async def _try_to_brief(self, unit: str) -> None:
        with suppress(SherpaError):
            await self._registry.brief(unit)


def _has_tables_to_make(catalog: Catalog) -> bool:
    ready = {each.table.id for each in catalog.tables.values() if each.phase == "ready"}
    return ready != catalog.atlas.held_by(catalog.here).keys()


def _fenced(catalog: Catalog, call: calls.Fence) -> Catalog:
    newest = max(catalog.atlas, call.newest, key=lambda atlas: atlas.version)
    if amendments.survivors_of(newest, call.regions)[0] != catalog.here:
        raise Conflict("The regions changed meanwhile. Look at them, and try again.")
    return adoption.with_atlas(catalog, amendments.fenced(newest, call.regions))


def _related(catalog: Catalog, call: Call[Any]) -> Relations:
    relations = catalog.relations
    match call:
        case calls.Introduce(gateways):
            return replace(relations, gateways=relations.gateways | gateways)
        case calls.PausePeer(name, paused):
            if catalog.atlas.named(name) == catalog.here:
                raise Conflict(f"{name} is this region. Name one of its peers.")
            names = {*relations.paused, name} if paused else set(relations.paused) - {name}
            return replace(relations, paused=tuple(sorted(names)))
        case calls.Unshun(regions):
            return replace(relations, shunned=tuple(sorted({*relations.shunned} - {*regions})))
        case calls.Shun(regions, sender):
            adoption.check_heard(catalog, sender)
            return replace(relations, shunned=tuple(sorted({*relations.shunned, *regions})))
        case calls.OpenGap(peer):
            return replace(relations, gaps={**relations.gaps, peer: catalog.version})
        case calls.CloseGap(peer, number):
            gaps = dict(gap for gap in relations.gaps.items() if gap != (peer, number))
            return replace(relations, gaps=gaps)
        case calls.WantRejoin() if catalog.here.fenced:
            return replace(relations, rejoining=True)
        case calls.KeepLosses(losses):
            return replace(relations, losses=losses)
    return relations
