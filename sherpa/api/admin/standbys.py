"""The calls on the copies of units and of the namenode."""

import asyncio
from contextlib import suppress
from functools import partial

from starlette.requests import Request

from sherpa.api.admin.context import NOTHING, Context, small_body
from sherpa.model import replies
from sherpa.model.errors import Conflict, NotFound, NotYet, OutcomeUnknown, Unavailable, excerpt
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently
from sherpa.standby.calls import Dismiss, HandOver, Ping
from sherpa.standby.lineup import Copy, Lineup


async def statuses(directory: Directory) -> dict[str, list[replies.CopyStatus]]:
    lineups = directory.map.lineups

    async def of_group(lineup: Lineup) -> list[replies.CopyStatus]:
        copies = lineup.copies.values()
        return await asyncio.gather(*(_status(directory, lineup, copy) for copy in copies))

    return dict(zip(lineups, await asyncio.gather(*map(of_group, lineups.values())), strict=True))


async def promote(context: Context, request: Request) -> replies.CopyStatus:
    small_body(NOTHING, await request.body())
    directory, name = context.directory, request.path_params["name"]

    async def hand_over() -> None:
        _, lineup = await _find(directory, name)
        if lineup.primary != name:
            await ask(directory.link_to(lineup.address), HandOver(name))

    async def see_it_serve() -> replies.CopyStatus:
        _, lineup = await _find(directory, name)
        if lineup.primary != name or not await ask(directory.link_to(lineup.address), Ping()):
            raise NotYet(f"{name} is not serving yet.")
        return await _status(directory, lineup, lineup.copies[name])

    with suppress(OutcomeUnknown):  # the old primary may have ended before it could answer
        await persistently(hand_over)
    try:
        return await persistently(see_it_serve)
    except Unavailable as obstacle:
        raise OutcomeUnknown(f"{name} may have become the primary. {obstacle}") from None


async def remove(context: Context, request: Request) -> replies.Removed:
    directory, name = context.directory, request.path_params["name"]
    group, lineup = await persistently(partial(_find, directory, name))
    if (await _status(directory, lineup, lineup.copies[name])).up:
        raise Conflict(f"{name} is running, and would join again. Stop it first.")
    await context.control(Dismiss(group, name))
    return replies.Removed(name)


async def _find(directory: Directory, name: str) -> tuple[str, Lineup]:
    await directory.refresh()
    lineups = directory.map.lineups
    for group, lineup in lineups.items():
        if name in lineup.copies:
            return group, lineup
    known = [n for lineup in lineups.values() for n in lineup.copies if n != lineup.primary]
    raise NotFound(f"There is no standby {excerpt(name)}. There are: {', '.join(known) or 'none'}.")


async def _status(directory: Directory, lineup: Lineup, copy: Copy) -> replies.CopyStatus:
    (answer,) = await asyncio.gather(
        ask(directory.link_to(copy.address), Ping()), return_exceptions=True
    )
    return replies.CopyStatus(
        copy.name,
        copy.url,
        role="primary" if copy.name == lineup.primary else "standby",
        in_sync=copy.name in lineup.in_sync,
        up=isinstance(answer, bool),
    )
