"""One server process. Its config is the first line of standard input, and it ends when that closes,
so that it never outlives its supervisor."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import AbstractAsyncContextManager
from importlib import import_module
from typing import NoReturn

import msgspec
import uvloop

from sherpa.model.errors import CannotStart, DiskFull
from sherpa.roles.config import (
    READY,
    Config,
)
from sherpa.runtime.supervision import end_when_input_closes


def main() -> NoReturn:
    config: Config = msgspec.json.decode(sys.stdin.buffer.readline(), type=Config)
    logging.basicConfig(format=f"%(asctime)s {config.name}: %(message)s")
    # The event loop gives up the GIL at each system call, and waits this long for a busy thread.
    sys.setswitchinterval(0.0005)
    end_when_input_closes()
    try:
        uvloop.run(_serve(config))
    except (CannotStart, DiskFull, OSError) as error:
        os.write(sys.stdout.fileno(), f"{error}\n".encode())
        os._exit(1)
    except Exception:
        logging.exception("Stopping, to recover from the log")
        os._exit(1)
    os._exit(0)  # all is on disk, so there is no need to wait for threads


def _service(config: Config) -> AbstractAsyncContextManager[None]:
    role = config.__struct_config__.tag  # each imports only what it needs, which starts it sooner
    start = getattr(import_module(f"sherpa.roles.{role}"), f"{role}_service")
    service: AbstractAsyncContextManager[None] = start(config)
    return service


async def _serve(config: Config) -> None:
    gc.disable()  # imports make no garbage, and collecting takes a fifth of their time
    service = _service(config)
    gc.freeze()
    gc.enable()
    async with service:
        stop = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
        gc.freeze()  # so that collections skip all that start-up made
        os.write(sys.stdout.fileno(), READY)
        await stop.wait()


if __name__ == "__main__":
    main()
