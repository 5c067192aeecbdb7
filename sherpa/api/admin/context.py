"""What the administration calls share: the way to the controller and the units."""

import asyncio
from collections.abc import Callable
from functools import partial

from starlette.requests import Request

from sherpa.api.bodies import B, Shape
from sherpa.model import limits
from sherpa.model.errors import OutcomeUnknown, TooLarge, Unavailable
from sherpa.model.tables import Table
from sherpa.router.router import Router, persistently
from sherpa.rpc.calls import Call, R, ask
from sherpa.runtime.answers import now
from sherpa.storage.calls import Report, UnitReport

_RETRY_SECONDS = 0.1


class Context:
    def __init__(self, router: Router, region: str) -> None:
        self.router = router
        self.directory = router.directory
        self.region = region
        self.stopping = False

    async def table(self, request: Request) -> Table:
        name = request.path_params["table"]
        return (await persistently(partial(self.router.current_route, name))).table

    async def control(self, call: Call[R]) -> R:
        answer = await persistently(partial(ask, self.directory.controller, call))
        await self.directory.refresh_if_possible()
        return answer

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


def small_body(shape: Shape[B], body: bytes) -> B:
    if len(body) > limits.RECORD_BYTES:
        raise TooLarge(f"This call's body is at most {limits.RECORD_BYTES:,} bytes.")
    return shape.read(body or b"{}")
