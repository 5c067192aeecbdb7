"""Making this region's copy of a table agree with another's. Adding a region, rejoining, and
recovering from a gap in the log are all this."""

from sherpa.model import keys
from sherpa.model.atlas import Region
from sherpa.model.errors import Conflict
from sherpa.model.stamps import Stamp
from sherpa.replication.comparing import Comparison
from sherpa.router import placed
from sherpa.router.abroad import ListUnits
from sherpa.router.directory import Directory
from sherpa.router.scatter import by_place
from sherpa.storage.region_calls import MENDED, Absorb, Mend, ReadReceipts


class Repair:
    """With `overwrite` the source's rows replace ours. Otherwise our newer writes stay."""

    def __init__(self, directory: Directory, table: int, source: Region, overwrite: bool) -> None:
        self._directory = directory
        self._table = table
        self._source = source
        self._overwrite_as = directory.region.id if overwrite else 0
        self._comparison = Comparison(directory, table, source, annexes=True)
        self.mended = 0

    @property
    def source_horizon(self) -> Stamp:
        return self._comparison.horizon_there

    async def run(self) -> None:
        placement = self._directory.atlas.tables.get(self._table)
        async for ranges in self._comparison.unlike(keys.FIRST, keys.LAST):
            for low, high in ranges:
                while low < high:
                    low = await self._mend_some(low, high)
        if placement and placement.definition.consistency == "timeline":
            for unit in await self._comparison.ask_there(ListUnits()):
                await self._copy_receipts(unit)

    async def _mend_some(self, low: bytes, high: bytes) -> bytes:
        """Returns where to go on from."""
        ours, theirs = await self._comparison.extracts(low, high, whole=True)
        prefix, rows = keys.table_prefix(self._table), dict.fromkeys(ours.rows, (b"", b""))
        results = await by_place(
            self._directory,
            self._table,
            [(prefix + place, *row) for place, row in (rows | theirs.rows).items()],
            lambda row: row[0][keys.TABLE_ID_BYTES :],
            lambda some: Mend(self._source.id, self._table, ours.horizon, self._overwrite_as, some),
        )
        self.mended += results.count(MENDED)
        try:
            placed.raise_any(results)
        except Conflict:  # the horizon moved
            return low
        return theirs.end

    async def _copy_receipts(self, unit: str) -> None:
        """Or a retry that reached this region as the record's master would be made again."""
        start: bytes | None = b""
        while start is not None:
            found, start = await self._comparison.ask_there(ReadReceipts(unit, self._table, start))
            if found:
                absorb = Absorb(self._source.id, self._table, list(found))
                placed.raise_any(await placed.serve(self._directory, absorb))
