"""The controller's state, and the decisions that change it. No I/O."""

from collections import Counter
from itertools import cycle
from typing import Literal

import msgspec
from msgspec.structs import replace

from sherpa.control.calls import Operation, Relations, ShardMap
from sherpa.control.region_calls import Ledger
from sherpa.log.format import Position
from sherpa.model.atlas import Atlas, Placement, Region
from sherpa.model.errors import Conflict, Failure
from sherpa.model.plans import Move
from sherpa.model.subscriptions import Subscription
from sherpa.model.tables import (
    Definition,
    Shard,
    Table,
    UnitState,
    first_intervals,
    table_not_found,
)
from sherpa.standby.lineup import Lineup

# A table is in the map only while it is ready. In the other phases its units have yet to confirm.
type Phase = Literal["creating", "ready", "dropping"]


class Listing(msgspec.Struct, frozen=True):
    table: Table
    phase: Phase


class Catalog(msgspec.Struct, frozen=True):
    cluster: str
    region: str
    atlas: Atlas
    version: int = 0
    last_shard_id: int = 0
    last_operation: int = 0
    last_subscription: int = 0
    roster: dict[str, UnitState] = {}  # the units that there should be
    members: dict[str, Lineup] = {}  # those of them that have started
    retired: dict[str, Position] = {}  # removed units, and where their logs' news ended
    tables: dict[str, Listing] = {}
    operations: dict[int, Operation] = {}
    outcomes: dict[str, Failure | None] = {}  # of the latest operations, by their callers' tokens
    cursors: list[str] = []
    cursors_version: int = 0
    yak_paused: bool = False
    relations: Relations = Relations()
    ledgers: dict[int, Ledger] = {}  # by evicted region, until it rejoins
    subscriptions: dict[int, Subscription] = {}  # by number
    full_tables: list[int] = []  # at or over their quotas
    lost: dict[str, str] = {}  # units that were given up, each with the one that took its place
    rebuilding: list[str] = []  # those of the latter that are not yet whole
    holders: dict[str, str] = {}  # of the jobs that only one process does at a time
    namenode: Lineup | None = None

    @property
    def here(self) -> Region:
        return self.atlas.named(self.region)

    def shard_map(self) -> ShardMap:
        ready = [listing.table for listing in self.tables.values() if listing.phase == "ready"]
        running = [each for each in self.operations.values() if each.phase == "running"]
        return ShardMap(
            *(self.cluster, self.version, self.roster, self.members, self.retired),
            *(ready, running, self.cursors, self.cursors_version),
            *(self.region, self.atlas, self.relations),
            *(list(self.subscriptions.values()), self.full_tables),
            *(self.lost, self.rebuilding),
            self.namenode,
        )

    def active_units(self) -> list[str]:
        return [name for name in self.members if self.roster[name] == "active"]

    def shards_held(self) -> Counter[str]:
        return Counter(shard.unit for each in self.tables.values() for shard in each.table.shards)

    def units_with_rows_of(self, table: Table) -> list[str]:
        units = {shard.unit for shard in table.shards}
        for plan in (operation.plan for operation in self.operations.values()):
            if isinstance(plan, Move) and plan.table == table.id:
                units |= {plan.source, plan.target}
        return sorted(units)


def unplaced(catalog: Catalog) -> dict[int, Placement]:
    """The tables that the atlas gives this region, and that it can now begin to create."""
    held = catalog.atlas.held_by(catalog.here)
    return {table: each for table, each in held.items() if each.name not in catalog.tables}


def with_tables_of_atlas(catalog: Catalog, live: list[str]) -> Catalog:
    """Begins to drop the tables that this region no longer holds, and to create the new ones."""
    held = catalog.atlas.held_by(catalog.here)
    for listing in catalog.tables.values():
        if listing.table.id not in held:
            catalog = with_phase(catalog, listing.table, "dropping")
    if units := [unit for unit in catalog.active_units() if unit in live]:
        for table_id, placement in unplaced(catalog).items():
            catalog = _with_table(catalog, table_id, placement, units)
    return catalog


def _with_table(catalog: Catalog, table_id: int, placement: Placement, units: list[str]) -> Catalog:
    """Deals the new table's shards out to `units`, starting with the one that has fewest."""
    intervals = first_intervals(placement.definition, len(units))
    held = catalog.shards_held()
    owners = cycle(sorted(units, key=lambda unit: (held[unit], unit)))
    shards = tuple(
        Shard(shard_id, start, end, next(owners))
        for shard_id, (start, end) in enumerate(intervals, catalog.last_shard_id + 1)
    )
    table = Table(table_id, placement.name, placement.definition, shards)
    return with_phase(replace(catalog, last_shard_id=shards[-1].id), table, "creating")


def with_phase(catalog: Catalog, table: Table, phase: Phase) -> Catalog:
    return replace(catalog, tables={**catalog.tables, table.name: Listing(table, phase)})


def once_confirmed(catalog: Catalog, listing: Listing) -> Catalog:
    """The catalog after every unit has confirmed the step that `listing` was at."""
    name = listing.table.name
    if catalog.tables.get(name) != listing:
        return catalog
    if listing.phase == "creating":
        return with_phase(catalog, listing.table, "ready")
    ended = [each for each in catalog.operations.values() if each.table == name]
    dropped = table_not_found(name).to_failure()
    return replace(
        catalog,
        tables={other: each for other, each in catalog.tables.items() if other != name},
        operations={n: each for n, each in catalog.operations.items() if each not in ended},
        outcomes={each.token: dropped for each in ended} | catalog.outcomes,
    )


def with_cursor(catalog: Catalog, name: str, kept: bool) -> Catalog:
    if (name in catalog.cursors) == kept:
        return catalog
    cursors = sorted(set(catalog.cursors) ^ {name})
    return replace(catalog, cursors=cursors, cursors_version=catalog.cursors_version + 1)


def check_same(catalog: Catalog, placement: Placement, wanted: Definition) -> None:
    """Creating a table again is fine unless the definitions disagree."""
    has, atlas, listing = placement.definition, catalog.atlas, catalog.tables.get(placement.name)
    home = atlas.regions[placement.home].name  # which an eviction may have changed
    regions = sorted(set(has.regions or (region.name for region in atlas.holders_of(placement))))
    for member, present, asked in (
        ("kind", has.kind, wanted.kind),
        ("consistency", has.consistency, wanted.consistency),
        ("shards", has.shards or (listing and len(listing.table.shards)), wanted.shards),
        ("split_at", sorted(set(has.split_at or ())), sorted(set(wanted.split_at or ())) or None),
        ("regions", regions, wanted.regions and sorted(set(wanted.regions))),
        ("home", home, None if wanted.home == has.home else wanted.home),
    ):
        if asked not in (None, present):
            raise Conflict(
                f"Table {placement.name!r} exists with {member} {present!r:.200}. "
                "Drop it first, or choose another name."
            )
