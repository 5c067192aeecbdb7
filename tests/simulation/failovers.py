"""The faults that standbys are for, and the check that they end up equal to their primaries."""

import asyncio
from contextlib import suppress

from sherpa.model import keys
from sherpa.model.errors import Conflict, OutcomeUnknown, Unavailable
from sherpa.rpc.calls import ask
from sherpa.standby.calls import HandOver
from tests.simulation.processes import Process, region_of

_FAULTS = ["freeze", "freeze", "stay down", "wipe", "one way", "two ways", "switch"]


async def unseat(world, faults=True):
    async with asyncio.TaskGroup() as tasks:
        while world.standbys:
            await asyncio.sleep(world.random.uniform(0, 1.5))
            lineup = world.random.choice(world.lineups)
            fault = world.random.choice(_FAULTS) if faults else "switch"
            tasks.create_task(_inflict(world, lineup, fault))


async def _inflict(world, lineup, fault):
    random, network = world.random, world.network
    name, other = random.choice([lineup.primary, *lineup.copies]), random.choice([*lineup.copies])
    peer = random.choice([other, other, f"{region_of(name)}-controller"])
    process = network.processes[name]
    ways = {(name, peer), (peer, name)} if fault == "two ways" else set()
    world.log(fault, name)
    if fault == "switch":
        with suppress(Conflict, Unavailable, OutcomeUnknown):
            connect = network.connector(Process(f"{region_of(name)}-operator"))
            await ask(connect(lineup.address), HandOver(other))
    elif fault == "freeze":
        process.freeze()
    elif fault == "one way":
        ways = {random.choice([(name, peer), (peer, name)])}
    elif not ways:
        (world.to_wipe if fault == "wipe" else world.down).add(name)
        process.kill()
    network.blocked |= ways
    try:
        await asyncio.sleep(random.uniform(0.5, 4))
    finally:
        process.thaw()
        world.down.discard(name)
        network.blocked -= ways


async def check_copies(world, region="u"):
    def summary(name):
        if not (keeper := world.keepers.get(name)) or not keeper.replica:
            return name
        state = keeper.replica.state
        rows, _ = state.rows.first_rows(keys.table_prefix(1), keys.LAST, False, 10_000)
        shards = [shard.saved() for shard in state.ownership.shards()]
        return shards, [(key, bytes(value)) for key, value in rows if value]

    def differing():
        lineups = world.catalog_of(region).members.values()
        return [n for each in lineups for n in each.copies if summary(n) != summary(each.primary)]

    for _ in range(60 if world.standbys else 0):  # rows that have left are cleared in their turn
        if not differing():
            return
        await asyncio.sleep(0.5)
    assert not world.standbys, f"{differing()} differ from their primaries"
