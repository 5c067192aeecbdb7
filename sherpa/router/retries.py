"""Trying again, for a bounded time, while that is safe."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sherpa.model import limits
from sherpa.model.errors import NotOwner, NotYet, Unavailable
from sherpa.rpc.calls import Unreachable
from sherpa.runtime.answers import now

T = TypeVar("T")

# After these nothing was written, and a newer map or a moment's wait may help.
RETRYABLE = (NotOwner, NotYet, Unreachable)

_FIRST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.2


async def persistently(
    attempt: Callable[[], Awaitable[T]], seconds: float = limits.RETRY_SECONDS
) -> T:
    deadline = now() + seconds
    pause = 0.0
    while True:
        try:
            return await attempt()
        except RETRYABLE as cause:
            if now() + pause > deadline:
                raise Unavailable(str(cause)) from None
        await asyncio.sleep(pause)
        pause = min(2 * pause or _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
