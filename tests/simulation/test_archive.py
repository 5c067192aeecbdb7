"""Restoring and rebuilding, amid moves, crashes, wrong clocks and an archive that often fails."""

import asyncio
import json
from contextlib import suppress
from functools import partial
from itertools import count

import pytest

from sherpa.archive import archiver
from sherpa.archive.contents import read_contents, read_segments, stretches
from sherpa.archive.replay import Replay
from sherpa.archive.restoring import choose
from sherpa.archive.retention import Retention
from sherpa.control import calls
from sherpa.control.archive_calls import DescribeArchive
from sherpa.control.joining import once_up
from sherpa.model import keys, records
from sherpa.model.errors import Conflict
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.stamps import time_ns_of
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from sherpa.storage.entries import Change
from tests.simulation import scenario
from tests.simulation.federation import Federation, insist, until
from tests.simulation.processes import Process
from tests.simulation.shelf import Shelf
from tests.simulation.workload import KEYS, PASSING, TABLE, Subscriber, Workload
from tests.simulation.world import address

# So short that there are many snapshots, and that the oldest go.
RETENTION = Retention(seconds=6, most_bytes=10**9)


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    monkeypatch.setattr(archiver, "ROUND_SECONDS", 0.7)


class Diary(Subscriber):
    def __init__(self, world, hashed):
        super().__init__(world, hashed)
        self.changes = {}

    async def __call__(self, unit, events):
        await super().__call__(unit, events)
        self.changes |= {(e.sequence, e.key): e.record for e in events if isinstance(e, Change)}

    def as_of(self, time_ns):
        changes = sorted(self.changes.items())
        return living({k: record for (at, k), record in changes if time_ns_of(at) <= time_ns})


def living(rows):
    return {key: record for key, record in rows.items() if record}


def restored(shelf, name, time_ns):
    table, _, snapshot, time_ns = choose(contents := read_contents(shelf), name, time_ns)
    logs = stretches(snapshot, contents, read_segments(shelf))
    replay = Replay(shelf, snapshot, logs, lambda key: keys.table_id_of(key) == table, time_ns)
    return living({key: value for own_key, key, value in replay.rows([table]) if key == own_key})


async def flush(world, region):
    link = world.network.connector(Process(f"{region}-admin"))(address(f"{region}-archiver"))
    while (await insist(partial(ask, link, DescribeArchive(flush=True)))).problem:
        await asyncio.sleep(0.1)


async def restoring(world):
    random, operator = world.random, await world.start(units=3)
    controller, ordered = operator.directory.controller, random.random() < 0.6
    await once_up(controller, calls.SetCursor("feed", kept=True))
    world.start_archiver("u", RETENTION)
    await until(lambda: read_contents(world.archives["u"]).restorable())
    definition = Definition("ordered" if ordered else "hash", shards=2)
    await once_up(controller, calls.CreateTable(TABLE, definition))
    workload, diary, shelf = (
        Workload(world, ordered),
        Diary(world, not ordered),
        world.archives["u"],
    )
    feed = asyncio.create_task(scenario.keep_feeding(world, diary, lambda _: True))
    shelf.failure_rate, copies = random.choice([0, 0.01]), []
    async with asyncio.TaskGroup() as tasks:
        for number in range(2):
            router = await world.router(f"u-client-{number}")
            tasks.create_task(workload.write([router], KEYS[number::2]))
        meddling = scenario.reshape(world, operator, 1), scenario.change_units(world, operator)
        meddlers = [tasks.create_task(each) for each in (*meddling, scenario.break_things(world))]
        for _ in range(5):
            await asyncio.sleep(2)
            copies.append(dict(shelf.files))
        for meddler in meddlers:
            meddler.cancel()
        scenario.heal(world)
        shelf.failure_rate, workload.running = 0, False
    await until(lambda: scenario.is_at_rest(world))
    await flush(world, "u")
    await until(lambda: diary.versions == {k: h.versions for k, h in workload.histories.items()})
    feed.cancel()

    assert restored(shelf, TABLE, None) == diary.as_of(2**63)
    for files in (*copies, dict(shelf.files)):
        (shelf := Shelf(random)).files = files
        contents = read_contents(shelf)
        first_ns, times = contents.restorable()[0].ended_ns, [at for at, _ in diary.changes]
        within = [ns for ns in map(time_ns_of, times) if first_ns < ns <= contents.through_ns]
        for time_ns in random.sample(within, min(len(within), 4)):
            time_ns -= random.randint(0, 1)
            assert restored(shelf, TABLE, time_ns) == diary.as_of(time_ns)
            world.log("restored")


def test_the_promises_hold_for_any_retained_moment(archive_seed):
    assert any(event[1] == "restored" for event in scenario.simulate(restoring, archive_seed))


class Author:
    """Numbers each key's writes, and remembers which of them must outlive the loss."""

    def __init__(self, world, tables):
        self.random, self.running = world.random, True
        self.written = {(table, key): [None] for table in tables for key in KEYS}
        self.acknowledged = dict.fromkeys(self.written, 0)
        self.safe = dict(self.acknowledged)

    async def write(self, site, own_keys, has_peers):
        random, numbers = self.random, count()
        while self.running:
            table, key = place = random.choice([p for p in self.written if p[1] in own_keys])
            number = next(numbers)
            fields = {"n": number} if random.random() < 0.75 else None
            mutation = Mutation(json.dumps(fields).encode()) if fields else DELETE
            options = {"token": b"%d" % number, "remote": has_peers and random.random() < 0.3}
            self.written[place].append(fields)
            reply = await insist(partial(site.write, table, key, mutation, **options))
            if "version" in reply:
                self.acknowledged[place] = len(self.written[place]) - 1
                if options["remote"]:
                    self.safe[place] = self.acknowledged[place]
            await asyncio.sleep(random.uniform(0, 0.15))

    def allowed(self, place):
        return self.written[place][self.safe[place] :]


async def lose_units(world, site):
    names = world.random.sample(list(site.catalog.members), world.random.choice([1, 1, 2]))
    world.down.update(names)
    for name in names:
        world.network.processes[name].kill()
    while not site.catalog.lost.keys() >= set(names):
        await asyncio.sleep(world.random.uniform(0, 2))
        with suppress(Conflict, *PASSING):
            await ask(site.directory.controller, calls.GiveUpUnit(world.random.choice(names)))
        await world.grow(site.router, len(site.catalog.roster))
    await until(lambda: not site.catalog.rebuilding)


async def crash_some(world):
    while True:
        await asyncio.sleep(world.random.uniform(0, 3))
        world.random.choice(list(world.network.processes.values())).kill()


async def rebuilding(world, names):
    random, federation = world.random, await Federation(world).start(names, units=3)
    sites, tables = list(federation.sites.values()), ["timeline", "eventual"]
    world.start_archiver((here := random.choice(sites)).name, RETENTION)
    for table in tables:
        await federation.create(
            table, kind=random.choice(["ordered", "hash"]), consistency=table, shards=3
        )
    author = Author(world, tables)
    async with asyncio.TaskGroup() as tasks:
        for number, site in enumerate(sites * 2):
            tasks.create_task(author.write(site, KEYS[number :: 2 * len(sites)], len(sites) > 1))
        meddling = scenario.reshape(world, here.router, 1), crash_some(world)
        meddlers = [tasks.create_task(each) for each in meddling]
        await asyncio.sleep(random.uniform(1, 4))
        await federation.settle()
        so_far = dict(author.acknowledged)
        await flush(world, here.name)
        author.safe = {place: max(so_far[place], safe) for place, safe in author.safe.items()}
        await asyncio.sleep(random.uniform(0, 1))
        await lose_units(world, here)
        await asyncio.sleep(1)
        for meddler in meddlers:
            meddler.cancel()
        author.running = False
    await asyncio.sleep(3)
    await federation.settle()
    await until(lambda: scenario.is_at_rest(world, here.name))

    for table in tables:
        found = {key: await insist(partial(here.get, table, key)) for key in KEYS}
        for key, fields in found.items():
            assert fields in author.allowed((table, key)), f"{table} {key!r}: a safe write was lost"
            for site in sites:
                assert await insist(partial(site.get, table, key)) == fields, (
                    f"{table} {key!r} differs"
                )
        number = here.catalog.tables[table].table.id
        counted = sum(s.records for state in here.states for s in state.ownership.shards(number))
        assert counted == sum(map(bool, found.values()))

    await flush(world, here.name)  # and the archive goes on, without what was lost
    kept = restored(world.archives[here.name], tables[-1], None)
    numbers = sorted(json.loads(bytes(records.fields_of(each)))["n"] for each in kept.values())
    assert numbers == sorted(fields["n"] for fields in found.values() if fields)


@pytest.mark.parametrize("names", [["east"], ["east", "west"]], ids=len)
def test_the_promises_hold_when_a_unit_is_rebuilt(archive_seed, names):
    scenario.simulate(partial(rebuilding, names=names), archive_seed)
