"""The calls on the cluster as a whole: its units, their heat, and YAK."""

import asyncio
from contextlib import suppress

import msgspec
from msgspec.structs import replace
from starlette.requests import Request

from sherpa.api.admin import peers, standbys, views
from sherpa.api.admin.context import HOW_TO_START, NOTHING, Context, small_body
from sherpa.api.bodies import Body, Shape
from sherpa.control.calls import AddUnit, SetUnitState, TellYak
from sherpa.model import limits, replies
from sherpa.model.errors import NotFound, OutcomeUnknown, SherpaError
from sherpa.model.tables import UnitState
from sherpa.rpc.calls import Address, Hail, ask
from sherpa.rpc.retries import persistently
from sherpa.runtime.answers import now
from sherpa.standby.lineup import NAMENODE
from sherpa.storage.calls import Report


class _YakBody(Body):
    decisions: list[replies.Decision] = msgspec.field(default_factory=list)
    settings: dict[str, float] = msgspec.field(default_factory=dict)


_YAK_REPORT = Shape(_YakBody)


async def status(context: Context, _: Request) -> replies.Status:
    controller_up = False
    with suppress(SherpaError):
        await context.directory.refresh()
        controller_up = True
    directory = context.directory
    reports, copies, services = await asyncio.gather(
        context.reports(Report()), standbys.statuses(directory), _services(context)
    )
    units = [replace(u, copies=copies.get(u.id, [])) for u in views.units(directory.map, reports)]
    here, health, namenodes = (
        directory.region,
        replies.Health(controller_up),
        copies.get(NAMENODE, []),
    )
    return replies.Status(
        here.name, health, units, await peers.statuses(context), here.state, namenodes, services
    )


async def _services(context: Context) -> list[replies.ServiceStatus]:
    async def hail(role: str, address: Address) -> replies.ServiceStatus:
        with suppress(SherpaError):
            await ask(directory.link_to(address), Hail())
            return replies.ServiceStatus(address.name, role, up=True)
        return replies.ServiceStatus(address.name, role, up=False)

    directory = context.directory
    replicators = directory.map.relations.gateways.get(directory.region.name, [])
    by_role = context.neighbours.addresses | {"replicator": replicators}
    return await asyncio.gather(*(hail(role, at) for role in by_role for at in by_role[role]))


async def dfs(context: Context, _: Request) -> replies.DfsInfo:
    if context.neighbours.dfs_url is None:
        raise NotFound("This cluster runs no DFS. Start it with `sherpa up --datanodes 1`.")
    await context.directory.refresh_if_possible()
    namenode = context.directory.map.namenode  # another region's DFS is found by trying its URLs
    return replies.DfsInfo(namenode.url if namenode else context.neighbours.dfs_url)


async def heat(context: Context, _: Request) -> replies.ClusterHeat:
    await persistently(context.directory.refresh)
    return views.heat(context.directory.map, await context.reports(Report(samples=True)))


async def add_unit(context: Context, request: Request) -> replies.UnitStatus:
    small_body(NOTHING, await request.body())
    name = await context.control(AddUnit())
    deadline = now() + limits.ADMIN_SECONDS
    while not (unit := await _status_of(context, name)) or not unit.up:
        if now() > deadline or context.stopping:
            raise OutcomeUnknown(f"{name} was added, and has not started. {HOW_TO_START}")
        await asyncio.sleep(0.05)
    return unit


async def set_unit_state(
    state: UnitState, context: Context, request: Request
) -> replies.UnitStatus | replies.Removed:
    small_body(NOTHING, await request.body())
    name = request.path_params["unit"]
    await context.see_through(f"Draining {name}", lambda first: SetUnitState(name, state, first))
    return await _status_of(context, name) or replies.Removed(name)


async def _status_of(context: Context, name: str) -> replies.UnitStatus | None:
    await context.directory.refresh_if_possible()
    units = views.units(context.directory.map, await context.reports(Report()))
    return next((unit for unit in units if unit.id == name), None)


async def yak(paused: bool | None, context: Context, _: Request) -> replies.YakStatus:
    return await context.control(TellYak(paused))


async def yak_report(context: Context, request: Request) -> replies.YakStatus:
    told = small_body(_YAK_REPORT, await request.body())
    return await context.control(TellYak(report=replies.YakReport(told.decisions, told.settings)))


async def health(_: Context, __: Request) -> replies.Health:
    return replies.Health(up=True)


async def openapi(_: Context, __: Request) -> object:
    # Making its schemas would add a twentieth to the start of every server process.
    from sherpa.api.openapi import specification

    return specification()
