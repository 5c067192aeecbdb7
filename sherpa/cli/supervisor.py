"""Keeping one process running."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import NamedTuple, NoReturn

from sherpa.model.errors import CannotStart
from sherpa.roles.config import DEPOSED_STATUS, READY

_STOP_SECONDS = 15.0
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0

logger = logging.getLogger(__name__)


class Program(NamedTuple):
    """It says `READY` once it serves, and ends when its standard input closes."""

    role: str
    name: str
    arguments: list[str]  # for `python -m`
    first_input: bytes = b""
    descriptors: tuple[int, ...] = ()
    token: str | None = None  # passed in its environment, which other users cannot read


class Child:
    def __init__(self, program: Program, on_restart: Callable[[], None]) -> None:
        self.program = program
        self.process: asyncio.subprocess.Process | None = None
        self.pid: int | None = None  # of the last process that served
        self._on_restart = on_restart
        self._keeper: asyncio.Task[NoReturn] | None = None

    async def start(self) -> None:
        """Returns once it serves. From then on it is restarted whenever it ends."""
        await self._launch()
        self._keeper = asyncio.create_task(self._keep_running())

    async def start_or_keep_trying(self) -> bool:
        """For what the tables can be served without."""
        try:
            await self.start()
        except CannotStart as obstacle:
            logger.error("%s", obstacle)
            self.start_persistently()
            return False
        return True

    def start_persistently(self) -> None:
        self._keeper = self._keeper or asyncio.create_task(self._keep_running())

    async def stop(self, at_once: bool = False) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
        if self.process is None:
            return
        with suppress(ProcessLookupError):
            self.process.send_signal(signal.SIGKILL if at_once else signal.SIGTERM)
            try:
                await asyncio.wait_for(self.process.wait(), _STOP_SECONDS)
            except TimeoutError:
                self.process.kill()
                await self.process.wait()

    async def _launch(self) -> None:
        self.process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", *self.program.arguments),
            env=os.environ | {"SHERPA_TOKEN": self.program.token or ""},
            stdin=PIPE,
            stdout=PIPE,
            pass_fds=self.program.descriptors,
            start_new_session=True,  # Ctrl-C is for the supervisor, which stops children in order
        )
        assert process.stdin and process.stdout
        process.stdin.write(self.program.first_input)
        if (said := await process.stdout.readline()) != READY:
            if (status := await process.wait()) == DEPOSED_STATUS:
                return await self._launch()
            reason = said.decode().strip() or f"It ended with status {status}."
            raise CannotStart(f"{self.program.name} cannot start. {reason}")
        self.pid = process.pid
        return None

    async def _keep_running(self) -> NoReturn:
        while True:
            if self.process and (status := await self.process.wait()) != DEPOSED_STATUS:
                logger.warning("%s ended with status %d. Restarting it.", self.program.name, status)
            await self._launch_persistently()
            self._on_restart()

    async def _launch_persistently(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return await self._launch()
            except (CannotStart, OSError) as error:
                logger.error("%s", error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
