"""The calls on the archive, and rebuilding a unit from it."""

from functools import partial

from msgspec.structs import replace
from starlette.requests import Request

from sherpa.api.admin.context import HOW_TO_START, NOTHING, Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.archive_calls import DescribeArchive, FindSafeTime
from sherpa.control.calls import GiveUpUnit
from sherpa.control.losing import unit_is_up
from sherpa.control.roster import check_member
from sherpa.model import replies
from sherpa.model.errors import NotFound, Unavailable
from sherpa.rpc.calls import Link, ask
from sherpa.rpc.retries import persistently
from sherpa.storage.calls import Report


class _RebuildBody(Body, kw_only=True):
    confirm: bool = False


_REBUILD = Shape(_RebuildBody)


async def show(context: Context, _: Request) -> replies.ArchiveInfo:
    return await _described(context, flush=False)


async def flush(context: Context, request: Request) -> replies.ArchiveInfo:
    small_body(NOTHING, await request.body())
    return await _described(context, flush=True)


async def rebuild(context: Context, request: Request) -> replies.Rebuild:
    asked, name = small_body(_REBUILD, await request.body()), request.path_params["unit"]
    directory, archiver = context.directory, _archiver(context)
    await persistently(directory.refresh)
    if successor := directory.map.lost.get(name):  # nothing more is given up
        outlook = replies.Rebuild(name, successor, None, [], [])
    else:
        check_member(directory.map, name)
        if name in await context.reports(Report()):
            raise unit_is_up(name)
        tables = [t for t in directory.map.tables if any(shard.unit == name for shard in t.shards)]
        shared = directory.atlas.shared_by(directory.region)
        names, unshared = [t.name for t in tables], [t.name for t in tables if t.id not in shared]
        safe_before = await persistently(partial(ask, archiver, FindSafeTime()))
        outlook = replies.Rebuild(name, None, safe_before, names, unshared)
    if not asked.confirm:
        return outlook
    await _until_whole(context, successor := await context.control(GiveUpUnit(name)))
    return replace(outlook, successor=successor)


async def _until_whole(context: Context, unit: str) -> None:
    async def problem() -> str | None:
        if unit not in directory.map.members:
            return f"{unit} has not started. {HOW_TO_START}"
        try:
            return (await _described(context, flush=False)).problem
        except Unavailable as obstacle:
            return str(obstacle)

    directory = context.directory
    await persistently(directory.refresh)
    await context.until(f"Rebuilding {unit}", lambda: unit not in directory.map.rebuilding, problem)


async def _described(context: Context, flush: bool) -> replies.ArchiveInfo:
    return await persistently(partial(ask, _archiver(context), DescribeArchive(flush)))


def _archiver(context: Context) -> Link:
    if context.neighbours.archiver is None:
        raise NotFound("This cluster keeps no archive. Start it with a DFS, or with --archive URL.")
    return context.neighbours.archiver
