"""The calls on the archive, and rebuilding a unit from it."""

from functools import partial

from starlette.requests import Request

from sherpa.api.admin.context import NOTHING, Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.archive_calls import DescribeArchive
from sherpa.control.calls import GiveUpUnit
from sherpa.control.losing import unit_is_up
from sherpa.control.roster import check_member
from sherpa.model import replies
from sherpa.model.errors import NotFound, Unavailable
from sherpa.rpc.calls import ask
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
    directory, archive = context.directory, await _described(context, flush=False)
    await persistently(directory.refresh)
    if name not in directory.map.lost:
        check_member(directory.map, name)
        if name in await context.reports(Report()):
            raise unit_is_up(name)
        if archive.latest is None and archive.problem:
            raise Unavailable(archive.problem)
    holder = directory.map.lost.get(name, name)
    tables = [t for t in directory.map.tables if any(shard.unit == holder for shard in t.shards)]
    shared = directory.atlas.shared_by(directory.region)
    successor = await context.control(GiveUpUnit(name)) if asked.confirm else None
    if successor:
        await _until_whole(context, successor)
    names, unshared = [t.name for t in tables], [t.name for t in tables if t.id not in shared]
    return replies.Rebuild(name, successor, archive.latest, names, unshared)


async def _until_whole(context: Context, unit: str) -> None:
    async def problem() -> str | None:
        try:
            return (await _described(context, flush=False)).problem
        except Unavailable as obstacle:
            return str(obstacle)

    directory = context.directory
    await persistently(directory.refresh)
    await context.until(f"Rebuilding {unit}", lambda: unit not in directory.map.rebuilding, problem)


async def _described(context: Context, flush: bool) -> replies.ArchiveInfo:
    if (archiver := context.neighbours.archiver) is None:
        raise NotFound("This cluster keeps no archive. Start it with a DFS, or with --archive URL.")
    return await persistently(partial(ask, archiver, DescribeArchive(flush)))
