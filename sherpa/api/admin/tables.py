"""The calls on tables."""

from starlette.requests import Request

from sherpa.api.admin import views
from sherpa.api.admin.context import Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.calls import CreateTable, DropTable
from sherpa.model import heat, replies
from sherpa.model.errors import BadRequest, not_built
from sherpa.model.tables import Consistency, Definition, Kind, first_intervals
from sherpa.router.router import persistently
from sherpa.storage.calls import Report


class _TableBody(Body):
    kind: Kind = "hash"
    consistency: Consistency = "timeline"
    regions: list[str] | None = None
    home: str | None = None
    shards: int | None = None
    split_at: tuple[str, ...] | None = None
    default_ttl: float | None = None


_TABLE = Shape(_TableBody)


def definition_in(body: bytes, region: str) -> Definition:
    asked = small_body(_TABLE, body)
    if asked.default_ttl is not None:
        raise not_built("default_ttl", "record expiry")
    if asked.regions not in (None, [region]) or asked.home not in (None, region):
        raise BadRequest(f"regions and home can name only {region!r}, this cluster's one region.")
    definition = Definition(asked.kind, asked.consistency, asked.shards, asked.split_at)
    first_intervals(definition, units=1)  # refuses a faulty one, even if the table exists
    return definition


async def listing(context: Context, _: Request) -> replies.TableList:
    await persistently(context.directory.refresh)
    tables = sorted(context.directory.map.tables, key=lambda table: table.name)
    return replies.TableList([views.table(table, context.region) for table in tables])


async def show(context: Context, request: Request) -> replies.TableInfo:
    return views.table(await context.table(request), context.region)


async def create(context: Context, request: Request) -> replies.TableInfo:
    definition = definition_in(await request.body(), context.region)
    table = await context.control(CreateTable(request.path_params["table"], definition))
    return views.table(table, context.region)


async def drop(context: Context, request: Request) -> replies.Dropped:
    await context.control(DropTable(request.path_params["table"]))
    return replies.Dropped(request.path_params["table"])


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
