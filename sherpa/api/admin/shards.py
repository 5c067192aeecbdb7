"""The calls on shards. A split, merge or move replies when it is done, with the table's shards."""

from secrets import token_hex

from starlette.requests import Request

from sherpa.api.admin import views
from sherpa.api.admin.context import NOTHING, Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.calls import MergeWish, MoveWish, Reshape, SplitWish, Wish
from sherpa.control.operations import following, shard_in, shard_is_busy, shards_changed_by
from sherpa.model.errors import BadRequest, excerpt
from sherpa.model.replies import ShardList
from sherpa.storage.calls import Report


class _SplitBody(Body):
    at: str | None = None
    pinned: bool = True


class _MoveBody(Body, kw_only=True):
    to: str


_SPLIT, _MOVE = Shape(_SplitBody), Shape(_MoveBody)


async def listing(context: Context, request: Request) -> ShardList:
    table = await context.table(request)
    return views.shards(table, context.directory.map, await context.reports(Report(table.id)))


async def split(context: Context, request: Request) -> ShardList:
    asked = small_body(_SPLIT, await request.body())
    await _reshape(context, request, _shard_id(request), SplitWish(asked.at, asked.pinned))
    return await _afterwards(context, request)


async def move(context: Context, request: Request) -> ShardList:
    asked = small_body(_MOVE, await request.body())
    await _reshape(context, request, _shard_id(request), MoveWish(asked.to))
    return await _afterwards(context, request)


async def merge(context: Context, request: Request) -> ShardList:
    small_body(NOTHING, await request.body())
    shard_id, table = _shard_id(request), await context.table(request)
    first = shard_in(table, shard_id)
    if (second := following(table, first)).unit != first.unit:
        if first.id in shards_changed_by(context.directory.map.running):
            raise shard_is_busy(first)
        await _reshape(context, request, second.id, MoveWish(first.unit))
    await _reshape(context, request, first.id, MergeWish())
    return await _afterwards(context, request)


def _shard_id(request: Request) -> int:
    text = request.path_params["id"]
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise BadRequest(f"A shard's id is a whole number, not {excerpt(text)}.")
    return int(text)


async def _reshape(context: Context, request: Request, shard_id: int, wish: Wish) -> None:
    call = Reshape(token_hex(8), request.path_params["table"], shard_id, wish)
    await context.see_through(f"The change to shard {shard_id}", lambda _: call)


async def _afterwards(context: Context, request: Request) -> ShardList:
    """The change is made, so this must not fail for want of a controller."""
    route = context.directory.routes.get(request.path_params["table"])
    if route is None:
        return ShardList([])
    reports = await context.reports(Report(route.table.id))
    return views.shards(route.table, context.directory.map, reports)
