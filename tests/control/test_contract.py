"""What a controller relies on, wherever its catalog is."""

import asyncio

import pytest
from msgspec.structs import replace

from sherpa.control.embedded import EmbeddedState
from sherpa.control.etcd.state import EtcdState
from sherpa.runtime.workers import Worker
from tests.control.helpers import FIRST, catalog_of


@pytest.fixture(params=["embedded", pytest.param("etcd", marks=pytest.mark.needs_tools)])
def restart(request, tmp_path, name):
    """Ends the last controller's state, and gives the next one's."""
    urls = request.getfixturevalue("etcd").urls if request.param == "etcd" else None
    states = []

    async def start():
        if states:
            await states[-1].resign()
            if not urls:
                states[-1].close()
        if urls:
            state = EtcdState(urls, name, "east", "controller", None)
        else:
            state = EmbeddedState(tmp_path, Worker("catalog"))
        states.append(state)
        assert not state.may_serve()
        await state.lead(on_waiting=lambda: pytest.fail("Nobody else leads."))
        return state

    return start


async def test_a_successor_loads_the_last_catalog_saved(restart):
    state = await restart()
    assert await state.load() is None
    for version in range(3):
        await state.save(replace(FIRST, version=version))
    for version in 2, 3:
        state = await restart()
        assert await state.load() == replace(FIRST, version=version)
        await state.save(replace(FIRST, version=3))


async def test_a_catalog_may_be_larger_than_etcd_takes_at_once(restart):
    state, large = await restart(), catalog_of(2_000_000)
    await state.save(large)
    assert await (await restart()).load() == large


async def test_it_may_serve_until_it_resigns(restart):
    state = await restart()
    keeping = asyncio.create_task(state.keep_leading())
    await state.save(FIRST)
    assert state.may_serve() and not keeping.done()
    keeping.cancel()
    await state.resign()
    assert not state.may_serve()
