"""How long a move holds writes, in virtual time, when nothing fails."""

import asyncio

import pytest

from sherpa.control import calls
from sherpa.model.errors import NotOwner
from sherpa.model.tables import Definition
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from tests.simulation.federation import Site
from tests.simulation.scenario import simulate

# A message or a sync takes up to 3 ms here, and a handover is a dozen or so in a row.
LONGEST_HOLD_SECONDS = 0.07


def test_a_handover_waits_for_its_own_steps_and_for_no_timer():
    simulate(move_to_and_fro_under_one_writer, seed=1)


async def move_to_and_fro_under_one_writer(world):
    site = Site(world, "u", await world.start(units=2))
    controller, waits = site.directory.controller, []
    await ask(controller, calls.CreateTable("t", Definition("ordered")))

    async def write():
        while True:
            began = now()
            await site.set("t", "k", {"n": len(waits)})
            waits.append(now() - began)

    writing = asyncio.create_task(write())
    for number, unit in enumerate(["u-2", "u-1"] * 20):
        assert await ask(controller, calls.Reshape(str(number), "t", 1, calls.MoveWish(unit)))
        await asyncio.sleep(0.5)
    writing.cancel()
    assert max(waits) < LONGEST_HOLD_SECONDS


@pytest.mark.parametrize("held_seconds", [0.1, 0.2, 0.4])
def test_a_refused_call_goes_through_soon_after_the_map_changes(held_seconds):
    async def story(world):
        directory = (await world.start(units=1)).directory
        await ask(directory.controller, calls.CreateTable("t", Definition("ordered")))

        async def refuse_until_split(route):
            if len(route.table.shards) == 1:
                raise NotOwner("")

        call = asyncio.create_task(directory.routed("t", refuse_until_split))
        await asyncio.sleep(held_seconds)
        await ask(directory.controller, calls.Reshape("1", "t", 1, calls.SplitWish("k")))
        await asyncio.wait_for(call, 0.02 + held_seconds / 4)

    simulate(story, seed=1)
