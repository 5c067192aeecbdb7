"""Routing one call."""

from collections.abc import Awaitable
from functools import partial

from sherpa.model.errors import SherpaError
from sherpa.router import forwarding
from sherpa.router.directory import Directory, Route
from sherpa.rpc.calls import ask
from sherpa.rpc.retries import RETRYABLE
from sherpa.runtime.answers import Respond, respond_with
from sherpa.runtime.budget import Budget
from sherpa.storage.calls import REFERRAL, Get, Write, region_in


class Router:
    def __init__(self, directory: Directory) -> None:
        self.directory = directory
        self.budget = Budget()

    def send(self, table: str, key: bytes, call: Get | Write, respond: Respond[bytes]) -> None:
        """The common case takes no task. Only a miss, a refusal or a referral starts one."""
        route = self.directory.routes.get(table)
        if route is None:
            respond_with(self._send_persistently(table, key, call), respond)
        else:
            route.address(call, key).send(call, partial(self._settle, table, key, call, respond))

    def _settle(
        self,
        table: str,
        key: bytes,
        call: Get | Write,
        respond: Respond[bytes],
        outcome: bytes | SherpaError,
    ) -> None:
        if type(outcome) is bytes:
            if outcome[0] != REFERRAL:
                respond(outcome)
            else:
                respond_with(self._forward(key, call, outcome), respond)
        elif isinstance(outcome, RETRYABLE):
            respond_with(self._send_persistently(table, key, call), respond)
        else:
            respond(outcome)

    async def _send_persistently(self, table: str, key: bytes, call: Get | Write) -> bytes:
        def attempt(route: Route) -> Awaitable[bytes]:
            return ask(route.address(call, key), call)

        answer = await self.directory.routed(table, attempt)
        return answer if answer[0] != REFERRAL else await self._forward(key, call, answer)

    async def _forward(self, key: bytes, call: Get | Write, referral: bytes) -> bytes:
        return await forwarding.one(self.directory, key, call, region_in(referral))
