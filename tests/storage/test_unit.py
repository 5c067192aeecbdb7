"""What a unit promises between a request and its commit."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from sherpa.model import keys, limits
from sherpa.model.errors import ConditionFailed, Conflict, DiskFull, NotOwner, Overloaded
from sherpa.model.mutations import Condition
from sherpa.model.tables import Shard, Table
from sherpa.storage import calls
from sherpa.storage.archive_calls import Refill
from tests.storage.rig import TABLE, TINY, Rig, deleting, setting

MINUTE_NS = 60 * 10**9
pytestmark = pytest.mark.looptime


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


async def started(rig, *calls):
    """Their answers-to-be, once the unit has done all that it can with them."""
    tasks = [asyncio.create_task(rig.ask(call)) for call in calls]
    await asyncio.wait(tasks, timeout=1)
    return tasks


def stored_keys(rig):
    return list(rig.unit._store.keys_in(b"\x00", b"\xff", descending=False))


async def test_nothing_shows_a_write_before_it_is_on_disk(rig):
    async with rig.running():
        rig.disk_ready.clear()
        write = setting("k", b"once", fields={"n": 1})
        refusal = setting("k", condition=Condition(exists=False))
        tasks = await started(rig, write, refusal, write, deleting("absent"))
        assert not any(task.done() for task in tasks)
        assert (await rig.get("k"), await rig.contents()) == (None, {})

        rig.disk_ready.set()
        first, refused, repeat, _ = await asyncio.gather(*tasks, return_exceptions=True)
        assert first == repeat
        assert isinstance(refused, ConditionFailed)
        assert await rig.get("k") == {"n": 1}


async def test_writes_that_arrive_together_share_a_sync_and_build_on_each_other(rig):
    async with rig.running():
        before = rig.disk.steps
        await rig.ask(setting("alone"))
        one_commit = rig.disk.steps - before
        await asyncio.gather(*(rig.ask(setting("k", increment={"n": 1})) for _ in range(3)))
        assert await rig.get("k") == {"n": 3}
        assert rig.disk.steps - before <= 2 * one_commit + 6  # a spare segment may be made too


async def test_writers_wait_for_room_and_then_are_refused(rig):
    async with rig.running():
        rig.disk_ready.clear()
        tasks = await started(rig, *(setting(f"k{n}", fields={"n": n}) for n in range(200)))
        assert rig.unit.writer.committer.filling.weight < 2 * TINY.batch_weight
        await asyncio.wait(tasks, timeout=limits.WRITE_WAIT_SECONDS)
        rig.disk_ready.set()
        answers = await asyncio.gather(*tasks, return_exceptions=True)
        accepted = {json.loads(each)["key"] for each in answers if isinstance(each, bytes)}
        assert sum(isinstance(each, Overloaded) for each in answers) == 200 - len(accepted) > 150
        assert set(await rig.contents()) == accepted


async def test_a_full_disk_refuses_writes_until_there_is_room(rig):
    async with rig.running():
        rig.disk.capacity = 0
        written = 0
        with pytest.raises(DiskFull):
            while written < 100:
                await rig.ask(setting("k", increment={"n": 1}))
                written += 1
        assert await rig.get("k") == {"n": written}
        assert (await rig.ask(calls.Report())).disk_full
        rig.disk.capacity = None
        await rig.ask(setting("k", increment={"n": 1}))
        assert not (await rig.ask(calls.Report())).disk_full
    async with rig.running():
        assert await rig.get("k") == {"n": written + 1}


async def test_versions_rise_though_the_clock_goes_back_across_a_restart(rig):
    versions = []
    for checkpoint in (False, True, False):
        async with rig.running():
            for write in (setting("k"), deleting("k")):
                versions.append(json.loads(await rig.ask(write))["version"])
            if checkpoint:
                await rig.checkpoint()
        rig.wall_ns -= 60 * MINUTE_NS
    assert versions == sorted(set(versions))


@pytest.mark.parametrize("minutes_in", [0, 5, 9.99])
async def test_an_idempotency_key_lasts_ten_minutes_and_then_frees_its_space(rig, minutes_in):
    write = setting("k", b"token", increment={"n": 1})
    rig.wall_ns += int(minutes_in * MINUTE_NS)
    async with rig.running():
        first = await rig.ask(write)
        rig.wall_ns += 10 * MINUTE_NS
        await rig.checkpoint()
    async with rig.running():
        assert await rig.ask(write) == first
        with pytest.raises(Conflict):
            await rig.ask(setting("k", b"token", increment={"n": 2}))
        remembering = len(stored_keys(rig))
        rig.wall_ns += 10 * MINUTE_NS
        await rig.checkpoint()
        assert len(stored_keys(rig)) == remembering - 1
        assert json.loads(await rig.ask(write))["fields"] == {"n": 2}


async def test_a_late_copy_of_a_refused_write_is_refused_too(rig):
    async with rig.running():
        write = setting("k", b"token", Condition(exists=True), fields={"late": True})
        for _ in range(2):
            with pytest.raises(ConditionFailed):
                await rig.ask(write)
            await rig.ask(setting("k"))
        assert await rig.get("k") == {}


async def test_a_dropped_table_frees_its_rows_and_cannot_be_revived(rig):
    async with rig.running():
        await rig.ask(setting("checkpointed"))
        await rig.checkpoint()
        await rig.ask(setting("recent"))
        rig.disk_ready.clear()
        (drop,) = await started(rig, calls.DropShards(TABLE.id))
        (late,) = await started(rig, setting("late"))
        assert isinstance(late.exception(), NotOwner)
        rig.disk_ready.set()
        await drop
    async with rig.running():  # which asks for the table to be created again
        with pytest.raises(NotOwner):
            await rig.contents()
        await rig.checkpoint()
        assert not [key for key in stored_keys(rig) if key.startswith(b"\0\0\0\1")]


async def test_a_unit_serves_only_the_shards_that_its_log_gave_it(rig):
    shards = (Shard(2, b"", b"m", "unit"), Shard(3, b"m", b"\xff" * 9, "another"))
    async with rig.running():
        await rig.ask(calls.CreateShards(Table(2, "u", TABLE.definition, shards)))
        mine, theirs = setting("a"), setting("m")
        mine.table = theirs.table = 2
        await rig.ask(mine)
        for call in (theirs, calls.Get(None, 2, b"m")):
            with pytest.raises(NotOwner):
                await rig.ask(call)


async def test_a_replaced_archiver_cannot_put_old_rows_over_new_ones(tmp_path):
    table = replace(TABLE, id=2, shards=())
    key = keys.table_prefix(table.id) + b"k"
    async with Rig(tmp_path).running() as rig:
        await rig.ask(Refill(table, {key: b"new"}, attempt=8))
        with pytest.raises(Conflict):
            await rig.ask(Refill(table, {key: b"old"}, attempt=7))
        assert rig.unit.state.rows.get(key) == b"new"
