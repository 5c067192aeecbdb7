"""What regions promise, each as a story."""

import asyncio
import logging
from contextlib import suppress
from functools import wraps

import pytest
from msgspec.structs import replace

from sherpa.control import calls
from sherpa.control.region_calls import Shun
from sherpa.model import keys
from sherpa.model.errors import (
    ConditionFailed,
    OutcomeUnknown,
    SherpaError,
    TableNotFound,
    Unavailable,
)
from sherpa.model.mutations import DELETE, Condition, Mutation
from sherpa.model.tables import Definition
from sherpa.replication import evicting
from sherpa.router import batches
from sherpa.rpc.calls import ask
from sherpa.storage.calls import Write
from sherpa.storage.entries import Change
from tests.simulation.federation import Federation, insist, until
from tests.simulation.region_scenarios import follow
from tests.simulation.scenario import simulate
from tests.simulation.world import SIZES

INCREMENT = Mutation(increment=b'{"n":1}')
IN_2099 = 72 * 365 * 86400
both_tables = pytest.mark.parametrize("table", ["t", "e"])


def story(tell):
    """Three regions share a timeline table "t", whose home is east, and an eventual table "e"."""

    @wraps(tell)
    def test(**fixtures):
        async def told(world):
            regions = await Federation(world).start()
            await regions.create("t", kind="ordered")
            await regions.create("e", kind="ordered", consistency="eventual")
            await tell(**fixtures | {"regions": regions})

        simulate(told, seed=1, sizes=replace(SIZES, retained_log_bytes=60_000))

    return test


@pytest.fixture
def regions():
    """`story` fills it in."""


async def everywhere(regions, table, key):
    await regions.settle()
    return [await site.get(table, key) for site in regions.sites.values()]


def freeze_clocks(regions):
    for unit in regions.world.units.values():
        unit.state.clock.wall_ns, unit.state.clock.last_ns = lambda: 0, 2 * 10**18


def lose_row(site, table_id, key):
    for state in site.states:
        state.rows.active.rows[keys.table_prefix(table_id) + key.encode()] = b""


@both_tables
@story
async def test_a_delete_outlives_a_partition_and_a_repair(regions, table):
    await regions.east.set(table, "k", {"n": 1})
    await regions.settle()
    regions.cut("west")
    await regions.east.delete(table, "k")
    await asyncio.sleep(120)
    assert regions.east.annexes() == 1
    regions.heal()
    assert await regions.east.repair(table, regions.west) == 0
    await until(lambda: not any(site.annexes() for site in regions.sites.values()))
    assert await regions.east.repair(table, regions.west) == 0
    assert await everywhere(regions, table, "k") == [None] * 3


@story
async def test_a_tie_has_one_winner_everywhere(regions):
    regions.cut("west")
    freeze_clocks(regions)
    first = await regions.east.set("e", "k", {"a": 1, "b": 2})
    second = await regions.west.set("e", "k", {"a": 2, "b": 1})
    assert first["version"][:16] == second["version"][:16]
    regions.heal()
    assert await everywhere(regions, "e", "k") == [{"a": 2, "b": 1}] * 3


@both_tables
@story
async def test_a_set_follows_a_delete_in_the_same_tick(regions, table):
    freeze_clocks(regions)
    await regions.west.set(table, "k", {"n": 1})
    await regions.west.delete(table, "k")
    await regions.west.set(table, "k", {"m": 2})
    assert await everywhere(regions, table, "k") == [{"m": 2}] * 3


@both_tables
@story
async def test_a_slow_clock_still_overwrites_what_it_has_read(regions, table):
    regions.world.skews["east"] = 60
    await asyncio.sleep(3)
    await regions.east.set(table, "k", {"by": "east"})
    await regions.settle()
    for _ in range(4):  # by the last, west is the master
        await regions.west.set(table, "k", {"by": "west"})
    assert await everywhere(regions, table, "k") == [{"by": "west"}] * 3


@both_tables
@story
async def test_a_write_from_2099_is_reported_and_freezes_nothing(regions, table, caplog):
    regions.world.skews["east"] = IN_2099
    await asyncio.sleep(3)
    future = await regions.east.set(table, "k", {"n": 1})
    regions.world.skews["east"] = 0
    await regions.settle()
    assert "A write from east is stamped 2,270," in caplog.text
    assert (await regions.west.set(table, "k", {"n": 2}))["version"] > future["version"]
    assert (await regions.west.set("e", "other", {}))["version"] < future["version"]
    assert await everywhere(regions, table, "k") == [{"n": 2}] * 3


@story
async def test_a_unit_ignores_a_jump_that_its_controller_does_not_share(regions, caplog):
    before = await regions.east.set("e", "k", {})
    for unit in "east-1", "east-2":
        regions.world.skews[unit] = IN_2099
    await asyncio.sleep(10)
    after = await regions.east.set("e", "k", {})
    assert int(after["version"][:16], 16) - int(before["version"][:16], 16) < 20e9
    assert [r.levelno for r in caplog.records if "ahead of the controller" in r.message] == [
        logging.WARNING
    ] * 2


@story
async def test_a_clock_that_was_set_back_keeps_moving(regions):
    regions.world.skews["east"] = IN_2099
    await asyncio.sleep(3)
    before = await regions.east.set("e", "k", {})
    regions.world.skews["east"] = 0
    await asyncio.sleep(20)
    after = await regions.east.set("e", "k", {})
    assert 9e9 < int(after["version"][:16], 16) - int(before["version"][:16], 16) < 20e9


@story
async def test_mastership_follows_the_writer_and_a_delete_sends_it_home(regions):
    async def master_after(site):
        await site.set("t", "k", {})
        return (await site.record("t", "k"))["master"]

    east, west, eu = regions.sites.values()
    masters = [await master_after(site) for site in (west, eu, eu, west, eu, eu, eu, east)]
    assert masters == ["west"] * 6 + ["eu", "eu"]
    await eu.delete("t", "k")
    regions.cut("east")
    with pytest.raises(Unavailable):
        await eu.set("t", "k", {})


@story
async def test_a_cut_off_region_serves_what_it_can_and_refuses_the_rest(regions):
    await regions.west.set("t", "ours", {"n": 1})
    await regions.east.set("t", "theirs", {"n": 1})
    await regions.settle()
    regions.cut("west")
    newer = await regions.east.set("t", "theirs", {"n": 2})
    await regions.west.write("t", "ours", INCREMENT)
    assert await regions.west.get("t", "ours", latest=True) == {"n": 2}
    assert await regions.west.get("t", "theirs") == {"n": 1}
    for refused in (
        regions.west.get("t", "theirs", latest=True),
        regions.west.get("t", "theirs", min_version=newer["version"].encode()),
        regions.west.set("t", "theirs", {"n": 3}),
        regions.west.set("t", "new", {}),
    ):
        with pytest.raises(Unavailable):
            await refused
    with pytest.raises(OutcomeUnknown):
        await regions.west.write("t", "ours", INCREMENT, token=b"x", remote=True)
    regions.heal()
    again = await regions.west.write("t", "ours", INCREMENT, token=b"x", remote=True)
    assert again["fields"] == {"n": 3}
    assert await everywhere(regions, "t", "theirs") == [{"n": 2}] * 3


@story
async def test_a_write_reaches_all_through_any_region_that_has_it(regions):
    regions.world.network.severed = {("east", "west"), ("west", "east")}
    await regions.east.set("e", "k", {"n": 1})
    await asyncio.sleep(1)
    assert await regions.west.get("e", "k") == {"n": 1}


@story
async def test_a_refusal_is_remembered_by_the_next_master(regions):
    insert = {"condition": Condition(exists=False), "token": b"x"}
    await regions.west.set("t", "k", {})
    with pytest.raises(ConditionFailed):
        await regions.west.set("t", "k", {"late": True}, **insert)
    await regions.west.delete("t", "k")
    await regions.settle()
    with pytest.raises(ConditionFailed):
        await regions.east.set("t", "k", {"late": True}, **insert)


@story
async def test_a_batch_keeps_its_order_while_mastership_moves(regions):
    await regions.east.set("t", "k", {})
    writes = [(b"k", Write(Mutation(b'{"last":%d}' % n, increment=b'{"n":1}'))) for n in range(9)]
    results = await batches.write_many(regions.west.router, "t", writes)
    assert [b'"n":%d}' % n in result for n, result in enumerate(results, 1)] == [True] * 9
    assert await everywhere(regions, "t", "k") == [{"last": 8, "n": 9}] * 3


@story
async def test_only_concurrent_values_that_lose_are_kept(regions):
    lost = []

    async def note(_, events):
        lost.extend(loser[:2] for e in events if isinstance(e, Change) for loser in e.losers)

    feed = await follow(regions.world, regions.eu, note)
    await regions.east.set("e", "k", {"seen": "old", "raced": "old"})
    await regions.settle()
    regions.cut("west")
    await regions.east.set("e", "k", {"raced": "east", "alone": 1, "same": 1})
    await asyncio.sleep(1)
    await regions.west.set("e", "k", {"raced": "west", "seen": "new", "same": 1})
    regions.heal()
    await regions.settle()
    await asyncio.sleep(1)
    assert lost == [("raced", b'"east"')]
    feed.cancel()


@story
async def test_a_peer_that_outran_the_log_repairs_itself(regions, caplog):
    for table in "t", "e":
        await regions.east.set(table, "gone", {})
    await regions.settle()
    regions.cut("west")
    await regions.west.set("e", "k7", {"west": 1})
    for table in "t", "e":
        await regions.east.delete(table, "gone")
        for number in range(400):
            await regions.east.set(table, f"k{number % 50}", {"n": number})
    await asyncio.sleep(30)
    regions.heal()
    assert await everywhere(regions, "e", "k7") == [{"west": 1, "n": 357}] * 3
    assert "outran the log" in caplog.text
    for table in "t", "e":
        found = await regions.west.verify(table)
        assert (found.records, found.differences, found.lagging) == (50, 0, [])


@pytest.mark.parametrize(("table", "table_id"), [("t", 1), ("e", 2)])
@story
async def test_verify_finds_damage_and_repair_mends_it(regions, table, table_id):
    for key in "abc":
        await regions.east.set(table, key, {"n": 1})
    await asyncio.sleep(10)
    lose_row(regions.west, table_id, "b")
    lose_row(regions.east, table_id, "c")
    found = await regions.west.verify(table)
    assert [(d.key, d.region, d.kind) for d in found.examples] == [
        ("b", "east", "only there"),
        ("c", "east", "only here"),
        ("b", "eu", "only there"),
    ]
    assert await regions.west.repair(table, regions.east) == 2
    assert [await regions.west.get(table, key) for key in "abc"] == [{"n": 1}, {"n": 1}, None]


@story
async def test_a_write_that_an_eviction_loses_is_reported_and_forgotten(regions):
    await regions.east.set("t", "k", {"n": 1})
    await regions.settle()
    regions.cut("east")
    lost = await regions.east.write("t", "k", INCREMENT, token=b"x")
    await ask(regions.east.directory.controller, calls.CreateTable("unheard", Definition()))
    await regions.east.set("unheard", "u", {"n": 5})
    await regions.west.evict(regions.east)
    await insist(lambda: regions.eu.set("t", "k", {"n": 10}))
    await ask(regions.west.directory.controller, calls.CreateTable("unheard", Definition()))
    regions.heal()
    await asyncio.sleep(2)
    with pytest.raises(Unavailable, match="was evicted"):
        await regions.east.get("t", "k")
    first, second = await regions.east.rejoin()
    assert first == {
        "table": "t",
        "key": "k",
        "version": lost["version"],
        "write": {"increment": {"n": 1}},
        "record": {"n": 2},
    }
    assert (second["table"], second["key"], second["record"]) == ("unheard", "u", {"n": 5})
    assert await everywhere(regions, "unheard", "u") == [None] * 3
    assert (await regions.east.write("t", "k", INCREMENT, token=b"x"))["fields"] == {"n": 11}


@story
async def test_regions_that_evicted_each_other_can_be_reunited(regions):
    regions.cut("east")
    await regions.west.evict(regions.east)
    await regions.east.evict(regions.west, regions.eu)
    await insist(lambda: regions.east.set("t", "k", {"by": "east"}))
    await insist(lambda: regions.west.set("t", "k", {"by": "west"}))
    regions.heal()
    report = await regions.east.rejoin()
    assert [line["record"] for line in report] == [{"by": "east"}]
    assert await everywhere(regions, "t", "k") == [{"by": "west"}] * 3


@story
async def test_a_table_that_only_an_evicted_region_held_comes_back_with_it(regions):
    await regions.create("own", regions=("eu",))
    await regions.eu.write("own", "k", INCREMENT, token=b"x")
    with pytest.raises(TableNotFound, match="kept only in eu"):
        await regions.west.get("own", "k")
    await regions.west.evict(regions.eu)
    assert await regions.eu.rejoin() == []
    assert (await regions.eu.write("own", "k", INCREMENT, token=b"x"))["fields"] == {"n": 1}
    assert (await insist(lambda: regions.eu.write("own", "k", INCREMENT)))["fields"] == {"n": 2}


@story
async def test_a_new_region_knows_the_idempotency_keys_of_before(regions):
    await regions.east.write("t", "k", INCREMENT, token=b"x")
    south = await regions.add("south")
    for _ in range(3):
        await south.set("t", "k", {})
    assert (await south.write("t", "k", INCREMENT, token=b"x"))["fields"] == {"n": 1}


@story
async def test_rows_that_one_survivor_got_by_repair_reach_the_others(regions):
    regions.cut("east")
    for number in range(800):
        await regions.east.set("t", f"k{number % 50}", {"n": number})
    await asyncio.sleep(30)
    regions.world.network.severed = {("east", "west"), ("west", "east")}
    await insist(lambda: regions.east.set("t", "k7", {"n": 1000}, remote=True))
    regions.cut("east")
    await regions.west.evict(regions.east)
    assert await regions.west.get("t", "k7") == {"n": 1000}
    found = await regions.west.verify("t")
    assert (found.records, found.differences) == (50, 0)


@story
async def test_a_stale_copy_that_rejoins_first_does_not_replace_the_last_good_one(regions):
    await regions.create("pair", regions=("west", "eu"))
    await regions.west.set("pair", "k", {"n": 1}, remote=True)
    await regions.east.evict(regions.west)
    await insist(lambda: regions.eu.set("pair", "k", {"n": 2}))
    await regions.east.evict(regions.eu)
    assert [line["record"] for line in await regions.west.rejoin()] == [{"n": 1}]
    assert await regions.eu.rejoin() == []
    assert await regions.eu.get("pair", "k") == {"n": 2}


@story
async def test_a_write_that_only_evicted_regions_had_is_reported_by_either(regions):
    await regions.east.set("t", "k", {"n": 1})
    await regions.settle()
    regions.cut("eu")
    await regions.west.write("t", "k", INCREMENT)
    await regions.eu.evict(regions.east, regions.west)
    regions.heal()
    regions.cut("east")
    assert [line["record"] for line in await regions.west.rejoin()] == [{"n": 2}]


@story
async def test_a_region_rejoins_without_a_table_that_it_alone_dropped(regions):
    await regions.east.set("t", "k", {"n": 1}, remote=True)
    regions.cut("east")
    await ask(regions.east.directory.controller, calls.DropTable("t"))
    await regions.west.evict(regions.east)
    regions.heal()
    await regions.east.rejoin()
    assert await regions.west.get("t", "k") == {"n": 1}
    with pytest.raises(TableNotFound, match="kept only in"):
        await regions.east.get("t", "k")


@story
async def test_of_two_regions_that_evict_each_other_at_once_one_prevails(regions):
    async def evict(site, other):
        with suppress(SherpaError):
            await evicting.begin(site.directory, [site.directory.atlas.named(other)])

    await asyncio.gather(evict(regions.east, "west"), evict(regions.west, "east"))
    await asyncio.sleep(60)
    states = sorted(region.state for region in regions.eu.catalog.atlas.regions.values())
    assert states == ["active", "active", "evicted"]


@story
async def test_an_eviction_that_fails_at_its_start_is_called_off(regions):
    for site in regions.west, regions.eu:
        await ask(site.directory.controller, Shun([1], sender=2))
    await regions.create("later")
    assert regions.eu.catalog.relations.shunned == ()


@story
async def test_min_version_is_met_by_a_delete_without_the_home(regions):
    await regions.west.set("t", "k", {})
    version = (await regions.west.delete("t", "k"))["version"].encode()
    regions.cut("east")
    assert await regions.west.get("t", "k", min_version=version) is None


@story
async def test_a_batch_that_deletes_and_inserts_one_key_takes_few_round_trips(regions):
    writes = [(b"k", Write(INCREMENT if n % 2 else DELETE)) for n in range(200)]
    results = await batches.write_many(regions.west.router, "t", writes)
    assert not [result for result in results if b"error" in result]
