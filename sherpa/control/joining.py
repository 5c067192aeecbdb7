"""How a process that is starting finds its place in the cluster."""

import asyncio
from contextlib import suppress
from functools import partial

from sherpa.control.calls import Member, Register, ShardMap, TellTime
from sherpa.model.errors import CannotStart, Conflict, DiskFull, Unavailable
from sherpa.rpc.calls import Address, Call, Link, ask
from sherpa.storage.region_calls import Brief
from sherpa.storage.unit import Unit


async def once_up[R](controller: Link, call: Call[R]) -> R:
    while True:
        with suppress(Unavailable):
            return await ask(controller, call)
        await asyncio.sleep(0.05)


async def join(unit: Unit, address: Address, url: str, controller: Link) -> ShardMap:
    state = unit.state
    unit.timekeeper.trust(await once_up(controller, TellTime()))
    highest = state.ownership.highest_table_id, state.transfers.highest_number
    try:
        return await once_up(controller, Register(Member(address, url, state.log_id), *highest))
    except Conflict as refusal:
        raise CannotStart(str(refusal)) from None


async def run_unit(unit: Unit, controller: Link) -> None:
    """Ends only by failing."""
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(unit.run())
        tasks.create_task(unit.timekeeper.run(partial(ask, controller, TellTime())))


async def take_brief(unit: Unit, shard_map: ShardMap) -> None:
    """Before the unit takes any write, so that named cursors miss none."""
    brief = Brief(shard_map.atlas.for_units(), shard_map.cursors_version, shard_map.cursors)
    with suppress(DiskFull):  # it must still serve reads. The controller will brief it later
        await ask(unit, brief)
