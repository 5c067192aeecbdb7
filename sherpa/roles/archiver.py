"""Putting the archiver together."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from sherpa.archive.archiver import Archiver
from sherpa.archive.retention import Retention
from sherpa.archive.sole_shelf import SoleShelf
from sherpa.archive.stock import Stock
from sherpa.control.archive_calls import DescribeArchive, FindSafeTime
from sherpa.control.calls import Hold
from sherpa.dfs.client.places import Places, without_password
from sherpa.model.errors import BadRequest, CannotStart, StandingBy
from sherpa.roles.config import ArchiverConfig
from sherpa.roles.connecting import Wiring
from sherpa.roles.tenure import Tenure, Term
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call
from sherpa.runtime.answers import Respond
from sherpa.runtime.groups import task_group
from sherpa.storage.archive_calls import ReadArchived

_FIRST_SNAPSHOT_SECONDS = 2.0  # so that a new cluster's first writes can be restored


class _Post:
    """Each term has a new archiver, which trusts nothing that the one before it knew."""

    def __init__(self, config: ArchiverConfig, directory: Directory) -> None:
        self._config, self._directory = config, directory
        # Clusters can then share a URL, and a region that starts afresh leaves its old one whole.
        self._url = f"{config.url.rstrip('/')}/{config.region}-{directory.map.cluster}"
        self._begin(Term(until=0))  # so that a spare finds a bad URL before it is needed

    async def work(self, term: Term) -> None:
        self._begin(term)
        await self.archiver.run()

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        if self._term.is_over():
            respond(StandingBy(f"{self._config.name} is a spare archiver. Retry shortly."))
        else:
            self.archiver.send(call, respond)

    def _begin(self, term: Term) -> None:
        config = self._config
        ca_file = config.tls.authority if config.tls else None
        places = Places(config.dfs_url, config.dfs_token or "", ca_file=ca_file)
        try:
            shelf = SoleShelf(places, self._url, term.is_over)
        except BadRequest as error:
            raise CannotStart(str(error)) from None
        retention, shown = Retention(config.seconds, config.most_bytes), without_password(self._url)
        stock, self._term = Stock(shelf, _offload), term
        self.archiver = Archiver(self._directory, stock, shown, retention, time.time_ns)


def _offload[T](job: Callable[[], T]) -> Awaitable[T]:
    return asyncio.to_thread(job)


@asynccontextmanager
async def archiver_service(config: ArchiverConfig) -> AsyncIterator[None]:
    wiring = Wiring(config)
    post = _Post(config, await wiring.directory())
    async with task_group() as tasks:
        if config.tenure_seconds is None:
            running = tasks.create_task(post.work(Term()))
        else:
            hold = Hold("archiving", config.name, config.tenure_seconds)
            tenure = Tenure(wiring.controller, hold, may_overlap=False)
            running = tasks.create_task(tenure.run(post.work))
        await wiring.serve(config.address, ReadArchived | DescribeArchive | FindSafeTime, post)
        if config.tenure_seconds is None:
            await asyncio.sleep(0)  # in which its term begins
            with suppress(TimeoutError):
                await asyncio.wait_for(post.archiver.has_a_snapshot.wait(), _FIRST_SNAPSHOT_SECONDS)
        yield
        running.cancel()
