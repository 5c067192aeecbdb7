"""Keeping a cluster's processes running."""

import asyncio
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import NoReturn

import msgspec

from sherpa.model.errors import CannotStart
from sherpa.roles.config import READY, Config, ControllerConfig

_STOP_SECONDS = 10.0
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0

logger = logging.getLogger(__name__)


class Child:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.process: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        """Returns once it serves."""
        front = None if isinstance(self.config, ControllerConfig) else self.config.front_descriptor
        self.process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "sherpa.roles"),
            stdin=PIPE,
            stdout=PIPE,
            pass_fds=() if front is None else (front,),
            start_new_session=True,  # Ctrl-C is for us, and we stop the children in order
        )
        assert process.stdin and process.stdout
        process.stdin.write(msgspec.json.encode(self.config) + b"\n")
        if (said := await process.stdout.readline()) != READY:
            status = await process.wait()
            reason = said.decode().strip() or f"It ended with status {status}."
            raise CannotStart(f"{self.config.name} cannot start. {reason}")

    async def keep_running(self, on_restart: Callable[[], None]) -> NoReturn:
        while True:
            assert self.process
            status = await self.process.wait()
            logger.warning("%s ended with status %d. Restarting it.", self.config.name, status)
            await self._restart()
            on_restart()

    async def _restart(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return await self.start()
            except (CannotStart, OSError) as error:
                logger.error("%s", error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    async def stop(self) -> None:
        if self.process is None:
            return
        with suppress(ProcessLookupError):
            self.process.terminate()
            try:
                await asyncio.wait_for(self.process.wait(), _STOP_SECONDS)
            except TimeoutError:
                self.process.kill()
                await self.process.wait()


async def supervise(
    children: list[Child], on_change: Callable[[], None], on_serving: Callable[[], None]
) -> None:
    """Runs until cancelled. Raises `CannotStart` if the cluster does not come up."""
    try:
        async with asyncio.TaskGroup() as starting:
            for child in children:
                starting.create_task(child.start())
        on_change()
        on_serving()
        await asyncio.gather(*(child.keep_running(on_change) for child in children))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    finally:
        await asyncio.gather(*(child.stop() for child in children))
