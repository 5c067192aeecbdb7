"""The calls on the copies of units and of the namenode."""

import asyncio
from contextlib import suppress
from functools import partial

from starlette.requests import Request

from sherpa.api.admin.context import Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.model import replies
from sherpa.model.errors import Conflict, NotFound, NotYet, OutcomeUnknown, Unavailable, excerpt
from sherpa.router.directory import Directory
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import persistently
from sherpa.standby.calls import Dismiss, HandOver, Overrule, Ping
from sherpa.standby.lineup import NAMENODE, Copy, Lineup


class _PromoteBody(Body, kw_only=True):
    force: bool = False


_PROMOTE = Shape(_PromoteBody)


async def statuses(directory: Directory) -> dict[str, list[replies.CopyStatus]]:
    lineups = directory.map.lineups
    found = await asyncio.gather(*(_statuses_in(directory, each) for each in lineups.values()))
    return dict(zip(lineups, found, strict=True))


async def promote(context: Context, request: Request) -> replies.CopyStatus:
    asked = small_body(_PROMOTE, await request.body())
    directory, name = context.directory, request.path_params["name"]

    async def hand_over() -> None:
        group, lineup = await _find(directory, name)
        if lineup.primary == name:
            return
        copies = await _statuses_in(directory, lineup)
        if obstacle := why_not(group, name, copies, asked.force):
            raise Conflict(obstacle)
        if name in lineup.in_sync:
            await ask(directory.link_to(lineup.address), HandOver(name))
        else:
            await ask(directory.controller, Overrule(group, name))

    async def see_it_serve() -> replies.CopyStatus:
        _, lineup = await _find(directory, name)
        if (
            lineup.primary != name
            or await ask(directory.link_to(lineup.address), Ping()) != "serving"
        ):
            raise NotYet(f"{name} is not serving yet.")
        return await _status(directory, lineup, lineup.copies[name])

    with suppress(OutcomeUnknown):  # the old primary may have ended before it could answer
        await persistently(hand_over)
    try:
        return await persistently(see_it_serve)
    except Unavailable as obstacle:
        raise OutcomeUnknown(f"{name} may have become the primary. {obstacle}") from None


def why_not(group: str, name: str, copies: list[replies.CopyStatus], force: bool) -> str | None:
    heir = next((copy for copy in copies if copy.name == name), None)
    if heir is None or not heir.up:
        return f"{name} is down."
    if heir.in_sync:
        return None
    whole = [copy for copy in copies if copy.in_sync]
    if heir.diverged and any(copy.up for copy in whole):
        or_else = ", or stop the other copies and use --force" if group == NAMENODE else ""
        return (
            f"{name} has writes that the primary lacks. Empty its folder to give them up{or_else}."
        )
    if heir.seeding or any(copy.up for copy in whole):
        return f"{name} is still catching up. Retry once `sherpa status` shows it in sync."
    lacks = f"{name} lacks writes that {whole[0].name} has. Start that, or if it is lost, "
    if group != NAMENODE:  # other regions, streams and moves would go by what it has lost
        return lacks + f"run `sherpa unit rebuild {group}`."
    return None if force else lacks + "give them up with --force."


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


async def _statuses_in(directory: Directory, lineup: Lineup) -> list[replies.CopyStatus]:
    return await asyncio.gather(*(_status(directory, lineup, c) for c in lineup.copies.values()))


async def _status(directory: Directory, lineup: Lineup, copy: Copy) -> replies.CopyStatus:
    (answer,) = await asyncio.gather(
        ask(directory.link_to(copy.address), Ping()), return_exceptions=True
    )
    return replies.CopyStatus(
        copy.name,
        copy.url,
        role="primary" if copy.name == lineup.primary else "standby",
        in_sync=copy.name in lineup.in_sync,
        up=isinstance(answer, str),
        seeding=answer == "seeding",
        diverged=answer == "diverged",
    )
