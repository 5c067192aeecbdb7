"""Marking a moment in all of a region's logs, and learning when its peers have reached it."""

import asyncio

from sherpa.control.adoption import cursor_to, settled_cursor
from sherpa.control.region_calls import Cut, Settle
from sherpa.control.registry import Registry
from sherpa.control.stream_calls import Moment
from sherpa.model.atlas import Region
from sherpa.model.errors import NotYet
from sherpa.model.stamps import stamp_at
from sherpa.storage.calls import FindCursor, SaveCursor
from sherpa.storage.region_calls import Pledge, Promise, RaiseHorizons


async def take_cut(registry: Registry, at_least_ns: int) -> Cut:
    async def pledge(unit: str) -> Pledge:
        await registry.brief(unit)
        return await registry.ask(unit, Promise(at_least_ns))

    catalog = registry.catalog
    units = list(catalog.members)
    pledges = await asyncio.gather(*map(pledge, units))
    # A shard could have moved to a newcomer, whose clock has promised nothing.
    if not units or list(registry.catalog.members) != units:
        raise NotYet(f"The units of region {catalog.region} are changing.")
    ready = {each.table.id for each in catalog.tables.values() if each.phase == "ready"}
    return Cut(
        atlas_version=catalog.atlas.version,
        earliest_ns=min(each.clock_ns for each in pledges),
        latest_ns=max(each.clock_ns for each in pledges),
        starts={unit: each.start for unit, each in zip(units, pledges, strict=True)},
        last_events={unit: each.last_event for unit, each in zip(units, pledges, strict=True)},
        ends={unit: each.end for unit, each in zip(units, pledges, strict=True)},
        unready_tables=sorted(catalog.atlas.held_by(catalog.here).keys() - ready),
    )


async def take_moment(registry: Registry) -> Moment:
    """Positions alone would not do: a shard that moved between them could lose a change."""
    losses, cut = len(registry.catalog.lost), await take_cut(registry, 0)
    await take_cut(registry, cut.latest_ns + 1)
    return Moment(stamp_at(cut.latest_ns + 1), cut.starts, losses)


async def find_laggards(registry: Registry, cut: Cut) -> list[str]:
    here = registry.catalog.here

    async def has_passed(peer: Region, unit: str) -> bool:
        if unit in registry.catalog.retired:  # which it could not be with a change unread
            return True
        position = await registry.ask(unit, FindCursor(cursor_to(peer.id, here.id)))
        return position >= cut.last_events[unit]

    async def lags(peer: Region) -> bool:
        passed = await asyncio.gather(*(has_passed(peer, unit) for unit in cut.last_events))
        catalog = registry.catalog
        return not all(passed) or peer.id in catalog.relations.gaps or bool(catalog.rebuilding)

    peers = [peer for peer in registry.catalog.atlas.peers_of(here) if peer.receives_changes]
    behind = await asyncio.gather(*map(lags, peers))
    return [peer.name for peer, is_behind in zip(peers, behind, strict=True) if is_behind]


async def settle(registry: Registry, call: Settle) -> None:
    async def tell(unit: str) -> None:
        await registry.brief(unit)
        await registry.ask(unit, RaiseHorizons(call.region, call.horizons))
        if unit in call.ends:
            await registry.ask(unit, SaveCursor(settled_cursor(call.region), call.ends[unit]))

    await asyncio.gather(*map(tell, registry.catalog.members))
