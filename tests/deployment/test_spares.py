"""One process to a job, and what a replaced archiver can still do."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from sherpa.archive.shelf import UrlShelf
from sherpa.archive.sole_shelf import SoleShelf
from sherpa.control.calls import Hold
from sherpa.dfs.client.places import Places
from sherpa.roles.tenure import Tenure, Term
from sherpa.rpc.calls import Unreachable

TENURE = 0.2


class Controller:
    """Its answer is `holder`. With None it is silent."""

    def __init__(self):
        self.holder, self.asked = "us", asyncio.Queue()

    def send(self, call, respond):
        self.asked.put_nowait(call)
        if self.holder:
            respond(self.holder)


@asynccontextmanager
async def working(may_overlap):
    controller, news = Controller(), asyncio.Queue()

    async def work(term):
        news.put_nowait(term)
        try:
            await asyncio.Future()
        finally:
            news.put_nowait("stopped")

    tenure = Tenure(controller, Hold("job", "us", TENURE), may_overlap=may_overlap)
    running = asyncio.create_task(tenure.run(work))
    async with asyncio.timeout(10):
        yield controller, news
    running.cancel()


async def test_sole_work_stops_within_its_tenure_when_no_controller_answers():
    async with working(may_overlap=False) as (controller, news):
        term = await news.get()
        controller.holder = None
        assert term.seconds_left < TENURE
        assert await news.get() == "stopped"
        term.extend(float("inf"))  # as by an answer that came late
        assert term.is_over()


async def test_work_that_may_overlap_stops_only_for_another_holder():
    async with working(may_overlap=True) as (controller, news):
        term = await news.get()
        controller.holder = Unreachable("The controller is down.")
        for _ in range(25):  # asks, which take over two tenures
            await controller.asked.get()
        assert news.empty()
        controller.holder = "other"
        assert await news.get() == "stopped"
        controller.holder = "us"
        assert term.is_over() and not (await news.get()).is_over()


@pytest.mark.parametrize("name", ["contents/1", "logs/east-1/0-9"])
def test_an_archiver_frozen_just_before_a_rename_changes_nothing(tmp_path, name):
    def freeze():
        """It has found its term still running, and then all this happens."""
        successor = SoleShelf(Places(), str(tmp_path), Term().is_over)
        assert successor.sizes(name.rpartition("/")[0]) == {}
        successor.put(name, b"new")
        return False

    with pytest.raises(FileNotFoundError):
        SoleShelf(Places(), str(tmp_path), freeze).put(name, b"old")
    assert [path.read_bytes() for path in (tmp_path / name).parent.iterdir()] == [b"new"]


def test_an_archiver_whose_term_is_over_neither_stores_nor_removes(tmp_path):
    (reader := UrlShelf(Places(), str(tmp_path))).put("contents/1", b"kept")
    late = SoleShelf(Places(), str(tmp_path), Term(until=0).is_over)
    with pytest.raises(OSError, match="taken over"):
        late.put("contents/2", b"late")
    with pytest.raises(OSError, match="taken over"):
        late.remove("contents/1")
    assert reader.sizes("contents") == {"1": 4}
