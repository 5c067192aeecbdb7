"""Orders of events that random faults seldom hit."""

from asyncio import sleep  # on virtual time

import pytest

from sherpa.dfs import calls
from sherpa.dfs.datanode.datanode import Datanode
from sherpa.model.errors import BadRequest, SherpaError
from tests.simulation import dfs_world
from tests.simulation.dfs_scenario import shrink
from tests.simulation.dfs_world import DATANODES, NAMENODE, DfsWorld
from tests.simulation.scenario import simulate

DATA = bytes(range(250)) * 2


def story(tell):
    """`tell` gets a DFS that holds /f, and that file's only block."""

    @pytest.mark.parametrize("run", [1, 2])
    def test(monkeypatch, run):
        async def told(world):
            dfs = DfsWorld(world)
            await sleep(2)
            await dfs.ask("PUT", "/f?op=CREATE", DATA)
            await sleep(2)
            await tell(dfs, last_block(dfs), monkeypatch)

        shrink(monkeypatch)
        simulate(told, run)

    return test


def last_block(dfs):
    return dfs.namenode.space.tree.file(("f",)).blocks[-1]


def wipe(dfs, name):
    dfs.to_wipe.add(name)
    dfs.processes[name].kill()


def cut_off(dfs, *names):
    dfs.world.network.cut_off = set(names)


async def content(dfs):
    return await dfs.ask("GET", "/f?op=OPEN")


@story
async def test_nothing_is_dropped_on_the_word_of_a_wiped_datanode(dfs, block, monkeypatch):
    async def slow_to_report(datanode, call, answer=Datanode._answer):
        await sleep(0.6 * isinstance(call, calls.ListReplicas))
        return await answer(datanode, call)

    cut_off(dfs, *(absent := block.holders[1:]))
    await sleep(1)
    await dfs.ask("PUT", "/f?op=SETREPLICATION&replication=1")
    for name in absent:
        wipe(dfs, name)
    await sleep(10)
    monkeypatch.setattr(Datanode, "_answer", slow_to_report)
    cut_off(dfs)
    await sleep(10)
    assert await content(dfs) == DATA


@story
async def test_a_spare_replica_that_has_become_the_last_is_kept(dfs, block, _):
    before = set(block.holders)
    await dfs.ask("PUT", "/f?op=SETREPLICATION&replication=1")
    while len(block.holders) > 1:
        await sleep(0.0001)
    cut_off(dfs, *before - set(block.holders))
    await sleep(5)
    wipe(dfs, block.holders[0])
    await sleep(10)
    cut_off(dfs)
    await sleep(5)
    assert await content(dfs) == DATA


@story
async def test_an_append_that_is_given_up_outdates_no_replica(dfs, block, _):
    only = block.holders[0]
    lease = (await dfs.ask("PUT", "/f?op=LEASE&mode=append"))["lease"]
    cut_off(dfs, *set(DATANODES) - {only})
    await sleep(1)
    await dfs.ask("POST", f"/f?op=WRITE&lease={lease}&offset={len(DATA)}&then=pause", b"z")
    await dfs.ask("PUT", f"/f?op=RELEASE&lease={lease}")
    wipe(dfs, only)
    await sleep(1)
    cut_off(dfs)
    await sleep(10)
    assert await content(dfs) == DATA
    assert len(block.holders) == 3


@story
async def test_an_append_makes_up_for_lost_replicas_before_it_is_answered(dfs, block, _):
    cut_off(dfs, *(lost := block.holders[1:]))
    await sleep(1)
    await dfs.ask("POST", "/f?op=APPEND", b"more")
    assert len(block.holders) == 3 and not set(lost) & set(block.holders)
    wipe(dfs, block.holders[0])
    await sleep(1)
    assert await content(dfs) == DATA + b"more"


@story
async def test_an_append_that_took_effect_is_not_reported_as_refused(dfs, block, _):
    def dying_before_it_answers(call, respond, send=dfs.namenode.send):
        is_last = isinstance(call, calls.SaveBlock)
        send(call, (lambda _: dfs.processes[NAMENODE].kill()) if is_last else respond)

    cut_off(dfs, min(set(DATANODES) - set(block.holders)))  # which draws out safe mode
    await sleep(1)
    dfs.namenode.send = dying_before_it_answers
    await dfs.ask("POST", "/f?op=APPEND", b"more")
    await sleep(10)
    assert await content(dfs) == DATA + b"more"


@story
async def test_an_append_that_was_cut_short_does_not_prolong_safe_mode(dfs, block, monkeypatch):
    async def cut_short(body, size, read=dfs_world.Body.read):
        if len(data := await read(body, size)) < size:
            await sleep(0.05)
            raise BadRequest("cut short")
        return data

    monkeypatch.setattr(dfs_world.Body, "read", cut_short)
    with pytest.raises(SherpaError, match="cut short"):
        await dfs.ask("POST", "/f?op=APPEND", DATA)
    cut_off(dfs, min(set(DATANODES) - set(block.holders)))
    dfs.processes[NAMENODE].kill()
    await sleep(15)
    assert dfs.namenode.safety.reason() is None
    assert len(last_block(dfs).holders) == 3


@story
async def test_the_most_endangered_blocks_are_restored_first(dfs, _, monkeypatch):
    for number in range(60):
        await dfs.ask("PUT", f"/{number}?op=CREATE", b"x")
    healer, replicas_at_each_copy = dfs.namenode.healer, {}

    def noting(block, target, instead_of, copy=healer.copy):
        replicas_at_each_copy.setdefault(block.id, len(dfs.namenode.members.alive(block.holders)))
        return copy(block, target, instead_of)

    monkeypatch.setattr(healer, "copy", noting)
    await dfs.ask("PUT", "/?op=SAFEMODE&action=enter")
    cut_off(dfs, *DATANODES[:2])
    await sleep(5)
    await dfs.ask("PUT", "/?op=SAFEMODE&action=leave")
    await sleep(10)
    assert list(replicas_at_each_copy.values()) == sorted(replicas_at_each_copy.values())
    assert set(replicas_at_each_copy.values()) == {1, 2}
    assert (await dfs.ask("GET", "/?op=FSCK"))["blocks"] == {"healthy": 61}


@story
async def test_a_new_datanode_under_a_retired_name_serves(dfs, block, _):
    await dfs.ask("PUT", f"/?op=DECOMMISSION&datanode={(name := block.holders[0])}")
    await sleep(5)
    assert dfs.namenode.space.duties[name] == "retired"
    wipe(dfs, name)
    await sleep(10)
    assert dfs.namenode.space.duties[name] == "serving"


@story
async def test_a_late_read_of_a_deleted_block_is_forgotten(dfs, block, _):
    replicas = dfs.replicas[block.holders[0]]
    await dfs.ask("DELETE", "/f?op=DELETE")
    await sleep(3)
    with pytest.raises(SherpaError):
        await replicas.read(block.version(), 0, 3)
    await sleep(3)
    assert not replicas.damaged


@story
async def test_an_upload_whose_lease_was_granted_unheard_goes_on(dfs, _, monkeypatch):
    def dying_before_it_answers(call, respond, send=dfs.namenode.send):
        is_first = isinstance(call, calls.StartWriting)
        send(call, (lambda _: dfs.processes[NAMENODE].kill()) if is_first else respond)

    monkeypatch.setattr(dfs_world, "RESTART_SECONDS", [0.05])
    dfs.namenode.send = dying_before_it_answers
    await dfs.ask("POST", "/f?op=APPEND", b"more")
    assert await content(dfs) == DATA + b"more"


def test_writes_go_on_when_a_machine_with_a_namenode_and_a_datanode_is_lost(monkeypatch):
    async def told(world):
        await world.start(units=0)
        dfs = DfsWorld(world)
        await sleep(3)
        await dfs.ask("PUT", "/f?op=CREATE", DATA)
        lost = {world.catalog.namenode.primary, last_block(dfs).holders[0]}
        world.down |= lost
        for name in lost:
            dfs.processes[name].kill()
        await sleep(6)
        await dfs.ask("POST", "/f?op=APPEND", b"more")
        assert await content(dfs) == DATA + b"more"

    shrink(monkeypatch)
    monkeypatch.setattr(dfs_world, "PATIENCE_SECONDS", 30)
    simulate(told, seed=1, standbys=1)
