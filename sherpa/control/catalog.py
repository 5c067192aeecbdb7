"""The controller's state, and the decisions that change it. No I/O."""

from collections import Counter
from itertools import cycle
from typing import Literal

import msgspec
from msgspec.structs import replace

from sherpa.control.calls import Member, Register, ShardMap
from sherpa.model import limits
from sherpa.model.errors import Conflict, TooLarge
from sherpa.model.tables import Definition, Shard, Table, first_intervals

# A table is in the map only while it is ready. In the other phases its units have yet to confirm.
Phase = Literal["creating", "ready", "dropping"]


class Listing(msgspec.Struct, frozen=True):
    table: Table
    phase: Phase


class Catalog(msgspec.Struct, frozen=True):
    cluster: str
    version: int = 0
    last_table_id: int = 0
    last_shard_id: int = 0
    members: dict[str, Member] = {}
    tables: dict[str, Listing] = {}

    def shard_map(self) -> ShardMap:
        ready = [listing.table for listing in self.tables.values() if listing.phase == "ready"]
        return ShardMap(self.cluster, self.version, self.members, ready)


def with_member(catalog: Catalog, request: Register) -> Catalog:
    name = request.member.address.name
    known = catalog.members.get(name)
    if known and known.log_id != request.member.log_id:
        raise Conflict(
            f"The data folder of {name} was emptied or replaced, so its records would seem to be "
            "gone. Put the original folder back."
        )
    if request.highest_table_id > (catalog.last_table_id if known else 0):
        raise Conflict(
            f"{name} holds tables that the controller does not know: the controller's folder was "
            "emptied, or replaced by an older one. Put the original folder back."
        )
    return replace(catalog, members={**catalog.members, name: request.member})


def with_table(catalog: Catalog, name: str, definition: Definition, units: list[str]) -> Catalog:
    """Deals the new table's shards out to `units`, starting with the one that has fewest."""
    intervals = first_intervals(definition, len(units))
    held = Counter(shard.unit for each in catalog.tables.values() for shard in each.table.shards)
    if held.total() + len(intervals) > limits.REGION_SHARDS:
        raise TooLarge(f"A region holds at most {limits.REGION_SHARDS:,} shards.")
    owners = cycle(sorted(units, key=lambda unit: (held[unit], unit)))
    shards = tuple(
        Shard(shard_id, start, end, next(owners))
        for shard_id, (start, end) in enumerate(intervals, catalog.last_shard_id + 1)
    )
    table = Table(catalog.last_table_id + 1, name, definition, shards)
    catalog = replace(catalog, last_table_id=table.id, last_shard_id=shards[-1].id)
    return with_phase(catalog, table, "creating")


def with_phase(catalog: Catalog, table: Table, phase: Phase) -> Catalog:
    return replace(catalog, tables={**catalog.tables, table.name: Listing(table, phase)})


def once_confirmed(catalog: Catalog, listing: Listing) -> Catalog:
    """The catalog after every unit has confirmed the step that `listing` was at."""
    name = listing.table.name
    if catalog.tables.get(name) != listing:
        return catalog
    if listing.phase == "creating":
        return with_phase(catalog, listing.table, "ready")
    return replace(catalog, tables={n: each for n, each in catalog.tables.items() if n != name})


def check_same(table: Table, wanted: Definition) -> None:
    """Creating a table again is fine unless the definitions disagree."""
    has = table.definition
    for member, present, asked in (
        ("kind", has.kind, wanted.kind),
        ("consistency", has.consistency, wanted.consistency),
        ("shards", has.shards or len(table.shards), wanted.shards),
        ("split_at", sorted(set(has.split_at or ())), sorted(set(wanted.split_at or ())) or None),
    ):
        if asked not in (None, present):
            raise Conflict(
                f"Table {table.name!r} exists with {member} {present!r:.200}. "
                "Drop it first, or choose another name."
            )
