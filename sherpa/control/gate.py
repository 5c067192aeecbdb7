"""What stands between a controller and its callers, who may come before it leads, or after."""

import asyncio
from typing import Any

from sherpa.control.catalog import Catalog
from sherpa.control.state import State
from sherpa.model.errors import Deposed, StandingBy
from sherpa.rpc.calls import Call, Link
from sherpa.runtime.answers import Respond


class Gate:
    def __init__(self, name: str, state: State) -> None:
        self.controller: Link | None = None
        self._name = name
        self._state = state

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        if self.controller and self._state.may_serve():
            self.controller.send(call, respond)
        else:
            respond(StandingBy(f"{self._name} is standing by. Retry shortly."))

    async def save(self, catalog: Catalog) -> None:
        try:
            await self._state.save(catalog)
        except Deposed:
            # The process is ending. A lost connection tells each caller just what is known.
            await asyncio.Future()
