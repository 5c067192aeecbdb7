"""Keeping one wrong clock from spreading. A stamp from the future would win until then."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NoReturn

from sherpa.model import limits
from sherpa.model.errors import SherpaError
from sherpa.runtime.answers import now
from sherpa.storage.entries import Change
from sherpa.storage.state import State

_SKEW_NS = limits.CLOCK_SKEW_SECONDS * 10**9
_WARNING_SECONDS = 600.0

logger = logging.getLogger(__name__)


class Timekeeper:
    def __init__(self, state: State) -> None:
        self._state = state
        self._warning: str | None = None
        self._warned_at = float("-inf")
        self._boot_ns = 0  # the time, when the event loop's steady clock read zero

    @property
    def warning(self) -> str | None:
        return self._warning if now() < self._warned_at + _WARNING_SECONDS else None

    def trust(self, time_ns: int) -> None:
        self._boot_ns = time_ns - int(now() * 1e9)
        self._state.clock.ceiling_ns = time_ns + _SKEW_NS

    async def run(self, controller_time_ns: Callable[[], Awaitable[int]]) -> NoReturn:
        """Ignores a jump of the wall clock until the controller's clock agrees with it."""
        clock = self._state.clock
        while True:
            await asyncio.sleep(1)
            if self._ahead_ns() > _SKEW_NS / 2:
                with suppress(SherpaError):
                    if abs(await controller_time_ns() - clock.wall_ns()) < _SKEW_NS:
                        self.trust(clock.wall_ns())
            ahead_ns = self._ahead_ns()
            steady_ns = clock.wall_ns() - ahead_ns
            if ahead_ns > _SKEW_NS:
                self._warn(f"Its clock is {ahead_ns / 1e9:,.0f} s ahead of the controller's.")
            self.trust(steady_ns + ahead_ns if 0 < ahead_ns <= _SKEW_NS / 2 else steady_ns)
            if clock.last_ns > clock.wall_ns() + _SKEW_NS:
                # It cannot go back. At half speed the wall clock gains on it, and receipts expire.
                clock.observe_ns(clock.last_ns + 10**9 // 2)

    def witness(self, change: Change) -> None:
        if ahead_seconds := self._state.clock.witness(change.stamp):
            region = self._state.standing.atlas.regions.get(change.origin)
            self._warn(
                f"A write from {region.name if region else 'a new region'} is stamped "
                f"{ahead_seconds:,.0f} s ahead of its clock."
            )

    def _ahead_ns(self) -> int:
        return self._state.clock.wall_ns() - self._boot_ns - int(now() * 1e9)

    def _warn(self, warning: str) -> None:
        if self.warning is None:
            logger.warning("%s Check the clocks.", warning)
            self._warned_at = now()
        self._warning = warning
