"""Moves and drains that meet a unit that is down, full or busy."""

import asyncio

import pytest
from msgspec.structs import replace

from sherpa.control import calls
from sherpa.model.errors import Conflict
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from tests.simulation.federation import Site, until
from tests.simulation.scenario import simulate
from tests.simulation.world import SIZES

DRAIN = calls.SetUnitState("u-1", "draining", first=True)


def story(tell):
    """Three units, and a table of two records whose one shard starts on u-1. Copying is slow."""

    async def told(world):
        site = Site(world, "u", await world.start(units=3))
        await control(site, calls.CreateTable("t", Definition("ordered")))
        for key in "az":
            await site.set("t", key, {"pad": "x" * 1000})
        await tell(site)

    def test():
        simulate(told, seed=1, sizes=replace(SIZES, copy_bytes_a_second=100))

    return test


async def control(site, call):
    while await ask(site.directory.controller, call) is False:
        call = replace(call, first=False) if isinstance(call, calls.SetUnitState) else call


def owners(site):
    return [shard.unit for shard in site.catalog.tables["t"].table.shards]


@story
async def test_a_move_that_its_throttle_holds_up_is_not_undone(site):
    await control(site, calls.Reshape("1", "t", 1, calls.MoveWish("u-2")))
    assert owners(site) == ["u-2"]
    assert asyncio.get_running_loop().time() > 20


@story
async def test_a_move_to_a_unit_that_is_down_is_refused(site):
    site.world.network.cut_off = {"u-2"}
    with pytest.raises(Conflict, match="u-2 is down"):
        await control(site, calls.Reshape("1", "t", 1, calls.MoveWish("u-2")))
    assert not site.catalog.operations


@story
async def test_an_undone_move_does_not_hold_up_the_draining_of_its_source(site):
    await ask(site.directory.controller, calls.Reshape("1", "t", 1, calls.MoveWish("u-2")))
    site.world.network.cut_off = {"u-2"}
    await until(lambda: site.catalog.operations[1].phase == "undoing")
    await control(site, DRAIN)
    assert owners(site) == ["u-3"]


@story
async def test_a_drain_passes_over_a_full_unit(site):
    site.world.units["u-2"].writer.checkpointer.disk_full = True
    await control(site, DRAIN)
    assert owners(site) == ["u-3"]


@story
async def test_draining_a_unit_that_is_down_says_so(site):
    site.world.network.cut_off = {"u-1"}
    with pytest.raises(Conflict, match="It is down"):
        await control(site, DRAIN)
