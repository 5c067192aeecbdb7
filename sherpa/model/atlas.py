"""The atlas: the regions, which of them hold each table, and the tokens that all of them accept.

One region, the keeper, orders its changes, and the others copy it. A region's id is never reused:
one that rejoins gets a new id, so nothing from its earlier life is mistaken for current.
"""

import re
from collections.abc import Iterable
from typing import Literal, Self

import msgspec
from msgspec.structs import replace

from sherpa.model import limits
from sherpa.model.errors import BadRequest, NotFound, NotYet, SherpaError, TableNotFound, excerpt
from sherpa.model.tables import Definition, table_not_found
from sherpa.model.tokens import Token

# A new region is sent a copy while "joining", and the changes since while "catching up".
type RegionState = Literal["joining", "catching up", "active", "evicting", "evicted"]

NAME_PATTERN = rf"[a-z][a-z0-9-]{{0,{limits.REGION_NAME_LENGTH - 1}}}"


class Region(msgspec.Struct, frozen=True, array_like=True):
    id: int
    name: str
    state: RegionState = "active"
    last_table_id: int = 0  # that the others knew of when they evicted it

    @property
    def fenced(self) -> bool:
        return self.state in ("evicting", "evicted")

    @property
    def receives_changes(self) -> bool:
        return self.state in ("catching up", "active")


class Placement(msgspec.Struct, frozen=True, array_like=True):
    name: str
    definition: Definition
    home: int
    regions: tuple[int, ...]  # evicted ones too, so a table that was ever shared stays so

    @property
    def shared(self) -> bool:
        return len(self.regions) > 1


class Atlas(msgspec.Struct, frozen=True, array_like=True):
    version: int
    regions: dict[int, Region]  # by rising id
    tables: dict[int, Placement] = {}
    last_table_id: int = 0
    quotas: dict[str, int] = {}  # in bytes. By name, or dropping a table would lift its quota
    tokens: dict[bytes, Token] = {}  # by digest

    @classmethod
    def founded(cls, names: Iterable[str]) -> Self:
        return cls(0, {number: Region(number, name) for number, name in enumerate(names, 1)})

    @property
    def keeper(self) -> Region:
        return self.active()[0]

    def active(self) -> list[Region]:
        return [region for region in self.regions.values() if region.state == "active"]

    def current(self) -> dict[str, Region]:
        """Each name's latest life."""
        return {region.name: region for region in self.regions.values()}

    def named(self, name: str) -> Region:
        regions = self.current()
        if name not in regions:
            raise NotFound(f"There is no region {excerpt(name)}. There are: {', '.join(regions)}.")
        return regions[name]

    def peers_of(self, region: Region) -> list[Region]:
        return [peer for peer in self.regions.values() if peer.id != region.id and not peer.fenced]

    def holders_of(self, placement: Placement) -> list[Region]:
        return [self.regions[n] for n in placement.regions if self.regions[n].state != "evicted"]

    def held_by(self, region: Region) -> dict[int, Placement]:
        return {table: each for table, each in self.tables.items() if region.id in each.regions}

    def shared_by(self, region: Region) -> list[int]:
        return [table for table, each in self.held_by(region).items() if each.shared]

    def table_named(self, name: str) -> Placement | None:
        return next((each for each in self.tables.values() if each.name == name), None)

    def why_missing(self, table: str | int, here: Region) -> SherpaError:
        """For a table, by name or id, that has no shards ready in this region."""
        placement = self.table_named(table) if isinstance(table, str) else self.tables.get(table)
        if placement is not None and here.id not in placement.regions:
            names = ", ".join(self.regions[region].name for region in placement.regions)
            return TableNotFound(f"Table {placement.name!r} is kept only in {names}. Ask there.")
        if isinstance(table, str) and placement is None:
            return table_not_found(table)
        if isinstance(table, int) and placement is None and table <= self.last_table_id:
            return TableNotFound("The table has been dropped.")
        return NotYet(f"Region {here.name} is still creating the table. Retry shortly.")

    def for_units(self) -> Atlas:
        """Units log it, and need to know only who shares what."""
        shared = (item for item in self.tables.items() if item[1].shared)
        tables = {n: replace(p, definition=Definition()) for n, p in shared}
        return replace(self, tables=tables, quotas={}, tokens={})


def checked_region_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise BadRequest(
            f"{excerpt(name)} cannot name a region. Use up to {limits.REGION_NAME_LENGTH} "
            "lower-case letters, digits and '-', and begin with a letter."
        )
    return name
