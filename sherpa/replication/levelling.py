"""Waiting until regions have each other's writes, and the horizon that follows from it."""

import asyncio
from collections.abc import Sequence

from sherpa.control.region_calls import Adopt, Cut, FindLaggards, Greet, Settle, TakeCut
from sherpa.model.atlas import Atlas, Region
from sherpa.model.errors import NotYet, Unavailable
from sherpa.model.stamps import stamp_at
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently
from sherpa.runtime.groups import task_group

_DELIVERY_SECONDS = 30.0


async def check_reachable(directory: Directory, regions: Sequence[Region], advice: str) -> None:
    hello = Greet(directory.region.id, directory.atlas.version)

    async def greet(region: Region) -> None:
        try:
            await persistently(lambda: ask(directory.controller_of(region), hello))
        except Unavailable as cause:
            raise Unavailable(f"This needs region {region.name}. {advice} {cause}") from None

    await asyncio.gather(*map(greet, regions))


async def spread(directory: Directory, atlas: Atlas, regions: Sequence[Region]) -> None:
    await asyncio.gather(*(offer(directory, atlas, region) for region in regions))


async def offer(directory: Directory, atlas: Atlas, region: Region) -> None:
    await ask(directory.controller_of(region), Adopt(atlas, directory.region.id))


async def level(
    directory: Directory, regions: Sequence[Region], seconds: float = _DELIVERY_SECONDS
) -> list[Cut]:
    """Returns once all that these regions had when it began is acknowledged by all their peers."""

    async def flush(region: Region) -> Cut:
        cut = await persistently(lambda: ask(directory.controller_of(region), TakeCut()))
        await until_delivered(directory, region, cut, seconds)
        return cut

    async with task_group() as tasks:
        flushes = [tasks.create_task(flush(region)) for region in regions]
    return [each.result() for each in flushes]


async def until_delivered(directory: Directory, region: Region, cut: Cut, seconds: float) -> None:
    async def check() -> None:
        if laggards := await ask(directory.controller_of(region), FindLaggards(cut)):
            raise NotYet(f"Writes from {region.name} have yet to reach {', '.join(laggards)}.")

    await persistently(check, seconds)


async def raise_horizon(directory: Directory) -> None:
    """Our own cut comes first: then whatever had arrived before it is within its origin's cut."""
    atlas, here = directory.atlas, directory.region
    ours = await ask(directory.controller, TakeCut())
    cuts = [ours, *await level(directory, atlas.peers_of(here))]
    await until_delivered(directory, here, ours, _DELIVERY_SECONDS)
    if any(cut.atlas_version != atlas.version for cut in cuts):
        raise NotYet("The regions have different atlases.")
    unready = {table for cut in cuts for table in cut.unready_tables}
    horizon = stamp_at(min(cut.earliest_ns for cut in cuts))
    horizons = {table: horizon for table in atlas.shared_by(here) if table not in unready}
    await ask(directory.controller, Settle(here.id, horizons, ours.ends))
