"""Trying again, for a bounded time, while that is safe."""

import asyncio
from collections.abc import Awaitable, Callable

from sherpa.model import limits
from sherpa.model.errors import NotOwner, NotYet, Unavailable
from sherpa.rpc.calls import Unreachable
from sherpa.runtime.answers import now

# After these nothing was written, and a newer map or a moment's wait may help.
RETRYABLE = (NotOwner, NotYet, Unreachable)

_SHORTEST_PAUSE_SECONDS = 0.005
_LONGEST_PAUSE_SECONDS = 0.2
_PAUSE_SHARE = 0.2  # of the wait so far, and so the most that pausing adds to a handover


async def persistently[T](
    attempt: Callable[[], Awaitable[T]], seconds: float = limits.RETRY_SECONDS
) -> T:
    began, pause = now(), 0.0
    while True:
        try:
            return await attempt()
        except RETRYABLE as cause:
            if now() + pause > began + seconds:
                raise Unavailable(str(cause)) from None
        await asyncio.sleep(pause)
        pause = max(_PAUSE_SHARE * (now() - began), _SHORTEST_PAUSE_SECONDS)
        pause = min(pause, _LONGEST_PAUSE_SECONDS)
