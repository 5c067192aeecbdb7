"""Adding, evicting and rejoining regions, and comparing their copies."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from starlette.requests import Request

from sherpa.api.admin import views
from sherpa.api.admin.context import NOTHING, Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.amendments import survivors_of
from sherpa.control.region_calls import AddRegion, Greet
from sherpa.model import replies
from sherpa.model.atlas import Region, RegionState
from sherpa.model.errors import BadRequest, Conflict, SherpaError, Unavailable
from sherpa.model.stamps import time_ns_of
from sherpa.model.tables import Table
from sherpa.replication import evicting, rejoining, verifying
from sherpa.replication.levelling import check_reachable
from sherpa.replication.repairing import Repair
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently
from sherpa.storage.calls import Report


class _EvictBody(Body, kw_only=True):
    regions: list[str]
    confirm: bool = False


class _RepairBody(Body, kw_only=True, rename={"source": "from"}):
    source: str


_EVICT, _REPAIR = Shape(_EvictBody), Shape(_RepairBody)


async def listing(context: Context, _: Request) -> replies.RegionList:
    await persistently(context.directory.refresh)
    return views.regions(context.directory.atlas)


async def add(context: Context, request: Request) -> replies.RegionList:
    small_body(NOTHING, await request.body())
    name, directory = request.path_params["region"], context.directory
    await persistently(directory.refresh)
    await check_reachable(directory, directory.atlas.active(), "Bring it back, or evict it.")
    new = (await context.amend(AddRegion(name))).named(name)
    await _until_settled(context, f"Adding {name}", [new], "active", "evicted")
    return views.regions(context.directory.atlas)


async def evict(context: Context, request: Request) -> replies.Eviction:
    asked, directory = small_body(_EVICT, await request.body()), context.directory
    await persistently(directory.refresh)
    _check_active(directory)
    leaving = [directory.atlas.named(name) for name in dict.fromkeys(asked.regions)]
    if not leaving or directory.region in leaving:
        raise BadRequest("Name the regions to evict, and ask one that is to survive.")
    survivors_of(directory.atlas, [region.id for region in leaving])
    outlook = await _outlook(context, leaving, done=asked.confirm)
    if asked.confirm:
        await context.spread(await evicting.begin(directory, leaving))
        await _until_settled(context, "The eviction", leaving, "evicted")
    return outlook


async def rejoin(context: Context, request: Request) -> replies.Losses:
    small_body(NOTHING, await request.body())
    directory = context.directory
    await persistently(directory.refresh)
    name = directory.region.name
    if directory.region.state not in ("joining", "catching up"):
        await persistently(partial(rejoining.begin, directory))
    await context.until("Rejoining", lambda: directory.region.state == "active")
    await context.spread(directory.atlas)
    if (losses := directory.map.relations.losses) is None:
        raise Conflict(f"Region {name} is new, and was never evicted.")
    return losses


async def verify(context: Context, request: Request) -> replies.Verification:
    small_body(NOTHING, await request.body())
    return await verifying.verify(context.directory, await _served_table(context, request))


async def repair(context: Context, request: Request) -> replies.Repaired:
    asked, directory = small_body(_REPAIR, await request.body()), context.directory
    table = await _served_table(context, request)
    source, placement = directory.atlas.named(asked.source), directory.atlas.tables[table.id]
    if source == directory.region or source.state != "active" or source.id not in placement.regions:
        raise BadRequest(f"from must name another region that serves {table.name!r}.")
    await (work := Repair(directory, table.id, source, overwrite=False)).run()
    return replies.Repaired(table.name, source.name, work.mended)


async def _served_table(context: Context, request: Request) -> Table:
    table = await context.table(request)
    _check_active(context.directory)
    return table


def _check_active(directory: Directory) -> None:
    if (here := directory.region).state != "active":
        raise Unavailable(f"Region {here.name} is {here.state}. Ask another.")


async def _until_settled(
    context: Context, what: str, regions: list[Region], *goals: RegionState
) -> None:
    def is_settled() -> bool:
        known = context.directory.atlas.regions
        return all(known.get(region.id, region).state in goals for region in regions)

    await context.until(what, is_settled)
    await context.spread(context.directory.atlas)


async def _outlook(context: Context, leaving: list[Region], done: bool) -> replies.Eviction:
    async def if_reachable(region: Region) -> str | None:
        with suppress(SherpaError):
            await ask(directory.abroad(region), Greet(directory.region.id, directory.atlas.version))
            return region.name
        return None

    directory = context.directory
    atlas = directory.atlas
    affected = {t: each for region in leaving for t, each in atlas.held_by(region).items()}
    stranded = [p.name for p in affected.values() if set(atlas.holders_of(p)) <= set(leaving)]
    return replies.Eviction(
        regions=[region.name for region in leaving],
        done=done,
        reachable=list(filter(None, await asyncio.gather(*map(if_reachable, leaving)))),
        tables=sorted(each.name for each in affected.values() if each.name not in stranded),
        stranded_tables=sorted(stranded),
        safe_before=await _horizon_time(context),
    )


async def _horizon_time(context: Context) -> str | None:
    reports = await context.reports(Report())
    if horizon := max((report.horizon for report in reports.values()), default=b""):
        return datetime.fromtimestamp(time_ns_of(horizon) // 10**9, UTC).isoformat()
    return None
