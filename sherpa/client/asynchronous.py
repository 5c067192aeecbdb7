"""The SDK for asyncio. The tasks of one event loop may share a client."""

from collections.abc import AsyncIterator, Callable, Coroutine
from functools import cached_property, wraps
from typing import Any, Concatenate, Self

from sherpa.client import admin, reads, regions, streams, subscriptions, tokens, writes
from sherpa.client.delivery import Session
from sherpa.client.exchanges import Operation
from sherpa.client.streams import Following
from sherpa.client.targets import TableHandle
from sherpa.client.transports import Transports
from sherpa.client.watch import AsyncWatch
from sherpa.model.replies import Record


def _call[**P, T](
    start: Callable[Concatenate[Any, P], Operation[T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    @wraps(start)
    async def method(self: AsyncClient | AsyncTable, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.transports.run(start(self, *args, **kwargs))

    return method


def _opening[**P](
    start: Callable[Concatenate[Any, P], Operation[str]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, AsyncTable]]:
    @wraps(start)
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> AsyncTable:
        return self.table(await self.transports.run(start(self, *args, **kwargs)))

    return method


def _paging[**P](
    start: Callable[Concatenate[Any, P], reads.Scan],
) -> Callable[Concatenate[Any, P], AsyncIterator[Record]]:
    @wraps(start)
    async def method(
        self: AsyncTable, /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[Record]:
        scan = start(self, *args, **kwargs)
        while not scan.done:
            for record in await self.transports.run(scan.next_page(reads.RECORDS)):
                yield record

    return method


def _watching[**P](
    start: Callable[Concatenate[Any, P], Following],
) -> Callable[Concatenate[Any, P], AsyncWatch]:
    @wraps(start)
    def method(self: AsyncTable, /, *args: P.args, **kwargs: P.kwargs) -> AsyncWatch:
        return AsyncWatch(start(self, *args, **kwargs), self.transports)

    return method


class AsyncTable(TableHandle):
    def __init__(self, client: AsyncClient, name: str) -> None:
        super().__init__(client, name)
        self.transports = client.transports

    get = _call(reads.get)
    multiget = _call(reads.multiget)
    scan = _paging(reads.scan)
    set = _call(writes.set_fields)
    delete = _call(writes.delete)
    multiset = _call(writes.multiset)
    watch = _watching(streams.watch)
    subscribe = _call(subscriptions.create)
    subscription = _call(subscriptions.show)
    restart_subscription = _call(subscriptions.restart)
    unsubscribe = _call(subscriptions.delete)
    set_quota = _call(admin.set_quota)
    describe = _call(admin.describe)
    shards = _call(admin.shards)
    history = _call(admin.history)
    split = _call(admin.split)
    merge = _call(admin.merge)
    move = _call(admin.move)
    verify = _call(regions.verify)
    repair = _call(regions.repair)


class AsyncClient(Session):
    """A pool of connections to one cluster. It connects when first used."""

    @cached_property
    def transports(self) -> Transports:
        return Transports(self.trust)

    def table(self, name: str) -> AsyncTable:
        """Makes no request, so the table need not exist yet."""
        return AsyncTable(self, name)

    create_table = _opening(admin.create_table)
    drop_table = _call(admin.drop_table)
    tables = _call(admin.tables)
    status = _call(admin.status)
    dfs_url = _call(admin.dfs_url)
    archive = _call(admin.archive)
    rebuild_unit = _call(admin.rebuild_unit)
    heat = _call(admin.heat)
    add_unit = _call(admin.add_unit)
    drain_unit = _call(admin.drain_unit)
    undrain_unit = _call(admin.undrain_unit)
    promote_standby = _call(admin.promote_standby)
    remove_standby = _call(admin.remove_standby)
    remove_unit = _call(admin.remove_unit)
    add_region = _call(regions.add)
    evict_regions = _call(regions.evict)
    rejoin = _call(regions.rejoin)
    pause_peer = _call(regions.pause)
    resume_peer = _call(regions.resume)
    regions = _call(regions.listing)
    report_publishing = _call(subscriptions.report_publishing)
    subscriptions = _call(subscriptions.listing)
    create_token = _call(tokens.create)
    revoke_token = _call(tokens.revoke)
    tokens = _call(tokens.listing)
    yak = _call(admin.yak)
    report_decisions = _call(admin.report_decisions)

    async def close(self) -> None:
        self.transports.pool.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
