"""One server process. Its config is the first line of standard input, and it ends when that closes,
so that it never outlives its supervisor."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import AbstractAsyncContextManager
from typing import NoReturn

import msgspec
import uvloop

from sherpa.model.errors import CannotStart, DiskFull
from sherpa.roles.config import (
    READY,
    ArchiverConfig,
    Config,
    ControllerConfig,
    DatanodeConfig,
    NamenodeConfig,
    ReplicatorConfig,
    RouterConfig,
    UnitConfig,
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
    # Each imports only what it needs, which starts it sooner.
    if isinstance(config, NamenodeConfig | DatanodeConfig):
        from sherpa.roles import dfs_services

        if isinstance(config, NamenodeConfig):
            return dfs_services.namenode_service(config)
        return dfs_services.datanode_service(config)

    if isinstance(config, ArchiverConfig):
        from sherpa.roles.archiver import archiver_service

        return archiver_service(config)

    from sherpa.roles import services

    match config:
        case ControllerConfig():
            return services.controller_service(config)
        case UnitConfig():
            return services.unit_service(config)
        case RouterConfig():
            return services.router_service(config)
        case ReplicatorConfig():
            return services.replicator_service(config)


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
