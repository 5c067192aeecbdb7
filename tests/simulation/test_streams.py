"""Streams under every fault, read as a consumer reads them: strictly, and with restarts."""

import asyncio
import json
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from sherpa.control.calls import CreateTable, DropTable
from sherpa.control.joining import once_up
from sherpa.control.stream_calls import Subscribe
from sherpa.feed import subscriptions
from sherpa.feed.changes import Changes
from sherpa.feed.pages import Wish
from sherpa.feed.streams import Streams
from sherpa.model.errors import CursorExpired, NotFound
from sherpa.model.scans import Segment
from sherpa.model.subscriptions import Subscription
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from sherpa.storage import snapshots
from tests.simulation import region_scenarios, scenario
from tests.simulation.failovers import unseat
from tests.simulation.federation import Site, insist, until
from tests.simulation.merging_workload import EVENTUAL, Writers
from tests.simulation.workload import KEYS, PASSING, TABLE, Workload
from tests.simulation.world import SIZES
from tests.streams.replica import Replica

LONG_LOG = replace(SIZES, spare_log_bytes=2**30)
SHORT_LOG = replace(SIZES, retained_log_bytes=4000)


class Consumer:
    def __init__(self, site, table):
        self.site, self.table, self.random = site, table, site.world.random
        self.replica = Replica().allow_doomed()
        self._streams = Streams(site.directory, site.router.budget)

    async def follow(self):
        """Without a subscription. It may go on from the middle of a page."""
        cursor = await insist(partial(self._streams.open, self.table, "snapshot"))
        while True:
            with suppress(*PASSING):
                page = await self._page(cursor)
                taken = self.random.choice([len(page.events), min(len(page.events), 2)])
                self._take(page.events[:taken])
                cursor = [page.after, *page.cursors()][taken]

    async def subscribe(self, segments, naps):
        directory = self.site.directory
        route = await insist(partial(directory.current_route, self.table))
        wanted = Subscription("s", self.table, None, (), "snapshot", route.table.id, route.hashed)
        await insist(partial(ask, directory.controller, Subscribe(wanted)))
        await asyncio.gather(*(self._read(Segment(n, segments), naps) for n in range(segments)))

    async def _read(self, segment, naps):
        directory, random, cursor = self.site.directory, self.random, None
        while True:
            with suppress(*PASSING, NotFound):
                page = await self._page(cursor, "s", segment)
                self._take(page.events)
                cursor = page.after
                if not page.events or random.random() < 0.5:
                    known = await subscriptions.covering(directory, self.table, "s", cursor)
                    await subscriptions.commit(directory, known, cursor)
            if random.random() < 0.05:  # it is restarted
                cursor = None
                await asyncio.sleep(random.choice(naps))

    async def _page(self, cursor, *subscription):
        await asyncio.sleep(self.random.uniform(0, 0.05))
        wish = Wish(self.table, self.random.choice([1, 5, 100]), (), *subscription)
        return await self._streams.page(wish, cursor, 0.5, lambda: True)

    def _take(self, events):
        self.replica.take(json.loads(event) for _, event, _ in events)

    async def check(self, reading):
        found = [await insist(partial(self.site.record, self.table, key)) for key in KEYS]
        table = {each["key"]: (each["version"], each["fields"]) for each in found if each}
        with suppress(TimeoutError):
            async with asyncio.timeout(60):
                await until(lambda: reading.done() or self._holds(table))
        if reading.done():
            reading.result()
        assert self._holds(table), "the stream did not rebuild the table"
        reading.cancel()

    def _holds(self, table):
        replica = self.replica
        return (
            replica.records == table and not replica.doomed and "snapshot_done" in replica.markers
        )


async def later(world, work):
    await asyncio.sleep(world.random.uniform(0, 2))
    await work()


async def one_region(world, naps=(0,), plain=True):
    random, site = world.random, Site(world, "u", await world.start(units=3))
    ordered = random.random() < 0.6
    definition = Definition("ordered" if ordered else "hash", shards=random.randint(1, 3))
    await once_up(site.directory.controller, CreateTable(TABLE, definition))
    workload, consumers = (
        Workload(world, ordered),
        [Consumer(site, TABLE) for _ in range(1 + plain)],
    )
    works = [partial(consumers[0].subscribe, random.randint(1, 2), naps), consumers[-1].follow]
    readings = [asyncio.create_task(later(world, work)) for work in works[: len(consumers)]]
    async with asyncio.TaskGroup() as tasks:
        for number in range(3):
            tasks.create_task(workload.write([site.router], KEYS[number::3]))
        meddling = [
            scenario.reshape(world, site.router, 0),
            scenario.break_things(world),
            unseat(world),
        ]
        meddlers = list(
            map(tasks.create_task, [*meddling, scenario.change_units(world, site.router)])
        )
        await asyncio.sleep(scenario.TROUBLE_SECONDS)
        for meddler in meddlers:
            meddler.cancel()
        scenario.heal(world)
        await asyncio.sleep(1)
        workload.running = False
    for consumer, reading in zip(consumers, readings, strict=True):
        try:
            await consumer.check(reading)
        except CursorExpired as told:  # nothing holds a unit for a reader without a name
            assert consumer is not consumers[0] and "has been removed" in str(told)
    world.log("markers", consumers[0].replica.markers)


async def three_regions(world):
    federation = await region_scenarios.start(world, ordered=True)
    sites, workload, writers = (
        list(federation.sites.values()),
        Workload(world, True),
        Writers(world),
    )
    consumers = [Consumer(site, table) for site in sites[1:] for table in (TABLE, EVENTUAL)]
    readings = [
        asyncio.create_task(later(world, partial(each.subscribe, 1, [0]))) for each in consumers
    ]
    async with asyncio.TaskGroup() as tasks:
        for number, site in enumerate(sites):
            tasks.create_task(workload.write([site.router], KEYS[number::6]))
            tasks.create_task(writers.write(site))
        async with region_scenarios.trouble(world, federation):
            await asyncio.sleep(scenario.TROUBLE_SECONDS)
        workload.running = writers.running = False
    await asyncio.sleep(3)
    await federation.settle()
    for consumer, reading in zip(consumers, readings, strict=True):
        await consumer.check(reading)


def test_the_promises_hold_for_streams(monkeypatch, stream_seed):
    monkeypatch.setattr(snapshots, "UNDO_BYTES", [0, 3000, 2**20][stream_seed % 3])
    if stream_seed % 10 == 0:
        trace = scenario.simulate(three_regions, stream_seed)
    elif stream_seed % 10 < 4:
        story = partial(one_region, naps=(0, 3), plain=False)
        trace = scenario.simulate(story, stream_seed, sizes=SHORT_LOG)
    else:
        trace = scenario.simulate(one_region, stream_seed, sizes=LONG_LOG)
    assert any(event[1] == "wrote" for event in trace)


def test_some_of_those_readers_are_overrun():
    story = partial(one_region, naps=(3,), plain=False)
    traces = (scenario.simulate(story, seed, sizes=SHORT_LOG) for seed in range(1, 20))
    assert any("gap" in event[2] for trace in traces for event in trace if event[1] == "markers")


def test_a_reader_that_ignores_handovers_is_caught(monkeypatch):
    async def at_once(changes, source, position):
        changes._delivered[source] = position
        return True

    monkeypatch.setattr(Changes, "_is_delivered", at_once)
    story = partial(one_region, naps=(1,), plain=False)
    assert any("skipped" in scenario.complaint(story, seed) for seed in range(1, 40))


def test_a_router_that_has_not_heard_of_a_drop_does_not_say_caught_up():
    async def story(world):
        directory = (router := await world.start(units=1)).directory
        await once_up(directory.controller, CreateTable(TABLE, Definition()))
        streams, wish = Streams(directory, router.budget), Wish(TABLE, 10)
        cursor = await streams.open(TABLE, "now")
        await ask(directory.controller, DropTable(TABLE))
        assert not (await streams.page(wish, cursor, 0, lambda: True)).caught_up
        ((_, event, _),) = (await streams.page(wish, cursor, 0, lambda: True)).events
        assert json.loads(event)["op"] == "drop"

    scenario.simulate(story, seed=1)
