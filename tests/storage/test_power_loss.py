"""The power goes at every step of commits, segment changes, checkpoints and recovery itself."""

import asyncio
from contextlib import suppress
from itertools import count
from pathlib import Path
from random import Random

import pytest

from sherpa.storage.store import Store
from tests.storage import simulated_disk
from tests.storage.rig import Rig, deleting, setting
from tests.storage.simulated_disk import PowerCut, folder_in_memory

FATES = {
    "all lost": lambda random: False,
    "all kept": lambda random: True,
    "some kept": lambda random: random.random() < 0.7,
}


def script():
    """Writes, and the table after each number of them. No two of those tables are alike."""
    random, writes, tables = Random(7), [], [{}]
    for number in range(48):
        key, token, table = random.choice("abcdefgh"), b"%d" % number, dict(tables[-1])
        if key in table and len(table) > 3 and random.random() < 0.3:
            writes.append(deleting(key, token))
            del table[key]
        else:
            writes.append(setting(key, token, fields={"last": number}, increment={"n": 1}))
            table[key] = {"last": number, "n": table.get(key, {"n": 0})["n"] + 1}
        tables.append(table)
    return writes, tables


WRITES, TABLES = script()


class History:
    def __init__(self, rig):
        self.rig = rig
        self.answers = {}
        self.promised = 0  # how many writes a reply or a read has shown

    async def write_all(self):
        async def write(number):
            answer = await self.rig.ask(WRITES[number])
            assert self.answers.setdefault(number, answer) == answer
            self.promised = max(self.promised, number + 1)

        async with asyncio.TaskGroup() as tasks:
            for number in range(len(WRITES)):
                tasks.create_task(write(number))
                for _ in range(number % 5):
                    await asyncio.sleep(0)
                await self.look()

    async def look(self):
        shown = await self.rig.contents()
        assert shown in TABLES[self.promised :], "a write was lost, skipped or doubled"
        self.promised = TABLES.index(shown, self.promised)
        (shard,) = self.rig.unit.state.ownership.shards()
        assert shard.records == len(shown)


async def survive(cuts, fate):
    """Whether the run was long enough to meet the last cut."""
    with folder_in_memory() as folder:
        return await survive_on(Rig(Path(folder)), cuts, fate)


async def survive_on(rig, cuts, fate):
    history, random = History(rig), Random(str(cuts))
    for cut in cuts:
        rig.disk.cut_at = cut
        with suppress(PowerCut):
            async with rig.running():
                await history.look()
                await history.write_all()
                await rig.checkpoint()
        met = rig.disk.steps >= cut
        rig.disk.restart(lambda: fate(random))
    async with rig.running():
        await history.look()
        await history.write_all()  # again, with the same idempotency keys
        assert await rig.contents() == TABLES[-1]
    return met


@pytest.mark.parametrize("fate", FATES)
async def test_no_acknowledged_write_is_lost_at_any_step(fate):
    for step in count(1):
        if not await survive([step], FATES[fate]):
            break
    assert step > 100


@pytest.mark.parametrize("first", range(5, 130, 9))
async def test_nor_when_the_power_goes_again_during_recovery(first):
    for second in range(1, 16):
        assert await survive([first, second], FATES["some kept"])


async def test_a_missing_sync_would_be_caught(monkeypatch):
    monkeypatch.setattr(simulated_disk.File, "write_synced", simulated_disk.File.write)
    with pytest.raises(AssertionError, match="a write was lost"):
        await survive([25], FATES["all lost"])


def test_lmdb_syncs_what_the_simulation_assumes_it_does(tmp_path):
    store = Store(tmp_path)
    flags = store._env.flags()
    store.close()
    assert (flags["sync"], flags["metasync"], flags["writemap"]) == (True, True, False)
