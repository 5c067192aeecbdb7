"""Finding the ranges in which this region's copy of a table differs from another's."""

from collections.abc import AsyncIterator

from sherpa.model.atlas import Region
from sherpa.model.keys import KeyRange
from sherpa.router.directory import Directory
from sherpa.rpc.calls import Call, ask
from sherpa.rpc.retries import persistently
from sherpa.storage.region_calls import Digests, Extract, ReadRows, Survey


class Comparison:
    def __init__(self, directory: Directory, table: int, other: Region, annexes: bool) -> None:
        self._directory = directory
        self._table = table
        self._other = other
        self._annexes = annexes
        self.horizon_there = b""  # the highest of its units'
        self.records_here = 0

    async def unlike(self, low: bytes, high: bytes) -> AsyncIterator[list[KeyRange]]:
        """The ranges of places whose digests differ, some tens of thousands of rows at a time."""
        while low < high:
            theirs = await self.ask_there(Survey(self._table, low, high, self._annexes))
            self.horizon_there = max(self.horizon_there, theirs.horizon)
            ranges: list[KeyRange] = []
            for end, _, digest in theirs.chunks:
                if await self._digest_here(low, end) != digest:
                    joins_last = ranges and ranges[-1][1] == low
                    ranges.append((ranges.pop()[0] if joins_last else low, end))
                low = end
            yield ranges

    async def extracts(self, low: bytes, high: bytes, whole: bool) -> tuple[Extract, Extract]:
        """Ours and then theirs, to the same end. Only theirs can be whole."""
        here = ReadRows(self._table, low, high, self._annexes, whole=False)
        ours = await self._directory.routed(self._table, lambda r: ask(r.owner_of(low), here))
        theirs = await self.ask_there(ReadRows(self._table, low, ours.end, self._annexes, whole))
        self.horizon_there = max(self.horizon_there, theirs.horizon)
        rows = {place: row for place, row in ours.rows.items() if place < theirs.end}
        return Extract(rows, theirs.end, ours.horizon), theirs

    async def ask_there[R](self, call: Call[R]) -> R:
        return await persistently(lambda: ask(self._directory.abroad(self._other), call))

    async def _digest_here(self, low: bytes, high: bytes) -> int:
        total = 0
        while low < high:
            chunks = (await self._survey_here(low, high)).chunks
            self.records_here += sum(records for _, records, _ in chunks)
            total += sum(digest for _, _, digest in chunks)
            low = chunks[-1][0]
        return total % 2**64

    async def _survey_here(self, low: bytes, high: bytes) -> Digests:
        survey = Survey(self._table, low, high, self._annexes)
        return await self._directory.routed(self._table, lambda r: ask(r.owner_of(low), survey))
