"""One seeded run: traffic, splits, moves, merges and faults all at once, and then the reckoning."""

import asyncio
import logging
import warnings
from contextlib import suppress
from itertools import count
from pathlib import Path

from sherpa.control import calls
from sherpa.control.joining import once_up
from sherpa.feed.feed import Feed
from sherpa.model import keys
from sherpa.model.errors import BadRequest, Conflict, NotFound, OutcomeUnknown, Unavailable
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from tests.simulation.failovers import check_copies, unseat
from tests.simulation.loop import VirtualLoop
from tests.simulation.processes import Process, owned_task, region_of
from tests.simulation.workload import KEYS, TABLE, Subscriber, Workload
from tests.simulation.world import World
from tests.storage.simulated_disk import folder_in_memory

TROUBLE_SECONDS = 5


def simulate(story, seed, **options):
    """Runs `story(world)` on virtual time, and returns the world's trace."""

    async def main(folder):
        loop = asyncio.get_running_loop()
        loop.set_task_factory(owned_task)
        world = World(seed, folder, **options)
        loop.set_exception_handler(lambda _, about: world.fail(AssertionError(about)))
        faults = _Faults(world)
        logging.getLogger("sherpa").addHandler(faults)
        told = asyncio.create_task(asyncio.wait_for(story(world), 600))
        try:
            await next(asyncio.as_completed([told, world.failure]))
        finally:
            logging.getLogger("sherpa").removeHandler(faults)
            world.failure.cancel()
            told.cancel()
            await world.stop()
        return world.trace

    with (
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),  # of killed coroutines
        folder_in_memory() as folder,
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
    ):
        return runner.run(main(Path(folder)))


class _Faults(logging.Handler):
    def __init__(self, world):
        super().__init__(logging.ERROR)
        self._world = world

    def emit(self, record):
        self._world.fail(record.exc_info[1] if record.exc_info else AssertionError(record.msg))


async def everything_at_once(world, faults=True):
    random, operator = world.random, await world.start(units=3)
    controller, ordered = operator.directory.controller, random.random() < 0.6
    definition = Definition("ordered" if ordered else "hash", shards=random.randint(1, 3))
    await once_up(controller, calls.CreateTable(TABLE, definition))
    await once_up(controller, calls.SetCursor("feed", kept=True))
    workload, subscriber = Workload(world, ordered), Subscriber(world, not ordered)
    routers = [await world.router(f"u-client-{number}") for number in range(6)]
    halves = [lambda unit: unit[-1] in "13579", lambda unit: unit[-1] not in "13579"]
    feeds = [asyncio.create_task(keep_feeding(world, subscriber, half)) for half in halves]

    async with asyncio.TaskGroup() as tasks:
        for number, router in enumerate(routers[:3]):
            tasks.create_task(workload.write([router], KEYS[number::3]))
        for work in (*map(workload.read, routers[3:5]), workload.scan(routers[5])):
            tasks.create_task(work)
        meddling = [reshape(world, operator, number) for number in range(2)]
        meddling += [change_units(world, operator), *([break_things(world)] if faults else [])]
        meddling += [unseat(world, faults)]
        meddlers = [tasks.create_task(each) for each in meddling]
        await asyncio.sleep(TROUBLE_SECONDS * (3 if world.standbys else 1))
        for meddler in meddlers:
            meddler.cancel()
        await asyncio.sleep(random.choice([0, 0, 0, 20]))  # long enough for a move to be undone
        heal(world)
        workload.running = False

    assert faults or not workload.errors, "clients saw errors, though nothing failed"
    while not is_at_rest(world):
        await asyncio.sleep(0.5)
    await workload.scan_once(operator)
    check_ownership(world, workload)
    await check_copies(world)
    expected = {key: history.versions for key, history in workload.histories.items()}
    with suppress(TimeoutError):
        async with asyncio.timeout(30):
            while subscriber.versions != expected:
                await asyncio.sleep(0.1)
    assert subscriber.versions == expected, "the feed did not deliver what was written"
    for feed in feeds:
        feed.cancel()


async def keep_feeding(world, subscriber, share, region="u"):
    """A feed process, started again whenever it is killed."""
    while True:
        process = world.network.processes[f"{region}-feed-{share('1')}"] = Process(f"{region}-feed")
        try:
            feeding = process.start(_feed(world, subscriber, share, process.name))
            await asyncio.wait([feeding])
        finally:
            process.kill()
        if not feeding.cancelled():
            return world.fail(feeding.exception())


async def _feed(world, subscriber, share, name):
    await Feed((await world.router(name)).directory, subscriber, "feed", share).run()


async def reshape(world, operator, meddler):
    random = world.random
    for number in count():
        await asyncio.sleep(random.uniform(0, 0.2))
        catalog = world.catalog_of(operator.directory.region.name)
        if not (tables := catalog.shard_map().tables):
            continue
        shard = random.choice((table := random.choice(tables)).shards)
        move = calls.MoveWish(random.choice(list(catalog.members)))
        split = calls.SplitWish(random.choice([None, *KEYS]))
        wish = random.choice([move, move, move, split, calls.MergeWish()])
        request = calls.Reshape(f"{meddler}.{number}", table.name, shard.id, wish)
        with suppress(BadRequest, Conflict, NotFound, Unavailable):
            if await ask(operator.directory.controller, request):
                world.log("reshaped", type(wish).__name__)


async def change_units(world, operator):
    await asyncio.sleep(world.random.uniform(0, 2 * TROUBLE_SECONDS))
    await asyncio.shield(world.grow(operator, 4))
    name = f"{operator.directory.region.name}-{world.random.randint(1, 3)}"
    leaving = calls.SetUnitState(name, "leaving", first=True)
    with suppress(Conflict, Unavailable, OutcomeUnknown):
        await ask(operator.directory.controller, leaving)


async def break_things(world):
    random, network = world.random, world.network
    network.loss = random.choice([0, 0.01, 0.03])
    while True:
        await asyncio.sleep(random.uniform(0, 1))
        unit = random.choice(list(world.disks))
        fault = random.choice(["kill", "kill", "power", "power", "cut", "heal", "clock"])
        world.log(fault)
        if fault == "kill":
            random.choice(list(network.processes.values())).kill()
        elif fault == "power":
            world.disks[unit].cut_at = world.disks[unit].steps + random.randint(1, 12)
        elif fault == "clock":
            world.skews[unit] = random.uniform(-60, 60)
        else:
            controller = f"{region_of(unit)}-controller"
            network.cut_off = {random.choice([unit, controller])} if fault == "cut" else set()


def heal(world):
    world.network.loss, world.network.cut_off, world.network.severed = 0, set(), set()
    world.network.blocked, world.to_wipe = set(), set()
    for process in world.network.processes.values():
        process.thaw()
    for disk in world.disks.values():
        disk.cut_at = None


def is_at_rest(world, region="u"):
    catalog = world.catalog_of(region)
    states = [world.units[name].state for name in catalog.roster if name in world.units]
    return (
        not catalog.operations
        and set(catalog.roster.values()) == {"active"}
        and len(states) == len(catalog.roster)
        and all(len(each.in_sync) > world.standbys for each in catalog.members.values())
        and not any(state.transfers.active or state.ownership.uncleared for state in states)
    )


def check_ownership(world, workload, region="u"):
    """The units own just what the map says, hold no other rows, and have counted them rightly."""
    catalog = world.catalog_of(region)
    table, total = catalog.tables[TABLE].table, 0
    for name in catalog.roster:
        state = world.units[name].state
        owned = list(state.ownership.shards(table.id))
        mapped = [shard for shard in table.shards if shard.unit == name]
        assert [(s.id, s.start, s.end) for s in owned] == [(s.id, s.start, s.end) for s in mapped]
        held, _ = state.rows.first_values(*keys.table_range(table.id), False, 1000)
        assert len(held) == sum(shard.records for shard in owned), "rows were left behind"
        for shard in owned:
            bounds = (keys.table_prefix(table.id) + place for place in (shard.start, shard.end))
            rows, _ = state.rows.first_values(*bounds, False, 1000)
            assert (shard.records, shard.bytes) == (len(rows), sum(map(len, rows)))
        total += len(held)
    assert total == sum(bool(history.states[-1]) for history in workload.histories.values())


def complaint(story, seed, **options):
    try:
        simulate(story, seed, **options)
    except Exception as error:  # noqa: BLE001 - a bug may show in any way
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        return repr(error)
    return ""
