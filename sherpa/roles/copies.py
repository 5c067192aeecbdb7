"""What the roles that have standbys share: running a `Keeper` in a process."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from sherpa.model.errors import Deposed
from sherpa.runtime.groups import task_group
from sherpa.standby.keeper import Keeper


@asynccontextmanager
async def keeping(
    keeper: Keeper[Any], drain: Callable[[], Awaitable[None]]
) -> AsyncIterator[asyncio.TaskGroup]:
    """`drain` finishes the clients' requests in hand, which by then go to the next primary."""
    is_stopping = False

    async def run() -> None:
        try:
            await keeper.run()
        except Deposed:
            if not is_stopping:
                if keeper.has_handed_over:
                    await drain()
                raise

    async with task_group() as tasks:
        running = tasks.create_task(run())
        await keeper.is_ready.wait()
        yield tasks
        is_stopping = True
        await keeper.leave()
        await drain()
        running.cancel()
