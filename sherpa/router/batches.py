"""Scatter and gather, for multiget and multiset."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from sherpa.model import limits
from sherpa.model.errors import SherpaError
from sherpa.router.directory import Route
from sherpa.router.router import RETRYABLE, Router
from sherpa.rpc.calls import Link
from sherpa.runtime.answers import Respond, answer_to
from sherpa.runtime.budget import Share
from sherpa.storage.calls import Get, GetMany, Results, Write, WriteMany
from sherpa.storage.ownership import not_owner
from sherpa.storage.reads import reply_too_large

C = TypeVar("C", Get, Write)


async def get_many(router: Router, table: str, gets: Sequence[tuple[bytes, Get]]) -> list[bytes]:
    """Fails as a whole if any key cannot be read."""

    def send(owner: Link, some: list[Get], respond: Respond[Results]) -> None:
        owner.send(GetMany(some), share.counting(_size_of, respond))

    batch = _Batch(gets, send)
    with Share(router.budget) as share:
        await batch.run(router, table)
    if batch.failures:
        raise next(iter(batch.failures.values()))
    if sum(map(len, batch.answers.values())) > limits.MULTIGET_REPLY_BYTES:
        raise reply_too_large()
    return [batch.answers[index] for index in range(len(gets))]


async def write_many(
    router: Router, table: str, writes: Sequence[tuple[bytes, Write]]
) -> list[bytes]:
    """Each write's reply or error, as JSON. Raises only if nothing was written."""
    batch = _Batch(writes, lambda owner, some, respond: owner.send(WriteMany(some), respond))
    try:
        await batch.run(router, table)
    except SherpaError as error:
        if not batch.answers and not batch.failures:
            raise
        batch.failures |= dict.fromkeys(batch.unsettled(), error)
    return [
        batch.answers.get(index) or batch.failures[index].to_json() for index in range(len(writes))
    ]


def _size_of(results: Results) -> int:
    return sum(map(len, filter(None, results)))


class _Batch(Generic[C]):
    def __init__(
        self,
        items: Sequence[tuple[bytes, C]],
        send: Callable[[Link, list[C], Respond[Results]], None],
    ) -> None:
        self._items: Sequence[tuple[bytes, C]] = items
        self._send_to: Callable[[Link, list[C], Respond[Results]], None] = send
        self.answers: dict[int, bytes] = {}
        self.failures: dict[int, SherpaError] = {}

    async def run(self, router: Router, table: str) -> None:
        if not self._items:  # no unit will tell us if the table is gone
            await router.directory.refresh_if_possible()
        await router.routed(table, self._round)

    def unsettled(self) -> list[int]:
        return [
            index
            for index in range(len(self._items))
            if index not in self.answers and index not in self.failures
        ]

    async def _round(self, route: Route) -> None:
        by_owner: dict[Link, list[int]] = defaultdict(list)
        for index in self.unsettled():
            key, call = self._items[index]
            by_owner[route.address(call, key)].append(index)
        for refusal in await asyncio.gather(*map(self._send, by_owner, by_owner.values())):
            if refusal:
                raise refusal

    async def _send(self, owner: Link, indexes: list[int]) -> SherpaError | None:
        """Returns why some of the items must be sent again, if they must."""
        calls = [self._items[index][1] for index in indexes]
        try:
            results = await answer_to(partial(self._send_to, owner, calls))
        except RETRYABLE as refusal:
            return refusal
        except SherpaError as error:
            self.failures |= dict.fromkeys(indexes, error)
            return None
        self.answers |= {i: result for i, result in zip(indexes, results, strict=True) if result}
        return not_owner() if None in results else None
