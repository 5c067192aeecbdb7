"""Doing a job only while the controller has given it to this process, and not to a spare."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from math import inf
from typing import Any, NoReturn

from sherpa.control.calls import Hold
from sherpa.model.errors import SherpaError
from sherpa.rpc.calls import Link, ask
from sherpa.runtime.clocks import steady
from sherpa.runtime.groups import task_group

_ASKS_A_TENURE = 10
_TRUSTED_SHARE = 0.9  # of a tenure. The rest allows for clocks that run at different rates

logger = logging.getLogger(__name__)


class Term:
    """One unbroken spell in a job. Once over it stays over, since another may have had a turn."""

    def __init__(self, until: float = inf) -> None:
        self._until = until

    @property
    def seconds_left(self) -> float:
        return self._until - steady()

    def is_over(self) -> bool:
        return self.seconds_left <= 0

    def extend(self, until: float) -> None:
        if not self.is_over():
            self._until = until

    def end(self) -> None:
        self._until = -inf


type Work = Callable[[Term], Coroutine[Any, Any, object]]


class Tenure:
    def __init__(self, controller: Link, hold: Hold, *, may_overlap: bool) -> None:
        """Work that may overlap with a successor's goes on while no controller answers."""
        self._controller, self._hold = controller, hold
        self._trusted_seconds = inf if may_overlap else _TRUSTED_SHARE * hold.tenure_seconds
        self._pause = hold.tenure_seconds / _ASKS_A_TENURE
        self._holder = hold.name  # as last reported

    async def run(self, work: Work) -> NoReturn:
        while True:
            term = await self._win()
            async with task_group() as tasks:
                working = tasks.create_task(work(term))
                try:
                    await self._keep(term)
                finally:
                    term.end()
                working.cancel()

    async def _win(self) -> Term:
        while True:
            with suppress(SherpaError):
                if until := await self._ask():
                    return Term(until)
            await asyncio.sleep(self._pause)

    async def _keep(self, term: Term) -> None:
        while not term.is_over():
            left = term.seconds_left
            with suppress(SherpaError, TimeoutError):
                async with asyncio.timeout(left if left < inf else None):
                    await asyncio.sleep(self._pause)
                    if (until := await self._ask()) is None:
                        return
                    term.extend(until)
        logger.warning("Stopped %s until a controller confirms the job.", self._hold.job)

    async def _ask(self) -> float | None:
        """Until when the job is surely ours, if it is."""
        asked_at, hold = steady(), self._hold
        holder = await ask(self._controller, hold)
        if holder != self._holder:
            news = "Took over" if holder == hold.name else f"Standing by, while {holder} does the"
            logger.warning("%s %s.", news, hold.job)
            self._holder = holder
        return asked_at + self._trusted_seconds if holder == hold.name else None
