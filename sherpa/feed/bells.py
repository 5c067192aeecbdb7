"""Waiting for a table's next change. All of a process's streams share one call to each unit."""

import asyncio
from functools import partial

from sherpa.log.format import Position
from sherpa.router.directory import Directory
from sherpa.storage.stream_calls import AwaitNews


class Bells:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._waits: dict[tuple[str, int], tuple[Position, asyncio.Future[None]]] = {}

    async def any_of(self, table: int, positions: dict[str, Position], seconds: float) -> None:
        """It may return early, with no news."""
        bells = [self._bell(unit, table, after) for unit, after in positions.items()]
        if not bells:
            await asyncio.sleep(seconds)
        elif None not in bells:
            await asyncio.wait(
                filter(None, bells), timeout=seconds, return_when=asyncio.FIRST_COMPLETED
            )

    def _bell(self, unit: str, table: int, after: Position) -> asyncio.Future[None] | None:
        """None if there may be news already."""
        if (unit, table) in self._waits:
            listens_from, bell = self._waits[unit, table]
            return bell if listens_from <= after else None
        if (link := self._directory.units.get(unit)) is None:
            return None
        bell = asyncio.get_running_loop().create_future()
        self._waits[unit, table] = after, bell
        link.send(AwaitNews(table, after), partial(self._ring, unit, table))
        return bell

    def _ring(self, unit: str, table: int, _: object) -> None:
        self._waits.pop((unit, table))[1].set_result(None)
