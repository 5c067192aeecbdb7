"""Routing one call, and retrying it while that is safe."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from sherpa.model import limits
from sherpa.model.errors import NotOwner, SherpaError, Unavailable
from sherpa.model.tables import table_not_found
from sherpa.router.directory import Directory, Route
from sherpa.rpc.calls import Unreachable, ask
from sherpa.runtime.answers import Respond, now, respond_with
from sherpa.runtime.budget import Budget
from sherpa.storage.calls import Get, Write

T = TypeVar("T")

# After these nothing was written, and a newer map or a moment's wait may help.
RETRYABLE = (NotOwner, Unreachable)

_FIRST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.2


async def persistently(attempt: Callable[[], Awaitable[T]]) -> T:
    deadline = now() + limits.RETRY_SECONDS
    pause = 0.0
    while True:
        try:
            return await attempt()
        except RETRYABLE as cause:
            if now() + pause > deadline:
                raise Unavailable(str(cause)) from None
        await asyncio.sleep(pause)
        pause = min(2 * pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)


class Router:
    def __init__(self, directory: Directory) -> None:
        self.directory = directory
        self.budget = Budget()

    def send(self, table: str, key: bytes, call: Get | Write, respond: Respond[bytes]) -> None:
        """The common case takes no task. Only a miss or a refusal starts one."""
        route = self.directory.routes.get(table)
        if route is None:
            self._send_persistently(table, key, call, respond)
        else:
            route.address(call, key).send(call, partial(self._settle, table, key, call, respond))

    async def routed(self, table: str, attempt: Callable[[Route], Awaitable[T]]) -> T:
        """Runs `attempt`, and again with a newer route for as long as it is refused."""

        async def with_route() -> T:
            route = self.directory.routes.get(table) or await self.current_route(table)
            try:
                return await attempt(route)
            except RETRYABLE:
                await self.directory.refresh_if_possible()
                raise

        return await persistently(with_route)

    async def current_route(self, table: str) -> Route:
        await self.directory.refresh()
        if route := self.directory.routes.get(table):
            return route
        raise table_not_found(table)

    def _settle(
        self,
        table: str,
        key: bytes,
        call: Get | Write,
        respond: Respond[bytes],
        outcome: bytes | SherpaError,
    ) -> None:
        if type(outcome) is bytes or not isinstance(outcome, RETRYABLE):
            respond(outcome)
        else:
            self._send_persistently(table, key, call, respond)

    def _send_persistently(
        self, table: str, key: bytes, call: Get | Write, respond: Respond[bytes]
    ) -> None:
        respond_with(self.routed(table, lambda route: ask(route.address(call, key), call)), respond)
