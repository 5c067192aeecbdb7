"""This region's links to the others."""

import asyncio
from contextlib import suppress

from starlette.requests import Request

from sherpa.api.admin.context import NOTHING, Context, small_body
from sherpa.control.adoption import cursor_to
from sherpa.control.region_calls import PausePeer
from sherpa.feed.subscriptions import lag_seconds
from sherpa.model import replies
from sherpa.model.atlas import Region
from sherpa.model.errors import SherpaError
from sherpa.router.abroad import Refresh
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask


async def statuses(context: Context) -> list[replies.PeerStatus]:
    directory = context.directory
    peers = [r for r in directory.atlas.current().values() if r.name != directory.region.name]
    problems = await context.problems() if peers else {}
    return await asyncio.gather(*(_status(directory, peer, problems) for peer in peers))


async def set_paused(paused: bool, context: Context, request: Request) -> replies.PeerStatus:
    small_body(NOTHING, await request.body())
    name, directory = request.path_params["region"], context.directory
    await context.control(PausePeer(name, paused))
    for gateway in directory.gateways(directory.region.name):
        with suppress(SherpaError):  # one that is down reads the map when it starts
            await ask(gateway, Refresh())
    return await _status(directory, directory.atlas.named(name), {})


async def _status(
    directory: Directory, peer: Region, problems: dict[str, str]
) -> replies.PeerStatus:
    relations = directory.map.relations
    paused, lag, problem = peer.name in relations.paused, None, None
    if peer.id in relations.gaps:
        problem = "It outran the log, and repairs itself from here when it can be reached."
    elif not peer.fenced:
        lag, problem = await _lag_seconds(directory, peer), problems.get(peer.name)
    return replies.PeerStatus(peer.name, lag, paused, peer.state, None if paused else problem)


async def _lag_seconds(directory: Directory, peer: Region) -> float | None:
    with suppress(SherpaError):
        return await lag_seconds(directory, cursor_to(peer.id, directory.region.id))
    return None
