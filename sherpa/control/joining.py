"""How a process that is starting finds its place in the cluster."""

import asyncio
from contextlib import suppress

from sherpa.control.calls import Member, Register, ShardMap
from sherpa.model.errors import CannotStart, Conflict, DiskFull, Unavailable
from sherpa.rpc.calls import Address, Call, Link, R, ask
from sherpa.storage.calls import KeepCursors
from sherpa.storage.unit import Unit


async def once_up(controller: Link, call: Call[R]) -> R:
    while True:
        with suppress(Unavailable):
            return await ask(controller, call)
        await asyncio.sleep(0.05)


async def join(unit: Unit, address: Address, url: str, controller: Link) -> ShardMap:
    state = unit.state
    highest = state.ownership.highest_table_id, state.transfers.highest_number
    try:
        return await once_up(controller, Register(Member(address, url, state.log_id), *highest))
    except Conflict as refusal:
        raise CannotStart(str(refusal)) from None


async def keep_cursors(unit: Unit, shard_map: ShardMap) -> None:
    """Before the unit takes any write, so that named cursors miss none."""
    with suppress(DiskFull):  # it must still serve reads. A feed then fails, and skips nothing
        await ask(unit, KeepCursors(shard_map.cursors_version, shard_map.cursors))
