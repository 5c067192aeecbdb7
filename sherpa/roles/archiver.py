"""Putting the archiver together."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from sherpa.archive.archiver import Archiver
from sherpa.archive.retention import Retention
from sherpa.archive.shelf import UrlShelf
from sherpa.archive.stock import Stock
from sherpa.control.archive_calls import DescribeArchive, FindSafeTime
from sherpa.dfs.client.places import Places, without_password
from sherpa.model.errors import BadRequest, CannotStart
from sherpa.roles.config import ArchiverConfig
from sherpa.roles.connecting import Wiring
from sherpa.runtime.groups import task_group
from sherpa.storage.archive_calls import ReadArchived

_FIRST_SNAPSHOT_SECONDS = 2.0  # so that a new cluster's first writes can be restored


@asynccontextmanager
async def archiver_service(config: ArchiverConfig) -> AsyncIterator[None]:
    def offload[T](job: Callable[[], T]) -> Awaitable[T]:
        return asyncio.to_thread(job)

    wiring = Wiring(config)
    directory = await wiring.directory()
    # Clusters can then share a URL, and a region that starts afresh leaves its old archive whole.
    url = f"{config.url.rstrip('/')}/{config.region}-{directory.map.cluster}"
    try:
        ca_file = config.tls.authority if config.tls else None
        places = Places(config.dfs_url, config.dfs_token or "", ca_file=ca_file)
        stock = Stock(UrlShelf(places, url), offload)
    except BadRequest as error:
        raise CannotStart(str(error)) from None
    retention = Retention(config.seconds, config.most_bytes)
    archiver = Archiver(directory, stock, without_password(url), retention, time.time_ns)
    async with task_group() as tasks:
        running = tasks.create_task(archiver.run())
        await wiring.serve(config.address, ReadArchived | DescribeArchive | FindSafeTime, archiver)
        with suppress(TimeoutError):
            await asyncio.wait_for(archiver.has_a_snapshot.wait(), _FIRST_SNAPSHOT_SECONDS)
        yield
        running.cancel()
