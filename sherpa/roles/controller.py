"""Putting a controller together."""

import asyncio
import logging
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from sherpa.control import region_calls as control_calls
from sherpa.control import stream_calls
from sherpa.control.calls import ControlCall
from sherpa.control.catalog import Catalog
from sherpa.control.controller import Controller
from sherpa.control.embedded import EmbeddedState
from sherpa.control.gate import Gate
from sherpa.control.state import State, check_region
from sherpa.model.errors import CannotStart, DiskFull
from sherpa.roles import founding
from sherpa.roles.config import ControllerConfig, Tls
from sherpa.roles.connecting import Wiring
from sherpa.roles.locks import take_over
from sherpa.rpc.calls import ask
from sherpa.runtime.groups import task_group
from sherpa.runtime.workers import Worker

_CONTROL_CALLS = ControlCall | control_calls.RegionCall | stream_calls.StreamCall

logger = logging.getLogger(__name__)


@asynccontextmanager
async def controller_service(config: ControllerConfig) -> AsyncIterator[None]:
    role = _Role(config)
    await role.wiring.serve(config.address, _CONTROL_CALLS, role.gate)
    try:
        async with task_group() as tasks:
            running = tasks.create_task(role.run())
            await role.started.wait()
            yield
            running.cancel()
    finally:
        await role.state.resign()


class _Role:
    def __init__(self, config: ControllerConfig) -> None:
        self._config = config
        self.state = _state_for(config)
        self.wiring = Wiring(config)
        self.gate = Gate(config.name, self.state)
        self.started = asyncio.Event()  # it serves, or is waiting for something outside itself

    async def run(self) -> None:
        config = self._config
        await self.state.lead(on_waiting=self.started.set)
        async with task_group() as tasks:
            tasks.create_task(self.state.keep_leading())
            catalog = await self.state.load() or await self._move_in() or await self._found()
            check_region(catalog.region, config.region, config.folder)
            connect = self.wiring.connect
            controller = Controller(catalog, self.gate.save, connect, time.time_ns, config.brokers)
            if config.gateways:
                try:
                    await ask(controller, control_calls.Introduce(config.gateways))
                except DiskFull as cause:  # it can still serve the map
                    logger.warning("The replicators' addresses were not saved. %s", cause)
            self.gate.controller = controller
            self.started.set()
            await controller.run()

    async def _move_in(self) -> Catalog | None:
        """From the folder to etcd. The folder is then renamed, so that it is never taken again."""
        folder = Path(self._config.folder)
        if not (self._config.etcd and (folder / "data.mdb").exists()):
            return None
        take_over(folder)
        with closing(EmbeddedState(folder, Worker("catalog"))) as embedded:
            catalog = await embedded.load()
        if catalog:
            check_region(catalog.region, self._config.region, str(folder))
            await self.state.save(catalog)
            folder.rename(folder.with_name(f"{folder.name}.moved-to-etcd"))
            logger.warning("The catalog has moved from %s to etcd.", folder)
        return catalog

    async def _found(self) -> Catalog:
        config = self._config
        await founding.check_units_are_new(config, self.wiring.connect)
        if (atlas := config.first_atlas) is None:
            gateways = founding.gateways_abroad(config)
            self.started.set()
            atlas = await founding.atlas_naming(config.region, gateways, self.wiring.connect)
        catalog = founding.first_catalog(config.region, atlas)
        await self.state.save(catalog)  # or its successor would give the cluster another id
        return catalog


def _state_for(config: ControllerConfig) -> State:
    if etcd := config.etcd:
        from sherpa.control.etcd.state import EtcdState  # urllib3 is slow to import

        tls = _trusting(etcd.tls) if etcd.tls else None
        return EtcdState(etcd.urls, etcd.prefix, config.region, config.name, tls)
    take_over(Path(config.folder))
    return EmbeddedState(Path(config.folder), Worker("catalog"))


def _trusting(tls: Tls) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.authority)
        context.load_cert_chain(tls.certificate, tls.key)
    except OSError as error:
        files = f"{tls.authority}, {tls.certificate} and {tls.key}"
        raise CannotStart(f"Cannot use {files} for etcd: {error}. Check each.") from None
    return context
