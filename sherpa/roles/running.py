"""The life of a server process, whoever started it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import NoReturn, Protocol

import uvloop

from sherpa.model.errors import CannotStart, Deposed, DiskFull
from sherpa.roles.config import Config

type Service = AbstractAsyncContextManager[None]


class Starter(Protocol):
    def say_ready(self) -> None: ...
    def say_why_not(self, reason: str) -> None: ...
    def start_again(self) -> NoReturn: ...


def service_of(config: Config) -> Service:
    gc.disable()  # imports make no garbage, and collecting takes a fifth of their time
    role = config.__struct_config__.tag  # each imports only what it needs, which starts it sooner
    service: Service = getattr(import_module(f"sherpa.roles.{role}"), f"{role}_service")(config)
    gc.freeze()
    gc.enable()
    return service


def run(name: str, service: Callable[[], Service], starter: Starter) -> NoReturn:
    logging.basicConfig(format=f"%(asctime)s {name}: %(message)s")
    # The event loop gives up the GIL at each system call, and waits this long for a busy thread.
    sys.setswitchinterval(0.0005)
    uvloop.run(_live(service, starter))


async def _live(service: Callable[[], Service], starter: Starter) -> NoReturn:
    """It ends the process from inside the loop: all is on disk, so no thread is waited for."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def on_signal(action: Callable[[], object]) -> None:
        for ending in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(ending, action)

    on_signal(lambda: os._exit(0))  # what it waits for may never come
    try:
        async with service():
            on_signal(stop.set)
            gc.freeze()  # so that collections skip all that start-up made
            starter.say_ready()
            await stop.wait()
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, Deposed):
            os._exit(0) if stop.is_set() else starter.start_again()
        elif isinstance(cause, CannotStart | DiskFull) or isinstance(error, OSError):
            starter.say_why_not(str(cause))
        else:
            logging.exception("Stopping, to recover from the log")
        os._exit(1)
    os._exit(0)
