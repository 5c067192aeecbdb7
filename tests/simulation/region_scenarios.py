"""Seeded runs of three regions, under partitions, crashes, wrong clocks and moves all at once."""

import asyncio
from contextlib import asynccontextmanager, suppress
from itertools import count, permutations

from sherpa.control.calls import SetCursor
from sherpa.control.joining import once_up
from sherpa.model import keys
from sherpa.model.mutations import Mutation
from sherpa.storage.entries import Change
from tests.simulation import scenario
from tests.simulation.failovers import unseat
from tests.simulation.federation import Federation, insist, until
from tests.simulation.merging_workload import CONTESTED, EVENTUAL, Watcher, Writers, in_stamp_order
from tests.simulation.workload import KEYS, PASSING, TABLE, Subscriber, Workload

TROUBLE_SECONDS = 8


class Audit:
    """One region's feed."""

    def __init__(self, world, hashed):
        self.timeline, self.eventual = Subscriber(world, hashed), Watcher()

    async def __call__(self, unit, events):
        changes = [event for event in events if isinstance(event, Change)]
        await self.timeline(unit, [c for c in changes if keys.table_id_of(c.key) == 1])
        for change in (c for c in changes if keys.table_id_of(c.key) == 2):
            self.eventual.see(change)


async def start(world, ordered):
    federation = await Federation(world).start()
    await federation.create(TABLE, kind="ordered" if ordered else "hash", shards=2)
    await federation.create(EVENTUAL, kind="ordered", consistency="eventual", split_at=("d",))
    return federation


async def follow(world, site, sink):
    await once_up(site.directory.controller, SetCursor("feed", kept=True))
    return asyncio.create_task(scenario.keep_feeding(world, sink, lambda _: True, site.name))


@asynccontextmanager
async def trouble(world, federation, faults=True):
    sites = list(federation.sites.values())
    meddling = [scenario.reshape(world, site.router, site.name) for site in sites]
    meddling.append(scenario.change_units(world, world.random.choice(sites).router))
    meddling.append(unseat(world, faults))
    if faults:
        meddling += [scenario.break_things(world), divide_regions(world, list(federation.sites))]
    async with asyncio.TaskGroup() as tasks:
        meddlers = [tasks.create_task(each) for each in meddling]
        yield
        for meddler in meddlers:
            meddler.cancel()
    scenario.heal(world)


async def divide_regions(world, names):
    random, ways = world.random, list(permutations(names, 2))
    while True:
        await asyncio.sleep(random.uniform(0, 2))
        name, fault = (
            random.choice(names),
            random.choice(["isolate", "sever", "heal", "heal", "skew"]),
        )
        world.log(fault, name)
        if fault == "skew":
            world.skews[name] = random.uniform(-30, 30)
        elif fault == "isolate":
            world.network.severed = {way for way in ways if name in way}
        else:
            world.network.severed = set(random.sample(ways, 2)) if fault == "sever" else set()


async def regions_at_once(world, faults=True):
    ordered = world.random.random() < 0.6
    federation = await start(world, ordered)
    sites, workload, writers = (
        list(federation.sites.values()),
        Workload(world, ordered),
        Writers(world),
    )
    audits = [Audit(world, not ordered) for _ in sites]
    feeds = [await follow(world, site, audit) for site, audit in zip(sites, audits, strict=True)]
    routers = [site.router for site in sites]

    async with asyncio.TaskGroup() as tasks:
        for number, site in enumerate(sites):
            tasks.create_task(workload.write(routers[number:] + routers[:number], KEYS[number::6]))
            for work in workload.read(site.router), workload.scan(site.router), writers.write(site):
                tasks.create_task(work)
        async with trouble(world, federation, faults):
            await asyncio.sleep(TROUBLE_SECONDS)
        workload.running = writers.running = False

    assert faults or not workload.errors, "clients saw errors, though nothing failed"
    await asyncio.sleep(3)  # for late copies of writes that were never acknowledged
    await federation.settle()
    await until(lambda: all(scenario.is_at_rest(world, site.name) for site in sites))
    expected = {key: history.versions for key, history in workload.histories.items()}
    with suppress(TimeoutError):
        async with asyncio.timeout(30):
            await until(lambda: all(caught_up(site) for site in sites))
    for site, audit in zip(sites, audits, strict=True):
        assert audit.timeline.versions == expected, f"{site.name} applied another sequence"
        scenario.check_ownership(world, workload, site.name)
        for key in CONTESTED:
            writes = audit.eventual.writes[key]
            assert writes == audits[0].eventual.writes[key], "the regions applied different writes"
            assert writers.acknowledged[key] <= writes.keys(), "an acknowledged write was lost"
            assert await site.get(EVENTUAL, key) == in_stamp_order(writes), "the merge went wrong"
    for feed in feeds:
        feed.cancel()


def caught_up(site):
    return not any(state.bookmarks.has_news_for("feed") for state in site.states)


class Scribe:
    """Writes to both tables, and remembers what was acknowledged."""

    def __init__(self, world):
        self.random, self.running = world.random, True
        self.acknowledged, self.safe = set(), set()
        self._numbers = count()

    def start(self, tasks, site):
        for table, remote in (
            (TABLE, False),
            (EVENTUAL, False),
            (self.random.choice([TABLE, EVENTUAL]), True),
        ):
            tasks.create_task(self._write(site, table, remote))

    async def _write(self, site, table, remote):
        random = self.random
        while self.running:
            key = random.choice(KEYS[:8])
            mutation = Mutation(b'{"%b":%d}' % (site.name.encode(), number := next(self._numbers)))
            if random.random() < 0.2:
                mutation = Mutation(delete=True)
            with suppress(*PASSING):
                reply = await site.write(table, key, mutation, token=b"%d" % number, remote=remote)
                if "version" in reply:
                    (self.safe if remote else self.acknowledged).add((table, key, reply["version"]))
            await asyncio.sleep(random.uniform(0, 0.4))


class Applied(set):
    """The writes that one region has applied."""

    async def __call__(self, _, events):
        for change in events:
            if isinstance(change, Change) and change.stamp:
                table = {1: TABLE, 2: EVENTUAL}[keys.table_id_of(change.key)]
                self.add((table, change.key[keys.TABLE_ID_BYTES :].decode(), change.stamp.decode()))


async def crash_now_and_then(world):
    """Changing the regions needs every process up for a moment."""
    while True:
        await asyncio.sleep(world.random.uniform(0, 2))
        world.random.choice(list(world.network.processes.values())).kill()


async def losing_a_region(world, faults=True):
    """One is cut off, evicted and brought back, and then another is added, all under load."""
    random, federation = world.random, await start(world, ordered=True)
    sites, scribe = list(federation.sites.values()), Scribe(world)
    applied = {site.name: Applied() for site in sites}
    feeds = [await follow(world, site, applied[site.name]) for site in sites]
    lost, *survivors = random.sample(sites, 3)

    async with asyncio.TaskGroup() as tasks:
        for site in sites:
            scribe.start(tasks, site)
        async with trouble(world, federation, faults):
            await asyncio.sleep(random.uniform(1, 4))
        meddlers = [tasks.create_task(crash_now_and_then(world))] if faults else []
        meddlers += [
            tasks.create_task(scenario.reshape(world, s.router, f"{s.name}+")) for s in sites
        ]
        if random.random() < 0.5:  # its writes arrive, and it never hears so
            world.network.severed = {(site.name, lost.name) for site in survivors}
            await asyncio.sleep(1)
        federation.cut(lost.name)
        await asyncio.sleep(1)
        await survivors[0].evict(lost)
        world.log("evicted")
        federation.heal()
        report = await lost.rejoin()
        world.log("rejoined")
        sites.append(await federation.add("south"))
        scribe.start(tasks, sites[-1])
        await asyncio.sleep(1)
        for meddler in meddlers:
            meddler.cancel()
        scenario.heal(world)
        scribe.running = False

    await asyncio.sleep(3)
    await federation.settle()
    await until(lambda: all(caught_up(site) for site in sites[:3]))
    kept = applied[survivors[0].name]
    assert kept == applied[survivors[1].name], "the survivors applied different writes"
    reported = {(line["table"], line["key"], line["version"]) for line in report}
    assert lost.catalog.relations.losses.exact
    assert reported == applied[lost.name] - kept, "the report is not exactly what was lost"
    assert scribe.safe <= kept, "a write with ack=remote was lost"
    assert scribe.acknowledged <= kept | reported, "a write was lost, and not reported"
    for table in TABLE, EVENTUAL:
        for key in KEYS[:8]:
            copies = [await insist(lambda s=site, t=table, k=key: s.get(t, k)) for site in sites]
            assert copies == copies[:1] * 4, "the regions did not converge"
        assert (await lost.verify(table)).differences == 0
    world.log("reported", len(report))
    for feed in feeds:
        feed.cancel()
