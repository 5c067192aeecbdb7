"""Evicting a region. Nobody can tell a dead region from one that is cut off, so only an operator
begins this, and the survivors stop listening before any of them takes its records over."""

import asyncio

from sherpa.control.amendments import survivors_of
from sherpa.control.region_calls import Advance, Fence, Greet, Shun, TakeCut, Unshun
from sherpa.model import limits
from sherpa.model.atlas import Atlas, Region
from sherpa.replication.levelling import check_reachable, level, spread
from sherpa.router.abroad import DrawLedger, ShareRepairs
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, ask
from sherpa.rpc.retries import persistently

_CALL_OFF_SECONDS = 30.0  # far longer than `begin` goes on for


async def begin(directory: Directory, regions: list[Region]) -> Atlas:
    """Every survivor must answer. If the keeper is to go they first stop copying its atlas, so that
    the newest they hold is its last."""
    atlas, here, ids = directory.atlas, directory.region, [region.id for region in regions]
    survivors = survivors_of(atlas, ids)

    async def tell[R](region: Region, call: Call[R]) -> R:
        return await persistently(lambda: ask(directory.controller_of(region), call))

    await check_reachable(directory, survivors, "If it is lost too, evict them together.")
    if atlas.keeper.id in ids:
        atlases = await asyncio.gather(*(tell(region, Shun(ids, here.id)) for region in survivors))
        atlas = max(atlases, key=lambda each: each.version)
    return await tell(survivors[0], Fence(ids, atlas))


async def call_off(directory: Directory, shunned: tuple[int, ...]) -> None:
    """For an eviction that failed before it was in the atlas."""
    await asyncio.sleep(_CALL_OFF_SECONDS)
    atlas, here = directory.atlas, directory.region
    for peer in atlas.peers_of(here):
        if (
            peer.id not in shunned
            and (await ask(directory.abroad(peer), Greet(here.id, atlas.version))).atlas
        ):
            return  # the newer atlas may hold it
    await ask(directory.controller, Unshun(list(shunned)))


async def finish(directory: Directory, region: Region) -> None:
    """At the keeper. A cut briefs every unit first, so it comes after the fence."""
    atlas = directory.atlas
    survivors = atlas.active()
    await spread(directory, atlas, survivors)
    await asyncio.gather(*(ask(directory.controller_of(s), TakeCut()) for s in survivors))
    await asyncio.gather(*(ask(directory.abroad(s), ShareRepairs()) for s in survivors))
    await level(directory, survivors, limits.OPERATION_SECONDS)
    await asyncio.gather(*(ask(directory.abroad(s), DrawLedger(region.id)) for s in survivors))
    await spread(
        directory, await ask(directory.controller, Advance(region.id, "evicting")), survivors
    )
