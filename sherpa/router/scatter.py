"""Sending each of many items to the unit that owns it, and gathering the answers."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap

from sherpa.model.errors import SherpaError
from sherpa.router.directory import Directory, Route
from sherpa.rpc.calls import Call, Link
from sherpa.rpc.retries import RETRYABLE
from sherpa.runtime.answers import Respond, answer_to
from sherpa.storage.calls import Results
from sherpa.storage.ownership import not_owner


class Scatter[Item]:
    def __init__(
        self,
        items: Sequence[Item],
        owner_of: Callable[[Route, Item], Link],
        send: Callable[[Link, list[Item], Respond[Results]], None],
    ) -> None:
        self._items = items
        self._owner_of = owner_of
        self._send_to = send
        self.answers: dict[int, bytes] = {}
        self.failures: dict[int, SherpaError] = {}

    async def run(self, directory: Directory, table: str | int) -> None:
        if not self._items:  # no unit will tell us if the table is gone
            await directory.refresh_if_possible()
        await directory.routed(table, self._round)

    async def results(self, directory: Directory, table: str | int) -> list[bytes]:
        """Each item's answer, or its error as JSON. Raises only if no item was taken."""
        try:
            await self.run(directory, table)
        except SherpaError as error:
            if not self.answers and not self.failures:
                raise
            self.failures |= dict.fromkeys(self._unsettled(), error)
        return [self.answers.get(n) or self.failures[n].to_json() for n in range(len(self._items))]

    def _unsettled(self) -> Sequence[int]:
        indexes, settled = range(len(self._items)), self.answers | self.failures
        return [index for index in indexes if index not in settled] if settled else indexes

    async def _round(self, route: Route) -> None:
        by_owner: dict[Link, list[int]] = defaultdict(list)
        for index in self._unsettled():
            by_owner[self._owner_of(route, self._items[index])].append(index)
        for refusal in await asyncio.gather(*starmap(self._send, by_owner.items())):
            if refusal:
                raise refusal

    async def _send(self, owner: Link, indexes: list[int]) -> SherpaError | None:
        """Returns why some of the items must be sent again, if they must."""
        items = [self._items[index] for index in indexes]
        try:
            results = await answer_to(partial(self._send_to, owner, items))
        except RETRYABLE as refusal:
            return refusal
        except SherpaError as error:
            self.failures |= dict.fromkeys(indexes, error)
            return None
        self.answers |= {i: result for i, result in zip(indexes, results, strict=True) if result}
        return not_owner() if None in results else None


async def by_place[Item](
    directory: Directory,
    table_id: int,
    items: Sequence[Item],
    place_of: Callable[[Item], bytes],
    call_for: Callable[[list[Item]], Call[Results]],
) -> list[bytes]:
    scatter = Scatter(
        items,
        lambda route, item: route.owner_of(place_of(item)),
        lambda owner, some, respond: owner.send(call_for(some), respond),
    )
    return await scatter.results(directory, table_id)
