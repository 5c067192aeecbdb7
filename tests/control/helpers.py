import asyncio
import inspect
from random import Random

from sherpa.control.adoption import founded
from sherpa.control.catalog import Catalog
from sherpa.control.etcd.state import EtcdState
from sherpa.control.region_calls import Ledger
from sherpa.model.atlas import Atlas

ATLAS = Atlas.founded(["east"])
FIRST = founded("abc", "east", ATLAS)


def catalog_of(size):
    """It does not compress."""
    return Catalog("abc", "east", ATLAS, ledgers={2: Ledger(Random(0).randbytes(size), True, b"")})


async def leading(urls, prefix, region="east", tls=None):
    state = EtcdState(urls, prefix, region, "controller", tls)
    await asyncio.wait_for(state.lead(lambda: None), 20)
    return state


async def until(condition):
    async with asyncio.timeout(20):
        while True:
            outcome = condition()
            if outcome := await outcome if inspect.isawaitable(outcome) else outcome:
                return outcome
            await asyncio.sleep(0.01)
