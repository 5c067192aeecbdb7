"""Checking that every region holds the same records, while they are being written.

A record counts as different only if it differs, in the same way, before and after the regions have
been brought level.
"""

import asyncio

from sherpa.model import keys
from sherpa.model.atlas import Region
from sherpa.model.errors import SherpaError
from sherpa.model.keys import KeyRange
from sherpa.model.replies import Difference, Unlikeness, Verification
from sherpa.model.tables import Table
from sherpa.replication.comparing import Comparison
from sherpa.replication.levelling import level
from sherpa.router.directory import Directory

type Unlike = dict[bytes, tuple[bytes, bytes]]  # by place: our record's digest and theirs

_LEVEL_SECONDS = 10.0
_LOOKS = 3
_EXAMPLES = 100


async def verify(directory: Directory, table: Table) -> Verification:
    holders = directory.atlas.holders_of(directory.atlas.tables[table.id])
    active = [region for region in holders if region.state == "active"]
    check = _Check(directory, table, active)
    for other in active:
        if other.id != directory.region.id:
            await check.against(other)
    names = [region.name for region in active]
    figures = check.records, check.differences, check.changing
    return Verification(table.name, names, *figures, sorted(check.lagging), check.examples)


class _Check:
    def __init__(self, directory: Directory, table: Table, regions: list[Region]) -> None:
        self._directory = directory
        self._table = table
        self._regions = regions
        self.records = self.differences = self.changing = 0
        self.lagging: set[str] = set()
        self.examples: list[Difference] = []

    async def against(self, other: Region) -> None:
        comparison = Comparison(self._directory, self._table.id, other, annexes=False)
        async for ranges in comparison.unlike(keys.FIRST, keys.LAST):
            suspects = await _unlike_rows(comparison, ranges)
            for _ in range(_LOOKS):
                if suspects:
                    suspects = await self._look_again(comparison, other, ranges, suspects)
            self.changing += len(suspects)
        self.records = comparison.records_here

    async def _look_again(
        self, comparison: Comparison, other: Region, ranges: list[KeyRange], suspects: Unlike
    ) -> Unlike:
        """Returns those that still differ, but have changed."""
        await self._level_with(other)
        now = await _unlike_rows(comparison, ranges)
        still = {place: now[place] for place in suspects if place in now}
        for place in sorted(place for place in still if still[place] == suspects[place]):
            self._count(place, other, *still.pop(place))
        return still

    async def _level_with(self, other: Region) -> None:
        if other.name not in self.lagging:
            try:
                await asyncio.wait_for(level(self._directory, self._regions), _LEVEL_SECONDS)
            except SherpaError, TimeoutError:
                self.lagging.add(other.name)

    def _count(self, place: bytes, other: Region, ours: bytes, theirs: bytes) -> None:
        self.differences += 1
        if len(self.examples) < _EXAMPLES:
            key = place[keys.HASH_BYTES :] if self._table.definition.kind == "hash" else place
            kind: Unlikeness = (
                "differs" if ours and theirs else "only here" if ours else "only there"
            )
            self.examples.append(Difference(key.decode(), other.name, kind))


async def _unlike_rows(comparison: Comparison, ranges: list[KeyRange]) -> Unlike:
    unlike: Unlike = {}
    for low, high in ranges:
        while low < high:
            ours, theirs = await comparison.extracts(low, high, whole=False)
            for place in ours.rows | theirs.rows:
                here, there = (side.rows.get(place, (b"", b""))[0] for side in (ours, theirs))
                if here != there:
                    unlike[place] = here, there
            low = theirs.end
    return unlike
