"""Units joining and leaving, as changes to the catalog. No I/O."""

from collections import Counter

from msgspec.structs import replace

from sherpa.control.calls import MoveWish, Register, Reshape, ShardMap
from sherpa.control.catalog import Catalog
from sherpa.control.operations import busy_shards
from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.errors import Conflict, NotFound, TooLarge, excerpt
from sherpa.model.plans import Move
from sherpa.model.tables import UnitState


def with_member(catalog: Catalog, request: Register) -> Catalog:
    name = request.member.address.name
    known = catalog.members.get(name)
    if name not in catalog.roster:
        raise Conflict(f"{name} is not one of this cluster's units.")
    if known and known.log_id != request.member.log_id:
        raise Conflict(
            f"The data folder of {name} was emptied or replaced, so its records would seem to be "
            f"gone. Put the original folder back, or run `sherpa unit rebuild {name}`."
        )
    last_table, last_move = (
        (catalog.atlas.last_table_id, catalog.last_operation) if known else (0, 0)
    )
    if request.highest_table_id > last_table or request.highest_move > last_move:
        raise Conflict(
            f"{name} holds tables or moves that the controller does not know: the controller's "
            "folder was emptied, or replaced by an older one. Put the original folder back."
        )
    return replace(catalog, members={**catalog.members, name: request.member})


def with_units(catalog: Catalog, region: str, count: int) -> Catalog:
    """Adds units until there are `count`. A name is never used twice."""
    if count > limits.UNITS:
        raise TooLarge(f"A cluster has at most {limits.UNITS} units.")
    roster, gone = dict(catalog.roster), len(catalog.retired)
    while len(roster) < count:
        roster[f"{region}-{len(roster) + gone + 1}"] = "active"
    return replace(catalog, roster=roster)


def check_member(catalog: Catalog | ShardMap, name: str) -> None:
    if name not in catalog.roster:
        raise NotFound(f"There is no unit {excerpt(name)}. There are: {', '.join(catalog.roster)}.")


def with_state(catalog: Catalog, name: str, state: UnitState) -> Catalog:
    if name in catalog.retired and state == "leaving":
        return catalog
    check_member(catalog, name)
    if name in catalog.rebuilding:
        raise Conflict(f"{name} is still being rebuilt.")
    changed = replace(catalog, roster={**catalog.roster, name: state})
    if not changed.active_units():
        raise Conflict(f"{name} is the last unit that takes shards. Add another first.")
    return changed


def next_drain(
    catalog: Catalog, name: str, free_bytes: dict[str, int], sizes: dict[int, int]
) -> Reshape | None:
    """One shard at a time, to whichever unit with room has fewest of its table's, then of all."""
    moves = [each.plan for each in catalog.operations.values() if each.phase == "running"]
    if any(isinstance(move, Move) and move.source == name for move in moves):
        return None
    busy, held = busy_shards(catalog), catalog.shards_held()
    for table in catalog.shard_map().tables:
        for shard in table.shards:
            if shard.unit == name and shard.id not in busy:
                needed = 2 * sizes.get(shard.id, 0)  # it is logged, too
                if not (targets := [unit for unit, free in free_bytes.items() if free > needed]):
                    raise Conflict(f"No other unit is up, with room for shard {shard.id}.")
                of_table = Counter(each.unit for each in table.shards)
                target = min((of_table[unit], held[unit], unit) for unit in targets)[-1]
                token = f"drain-{catalog.last_operation}"
                return Reshape(token, table.name, shard.id, MoveWish(target))
    return None


def is_drained(catalog: Catalog, name: str) -> bool:
    """Once a move is done or undone, only the unit with the spare rows is still part of it."""
    for each in catalog.operations.values():
        if isinstance(move := each.plan, Move):
            parts = {"releasing": [move.source], "undoing": [move.target]}
            if name in parts.get(each.phase, [move.source, move.target]):
                return False
    return not catalog.shards_held()[name]


def without_unit(catalog: Catalog, name: str, last_event: Position) -> Catalog:
    if catalog.roster.get(name) != "leaving" or not is_drained(catalog, name):
        return catalog
    return replace(
        catalog,
        roster={unit: state for unit, state in catalog.roster.items() if unit != name},
        members={unit: member for unit, member in catalog.members.items() if unit != name},
        retired={**catalog.retired, name: last_event},
    )


def number_of(unit: str) -> int:
    """By which processes divide the units among them."""
    return int(unit.rpartition("-")[2])
