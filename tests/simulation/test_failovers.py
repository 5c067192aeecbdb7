"""Every kind of run again, with standbys; bugs planted in them; and what chance seldom brings."""

import asyncio
import shutil
from contextlib import suppress
from copy import deepcopy
from functools import partial

import pytest
from msgspec.structs import replace

from sherpa.control.calls import CreateTable, MoveWish, Reshape
from sherpa.control.joining import once_up
from sherpa.model.errors import Conflict, OutcomeUnknown, Unavailable
from sherpa.model.keys import table_prefix
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from sherpa.standby.calls import GRACE_SECONDS, Claim, Dismiss, HandOver, Overrule, Ping
from sherpa.standby.keeper import Keeper
from sherpa.standby.leading import Primary
from sherpa.storage import following
from sherpa.storage.calls import Get
from tests.simulation.dfs_scenario import files_under_faults, shrink
from tests.simulation.federation import Site, until
from tests.simulation.region_scenarios import regions_at_once
from tests.simulation.scenario import complaint, everything_at_once, simulate
from tests.simulation.test_streams import LONG_LOG, one_region
from tests.simulation.workload import TABLE
from tests.simulation.world import address


def test_the_promises_hold_through_failovers(monkeypatch, standby_seed):
    story, options = everything_at_once, {"standbys": 1 + (standby_seed % 3 == 0)}
    match standby_seed % 10:
        case 0:
            story = partial(everything_at_once, faults=False)  # switchovers must cost no error
        case 1:
            story = regions_at_once
        case 2 | 3:
            story, options["sizes"] = one_region, LONG_LOG
        case 4 | 5:
            story = files_under_faults
            shrink(monkeypatch)
    assert any(event[1] == "wrote" for event in simulate(story, standby_seed, **options))


async def pair(world, units=1):
    """Writes a record. Returns the site, and the primary and standby of its unit."""
    site = Site(world, "u", await world.start(units=units))
    await once_up(site.directory.controller, CreateTable(TABLE, Definition(shards=1)))
    await whole(world)
    await site.set(TABLE, "k", {"n": 1})
    lineup = world.catalog.members["u-1"]
    return site, lineup.primary, next(name for name in lineup.copies if name != lineup.primary)


async def whole(world):
    await until(lambda: all(len(each.in_sync) == 2 for each in world.lineups) and world.units)


def stop(world, *names):
    world.down |= {*names}
    for name in names:
        world.network.processes[name].kill()


async def switch_over(site, standby):
    await ask(site.directory.units["u-1"], HandOver(standby))
    assert site.catalog.members["u-1"].primary == standby


def story(tell):
    def test():
        simulate(tell, seed=1, standbys=1)

    return test


@story
async def test_a_unit_that_is_whole_needs_no_controller(world):
    site, _, standby = await pair(world)
    stop(world, "u-controller")
    await asyncio.sleep(60)
    await site.set(TABLE, "k", {"n": 2})
    assert await site.get(TABLE, "k") == {"n": 2}

    stop(world, standby)  # which, for all that the primary knows, has been promoted
    await asyncio.sleep(2)
    with pytest.raises(Unavailable):
        await site.get(TABLE, "k")
    world.down.remove("u-controller")
    assert await site.get(TABLE, "k") == {"n": 2}


@story
async def test_a_standby_that_is_out_of_sync_is_never_promoted(world):
    site, primary, standby = await pair(world)
    stop(world, standby)
    await site.set(TABLE, "k", {"n": 2})
    stop(world, primary)
    world.down.remove(standby)
    await asyncio.sleep(60)
    with pytest.raises(Unavailable):
        await site.get(TABLE, "k")
    with pytest.raises(Conflict, match="is in sync"):
        await ask(site.directory.controller, Dismiss("u-1", primary))
    world.down.clear()
    assert await site.get(TABLE, "k") == {"n": 2}


@pytest.mark.parametrize("role", ["primary", "standby"])
def test_an_older_image_that_starts_first_gives_way(role):
    async def tell(world):
        site, primary, standby = await pair(world)
        restored = primary if role == "primary" else standby
        older = deepcopy(world.disks[restored])
        for number in range(2, 5):
            await site.set(TABLE, "k", {"n": number})
        stop(world, primary, standby)
        await asyncio.sleep(0.01)
        world.disks[restored] = older
        shutil.rmtree(world.folder / restored)
        world.down.remove(restored)
        await asyncio.sleep(GRACE_SECONDS - 1)
        world.down.clear()
        await asyncio.sleep(10)
        assert await site.get(TABLE, "k") == {"n": 4}
        await whole(world)

    simulate(tell, seed=1, standbys=1)


@story
async def test_a_machine_that_was_replaced_cannot_claim_in_its_successor_s_name(world):
    site, primary, standby = await pair(world)
    replaced = replace(world.catalog.members["u-1"].copies[standby], id=1)
    assert (
        await ask(site.directory.controller, Claim("u-1", replaced, primary))
    ).primary == primary


@story
async def test_a_primary_whose_disk_hangs_is_replaced(world):
    site, primary, standby = await pair(world)
    world.keepers[primary].replica.log._commits = lambda _: asyncio.Event().wait()
    with pytest.raises(OutcomeUnknown):
        await site.set(TABLE, "k", {"n": 2})
    await until(lambda: world.catalog.members["u-1"].primary == standby)
    await site.set(TABLE, "k", {"n": 3})


@story
async def test_a_switchover_to_a_standby_that_dies_is_undone(world):
    site, primary, standby = await pair(world)
    world.network.processes[standby].freeze()
    await switch_over(site, standby)
    stop(world, standby)
    await until(lambda: world.catalog.members["u-1"].primary == primary)
    assert await site.get(TABLE, "k") == {"n": 1}


async def losing_the_primary_at_once(world):
    site, primary, standby = await pair(world)
    world.network.blocked = {(primary, standby), (primary, "u-controller")}
    with suppress(OutcomeUnknown):
        await site.set(TABLE, "k", {"n": 2})
        stop(world, primary)
        await until(lambda: world.catalog.members["u-1"].primary == standby)
        assert await site.get(TABLE, "k") == {"n": 2}, "lost"


async def reading_from_a_primary_that_is_cut_off(world):
    site, primary, standby = await pair(world)
    unaware = Site(world, "u", await world.router("u-client"))
    world.network.blocked = {(primary, standby), (primary, "u-controller")}
    await until(lambda: world.catalog.members["u-1"].primary == standby)
    await site.directory.refresh()
    await site.set(TABLE, "k", {"n": 2})
    assert await unaware.get(TABLE, "k") == {"n": 2}, "stale"


async def a_shard_that_returns_before_a_standby_has_cleared_it(world):
    site, _, standby = await pair(world, units=2)
    checkpointer = world.keepers[standby].replica.writer.checkpointer
    await checkpointer.checkpoint()
    async with checkpointer._one_at_a_time:
        await move(site, "u-2")
        await site.delete(TABLE, "k")
        moving = asyncio.create_task(move(site, "u-1"))
        await asyncio.sleep(2)
    await moving
    await whole(world)
    await switch_over(site, standby)
    assert await site.get(TABLE, "k") is None, "revived"


async def move(site, to):
    while not await ask(site.directory.controller, Reshape(to, TABLE, 1, MoveWish(to))):
        pass
    await site.directory.refresh()


def copy_in_the_background(primary, copying=Primary.copy_unsettled):
    copying(primary)


def serve_without_a_lease(keeper):
    return keeper._primary is not None and keeper._primary._is_open


@pytest.mark.parametrize(
    ("tell", "bug", "symptom"),
    [
        (losing_the_primary_at_once, (Primary, "copy_unsettled", copy_in_the_background), "lost"),
        (
            reading_from_a_primary_that_is_cut_off,
            (Keeper, "may_serve", serve_without_a_lease),
            "stale",
        ),
        (
            a_shard_that_returns_before_a_standby_has_cleared_it,
            (following, "_arriving_in", lambda _: []),
            "revived",
        ),
    ],
    ids=["no wait", "no lease", "no clearing"],
)
def test_a_story_holds_but_for_a_planted_bug(monkeypatch, tell, bug, symptom):
    simulate(tell, seed=1, standbys=1)
    monkeypatch.setattr(*bug)
    assert symptom in complaint(tell, seed=1, standbys=1)


@story
async def test_a_copy_that_was_overruled_keeps_what_only_it_has(world):
    site, primary, standby = await pair(world)
    stop(world, standby)
    for number in range(2, 5):
        await site.set(TABLE, "k", {"n": number})
    stop(world, primary)
    world.down.remove(standby)
    await ask(site.directory.controller, Overrule("u-1", standby))
    assert await site.get(TABLE, "k") == {"n": 1}
    for number in range(100):  # so that its log no longer holds the place where they parted
        await site.set(TABLE, "other", {"text": str(number) * 200})
    await asyncio.sleep(30)
    assert await world.keepers[standby].replica.log.first_offset() > 0
    stop(world, standby)
    world.down.clear()
    await asyncio.sleep(30)
    assert world.catalog.members["u-1"].in_sync == (standby,)
    assert await ask(site.directory.link_to(address(primary)), Ping()) == "diverged"
    assert b'"n":3' in world.keepers[primary].replica.state.rows.get(storage_key(site, "k"))


def storage_key(site, key):
    site.directory.routes[TABLE].address(call := Get(), key.encode())
    return table_prefix(call.table) + call.place
