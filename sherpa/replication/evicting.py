"""Evicting a region. Nobody can tell a dead region from one that is cut off, so only an operator
begins this, and the survivors stop listening before any of them takes its records over."""

import asyncio

from sherpa.control.amendments import survivors_of
from sherpa.control.region_calls import Advance, Fence, Greet, Shun
from sherpa.model.atlas import Atlas, Region
from sherpa.replication.levelling import level, spread
from sherpa.router.abroad import DrawLedger
from sherpa.router.directory import Directory
from sherpa.router.retries import persistently
from sherpa.rpc.calls import Call, R, ask


async def begin(directory: Directory, regions: list[Region]) -> Atlas:
    """Every survivor must answer. They first stop copying atlases from the evicted regions, so
    that the newest they hold is the last of the old keeper's."""
    ids = [region.id for region in regions]
    survivors = survivors_of(directory.atlas, ids)

    async def tell(region: Region, call: Call[R]) -> R:
        return await persistently(lambda: ask(directory.controller_of(region), call))

    hello = Greet(directory.region.id, directory.atlas.version)
    await asyncio.gather(*(tell(region, hello) for region in survivors))
    atlases = await asyncio.gather(*(tell(region, Shun(ids)) for region in survivors))
    return await tell(survivors[0], Fence(ids, max(atlases, key=lambda atlas: atlas.version)))


async def finish(directory: Directory, region: Region) -> None:
    """At the keeper. A cut briefs every unit first, so it comes after the fence."""
    atlas = directory.atlas
    survivors = atlas.active()
    await spread(directory, atlas, survivors)
    await level(directory, survivors)
    await asyncio.gather(*(ask(directory.abroad(s), DrawLedger(region.id)) for s in survivors))
    await spread(
        directory, await ask(directory.controller, Advance(region.id, "evicting")), survivors
    )
