"""The feed's promises, each as a story."""

import asyncio
from functools import partial, wraps

import pytest
from msgspec.structs import replace

from sherpa.control import calls
from sherpa.feed.feed import Feed, close_cursor, open_cursor
from sherpa.model.errors import CursorExpired
from sherpa.model.mutations import DELETE, Mutation
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import answer_to
from sherpa.storage.calls import Write
from tests.simulation.scenario import simulate
from tests.simulation.world import SIZES

RETAINED_BYTES = 40_000


class Region:
    """Two units, and a table whose one shard starts on u-1."""

    async def start(self, world):
        self.world, self.router = world, await world.start(units=2)
        self.directory, self.events = self.router.directory, []
        await self.control(calls.CreateTable("t", Definition("ordered")))

    async def control(self, call):
        while await ask(self.directory.controller, call) is False:
            pass

    async def write(self, mutation, times=1):
        for _ in range(times):
            await answer_to(partial(self.router.send, "t", b"k", Write(mutation)))

    def follow(self, start, **options):
        async def sink(_, events):
            self.events += ("put" if event.record else "delete" for event in events)

        return asyncio.create_task(Feed(self.directory, sink, start, **options).run())

    def log_bytes(self):
        return sum(file.size() for file in self.world.disks["u-1"].files.values())


def story(tell):
    @wraps(tell, assigned=("__name__", "__module__"))
    def test():
        async def told(world):
            region = Region()
            await region.start(world)
            await tell(region)

        simulate(told, seed=1, sizes=replace(SIZES, retained_log_bytes=RETAINED_BYTES))

    del test.__wrapped__  # or pytest would look for a fixture
    return test


@story
async def test_a_delete_after_a_move_waits_for_the_put_before_it(region):
    await open_cursor(region.directory, "c")
    await region.write(Mutation())
    await region.control(calls.Reshape("1", "t", 1, calls.MoveWish("u-2")))
    await region.write(DELETE)
    region.follow("c", share="u-2".__eq__)
    await asyncio.sleep(60)
    assert region.events == []
    region.follow("c", share="u-1".__eq__)
    await asyncio.sleep(5)
    assert region.events == ["put", "delete"]  # and nothing for the copied row


@story
async def test_a_named_cursor_holds_the_log_through_checkpoints_and_a_crash(region):
    await open_cursor(region.directory, "c")
    await region.write(Mutation(), times=100)
    await asyncio.sleep(30)
    region.world.network.processes["u-1"].kill()
    first = region.follow("c")
    await asyncio.sleep(30)
    first.cancel()
    region.follow("c")
    await asyncio.sleep(30)
    assert region.events == ["put"] * 100
    assert region.log_bytes() <= 2 * SIZES.segment_bytes


@story
async def test_a_stopped_reader_cannot_fill_the_disk_and_is_told_what_it_missed(region):
    await open_cursor(region.directory, "c")
    await region.write(Mutation(), times=1000)
    await asyncio.sleep(30)
    assert region.log_bytes() <= RETAINED_BYTES + 3 * SIZES.segment_bytes
    with pytest.raises(CursorExpired):
        await region.follow("c")
    assert region.events == []


@story
async def test_an_unnamed_feed_holds_nothing(region):
    await region.write(Mutation(), times=200)
    await asyncio.sleep(30)
    with pytest.raises(CursorExpired):
        await region.follow({})


@story
async def test_a_unit_stays_until_its_log_is_read(region):
    for name in ("read", "abandoned"):
        await open_cursor(region.directory, name)
    await region.write(Mutation())
    await ask(region.directory.controller, calls.SetUnitState("u-1", "leaving", first=True))
    region.follow("read")
    await asyncio.sleep(60)
    assert (region.events, region.world.catalog.retired) == (["put"], {})
    await close_cursor(region.directory, "abandoned")
    await region.write(DELETE)
    await asyncio.sleep(10)
    assert (region.events, [*region.world.catalog.retired]) == (["put", "delete"], ["u-1"])
    with pytest.raises(CursorExpired, match="u-1 was removed"):
        await region.follow({})


@story
async def test_a_cursor_holds_the_log_of_a_unit_that_joins_later(region):
    await open_cursor(region.directory, "c")
    await region.world.grow(region.router, 3)
    await asyncio.sleep(1)
    await region.control(calls.Reshape("1", "t", 1, calls.MoveWish("u-3")))
    await region.write(Mutation(), times=100)
    await asyncio.sleep(30)
    region.follow("c")
    await asyncio.sleep(5)
    assert region.events == ["put"] * 100


@story
async def test_a_reader_that_its_twin_has_overtaken_goes_on_from_the_cursor(region):
    async def slow_sink(_, events):
        await let_go.wait()
        seen.extend(events)

    let_go, seen = asyncio.Event(), []
    await open_cursor(region.directory, "c")
    slow, twin = (
        asyncio.create_task(Feed(region.directory, slow_sink, "c").run()),
        region.follow("c"),
    )
    await region.write(Mutation(), times=200)
    await asyncio.sleep(30)
    twin.cancel()
    let_go.set()
    await region.write(DELETE)
    await asyncio.sleep(5)
    assert not slow.done() and not seen[-1].record
