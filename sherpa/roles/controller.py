"""Putting a controller together."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from sherpa.control import region_calls as control_calls
from sherpa.control import stream_calls
from sherpa.control.adoption import founded
from sherpa.control.calls import ControlCall
from sherpa.control.controller import Controller
from sherpa.control.embedded import EmbeddedState
from sherpa.roles.config import ControllerConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.locks import take_over
from sherpa.runtime.workers import Worker

_CONTROL_CALLS = ControlCall | control_calls.RegionCall | stream_calls.StreamCall


@asynccontextmanager
async def controller_service(config: ControllerConfig) -> AsyncIterator[None]:
    folder = Path(config.folder)
    take_over(folder)
    state = EmbeddedState(folder, Worker("catalog"))
    assert config.first_atlas is not None
    catalog = state.load() or founded(secrets.token_hex(8), config.region, config.first_atlas)
    wiring = Wiring(config)
    controller = Controller(catalog, state.save, wiring.connect, time.time_ns, config.brokers)
    async with asyncio.TaskGroup() as tasks:
        running = tasks.create_task(controller.run())
        await wiring.serve(config.address, _CONTROL_CALLS, controller)
        yield
        running.cancel()
