"""The first catalog of a region."""

import asyncio
import logging
import secrets
from contextlib import suppress
from itertools import cycle

import msgspec

from sherpa.control.adoption import founded
from sherpa.control.catalog import Catalog
from sherpa.control.region_calls import Greet, Greeting
from sherpa.model.atlas import Atlas, Region
from sherpa.model.errors import CannotStart, SherpaError
from sherpa.roles.config import ControllerConfig
from sherpa.rpc.calls import Address, Connect, ask
from sherpa.standby.calls import HasData

_PAUSE_SECONDS = 0.2

logger = logging.getLogger(__name__)


def gateways_abroad(config: ControllerConfig) -> list[tuple[str, Address]]:
    others = {name: each for name, each in (config.gateways or {}).items() if name != config.region}
    if not any(others.values()):
        raise CannotStart(
            f"Region {config.region} has no catalog, is not a founder, and knows no other region's "
            "replicators. Make it a founder, or give their addresses."
        )
    return [(name, address) for name, addresses in others.items() for address in addresses]


async def check_units_are_new(config: ControllerConfig, connect: Connect) -> None:
    asked = (ask(connect(address), HasData()) for address in config.units)
    answers = await asyncio.gather(*asked, return_exceptions=True)
    if used := [
        at.name for at, answer in zip(config.units, answers, strict=True) if answer is True
    ]:
        place = f"etcd, under {config.etcd.prefix}," if config.etcd else config.folder
        raise CannotStart(
            f"{place} holds no catalog, and yet {used[0]} holds tables. Put the catalog back. To "
            "start the region afresh, stop its units and empty their folders."
        )


def first_catalog(region: str, atlas: Atlas) -> Catalog:
    return founded(secrets.token_hex(8), region, atlas)


async def atlas_naming(region: str, gateways: list[tuple[str, Address]], connect: Connect) -> Atlas:
    """Waits for an operator to add the region."""
    from sherpa.router.abroad import Envelope  # slow to import, and seldom needed

    logger.warning("Waiting for `sherpa region add %s` in another region.", region)
    links = cycle([(name, connect(address)) for name, address in gateways])
    while True:
        peer, link = next(links)
        with suppress(SherpaError):
            answer = await ask(link, Envelope(Region(0, region), Region(0, peer), Greet(0, -1)))
            atlas = msgspec.msgpack.decode(answer, type=Greeting).atlas
            if atlas and region in atlas.current():
                return atlas
        await asyncio.sleep(_PAUSE_SECONDS)
