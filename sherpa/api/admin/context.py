"""What the administration calls share: the way to the controller and the units."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from starlette.requests import Request

from sherpa.api.bodies import Body, Shape
from sherpa.api.gate import Gate
from sherpa.feed.cursors import Seal
from sherpa.feed.streams import Streams
from sherpa.model import limits
from sherpa.model.atlas import Atlas, Region
from sherpa.model.errors import OutcomeUnknown, SherpaError, TooLarge, Unavailable
from sherpa.model.tables import Table
from sherpa.model.tokens import Right
from sherpa.replication.levelling import offer
from sherpa.router.abroad import ListProblems
from sherpa.router.router import Router
from sherpa.rpc.calls import Address, Call, Link, ask
from sherpa.rpc.peer import RETRY_ADVICE
from sherpa.rpc.retries import persistently
from sherpa.runtime.answers import now
from sherpa.storage.calls import Report, UnitReport

NOTHING = Shape(Body)
HOW_TO_START = "In a deployment, add its copies to the file, and start them with empty folders."
_RETRY_SECONDS = 0.1
_SPREAD_SECONDS = 3.0


class Neighbours(NamedTuple):
    dfs_url: str | None
    archiver: Link | None
    addresses: dict[str, list[Address]]  # by role: those of this region that the map lacks


class Context:
    def __init__(
        self, router: Router, gate: Gate | None, secret: bytes, neighbours: Neighbours
    ) -> None:
        self.directory = router.directory
        self.streams = Streams(router.directory, router.budget)
        self.gate = gate
        self.neighbours = neighbours
        self.stopping = False
        self._secret = secret

    def seal_for(self, table: str) -> Seal:
        return Seal(self._secret, self.directory.region.name, table)

    async def table(self, request: Request) -> Table:
        name = request.path_params["table"]
        return (await persistently(partial(self.directory.current_route, name))).table

    async def control[R](self, call: Call[R]) -> R:
        answer = await persistently(partial(ask, self.directory.controller, call))
        await self.directory.refresh_if_possible()
        return answer

    async def amend(self, call: Call[Atlas]) -> Atlas:
        """Has the keeper change the atlas. Regions that cannot be told now will ask for it."""
        await self.spread(atlas := await self.ask_keeper(call))
        return atlas

    async def ask_keeper(self, call: Call[Atlas]) -> Atlas:
        directory = self.directory

        async def attempt() -> Atlas:
            await directory.refresh()
            if not directory.atlas.active():
                raise Unavailable(f"Region {directory.region.name} has been evicted. Ask another.")
            return await ask(directory.controller_of(directory.atlas.keeper), call)

        try:
            return await persistently(attempt)
        except OutcomeUnknown as doubt:
            raise OutcomeUnknown(
                str(doubt).replace(RETRY_ADVICE, "Ask again to find out.")
            ) from None

    async def spread(self, atlas: Atlas) -> list[str]:
        """Returns the regions that were not reached."""

        async def tell(region: Region) -> None:
            with suppress(SherpaError, TimeoutError):
                await asyncio.wait_for(offer(self.directory, atlas, region), _SPREAD_SECONDS)
                unreached.remove(region.name)

        unreached = list(atlas.current()) if len(atlas.regions) > 1 else []
        if unreached:
            await asyncio.gather(*map(tell, atlas.active()))
        await self.directory.refresh_if_possible()
        return unreached

    async def until(
        self,
        what: str,
        is_done: Callable[[], bool],
        obstacle: Callable[[], Awaitable[str | None]] | None = None,
    ) -> None:
        """Watches the map. Says what is in the way, if that lasts: by default, between regions."""
        began = unhindered_at = now()
        while not is_done():
            await asyncio.sleep(_RETRY_SECONDS)
            await self.directory.refresh_if_possible()
            if not (problem := await (obstacle or self._obstacle_to_regions)()):
                unhindered_at = now()
            stuck = now() > unhindered_at + limits.ADMIN_SECONDS
            if stuck or self.stopping or now() > began + limits.OPERATION_SECONDS:
                raise OutcomeUnknown(
                    f"{what} has not finished, and goes on. {problem or ''}".strip()
                )

    async def _obstacle_to_regions(self) -> str | None:
        problems, here = await self.problems(), self.directory.region
        concerned = here, *self.directory.atlas.peers_of(here)
        return next(filter(None, (problems.get(region.name) for region in concerned)), None)

    async def problems(self) -> dict[str, str]:
        """What this region's replicators are stuck on, by the region that it concerns."""
        found: dict[str, str] = {}
        for gateway in self.directory.gateways(self.directory.region.name):
            try:
                found |= await ask(gateway, ListProblems())
            except SherpaError as error:
                return dict.fromkeys(self.directory.atlas.current(), str(error))
        return found

    async def see_through(self, what: str, step: Callable[[bool], Call[bool]]) -> None:
        """Asks until it is done. `step` is told whether the controller has yet to take the job."""
        await persistently(self.directory.refresh)  # so that "unavailable" means nothing was done
        began = heard_at = now()
        first = True
        while not self.stopping and now() < began + limits.OPERATION_SECONDS:
            try:
                if await ask(self.directory.controller, step(first)):
                    return await self.directory.refresh_if_possible()
                first, heard_at = False, now()
            except Unavailable:
                if now() > heard_at + limits.ADMIN_SECONDS:
                    break
                await asyncio.sleep(_RETRY_SECONDS)
        raise OutcomeUnknown(f"{what} has not been seen to finish. If it began, it goes on.")

    async def reports(self, call: Report) -> dict[str, UnitReport]:
        """From the units that are up."""
        units = self.directory.units
        asked = (ask(link, call) for link in units.values())
        answers = zip(units, await asyncio.gather(*asked, return_exceptions=True), strict=True)
        return {unit: report for unit, report in answers if isinstance(report, UnitReport)}


def small_body[B: Body](shape: Shape[B], body: bytes) -> B:
    if len(body) > limits.RECORD_BYTES:
        raise TooLarge(f"This call's body is at most {limits.RECORD_BYTES:,} bytes.")
    return shape.read(body or b"{}")


def require(request: Request, table: str, *any_of: Right) -> None:
    if token := request.auth:
        token.require(table, *any_of)


def may_see(request: Request, table: str, *any_of: Right) -> bool:
    return not request.auth or any(request.auth.may(right, table) for right in any_of)
