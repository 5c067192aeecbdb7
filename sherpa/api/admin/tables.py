"""The calls on tables."""

import asyncio
from typing import Annotated

import msgspec
from starlette.requests import Request

from sherpa.api.admin import views
from sherpa.api.admin.context import Context, may_see, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control import quotas
from sherpa.control.calls import CreateTable, DropTable
from sherpa.control.region_calls import SetQuota
from sherpa.model import heat, limits, replies
from sherpa.model.errors import not_built
from sherpa.model.tables import Consistency, Definition, Kind, first_intervals, table_not_found
from sherpa.model.tokens import RIGHTS
from sherpa.router.directory import FOLLOW_SECONDS
from sherpa.rpc.retries import persistently
from sherpa.storage.calls import Report


class _TableBody(Body):
    kind: Kind = "hash"
    consistency: Consistency = "timeline"
    regions: tuple[str, ...] | None = None
    home: str | None = None
    shards: int | None = None
    split_at: tuple[str, ...] | None = None
    default_ttl: float | None = None


class _QuotaBody(Body, kw_only=True):
    quota_bytes: Annotated[int, msgspec.Meta(ge=0, le=limits.QUOTA_BYTES)] | None


_TABLE, _QUOTA = Shape(_TableBody), Shape(_QuotaBody)


def definition_in(body: bytes) -> Definition:
    asked = small_body(_TABLE, body)
    if asked.default_ttl is not None:
        raise not_built("default_ttl", "record expiry")
    definition = Definition(
        asked.kind, asked.consistency, asked.shards, asked.split_at, asked.regions, asked.home
    )
    first_intervals(definition, units=1)  # refuses a faulty one, even if the table exists
    return definition


async def listing(context: Context, request: Request) -> replies.TableList:
    await persistently(context.directory.refresh)
    placements = sorted(context.directory.atlas.tables.values(), key=lambda each: each.name)
    shown = (each for each in placements if may_see(request, each.name, *RIGHTS))
    return replies.TableList([views.table(each, context.directory) for each in shown])


async def show(context: Context, request: Request) -> replies.TableInfo:
    await persistently(context.directory.refresh)
    name = request.path_params["table"]
    if (placement := context.directory.atlas.table_named(name)) is None:
        raise table_not_found(name)
    return views.table(placement, context.directory)


async def create(context: Context, request: Request) -> replies.TableInfo:
    name, directory = request.path_params["table"], context.directory
    call = CreateTable(name, definition_in(await request.body()), directory.region.name)
    await directory.refresh_if_possible()
    if directory.atlas.table_named(name):  # so that programs can start while the keeper is away
        atlas = await context.control(call)
    else:
        atlas = await context.amend(call)
    placement = atlas.table_named(name)
    assert placement is not None
    return views.table(placement, directory, atlas)


async def drop(context: Context, request: Request) -> replies.Dropped:
    await context.amend(DropTable(request.path_params["table"]))
    return replies.Dropped(request.path_params["table"])


async def set_quota(context: Context, request: Request) -> replies.TableInfo:
    name, asked = request.path_params["table"], small_body(_QUOTA, await request.body())
    atlas = await context.amend(SetQuota(name, asked.quota_bytes))
    await asyncio.sleep(quotas.LOOK_SECONDS + 2 * FOLLOW_SECONDS)  # by when every router knows
    placement = atlas.table_named(name)
    assert placement is not None
    return views.table(placement, context.directory, atlas)


async def routes(context: Context, request: Request) -> replies.RouteList:
    # From the map in hand, which is at most a second old: the controller may be down.
    route = context.directory.routes.get(request.path_params["table"])
    table = route.table if route else await context.table(request)
    return views.routes(table, context.directory.map)


async def history(context: Context, request: Request) -> replies.TableHistory:
    table = await context.table(request)
    reports = await context.reports(Report(table.id, history=True))
    found = ((shard, views.report_on(shard, reports)) for shard in table.shards)
    shards = [replies.ShardHistory(shard.id, each.history if each else []) for shard, each in found]
    return replies.TableHistory(heat.joined(shard.history for shard in shards), shards)
