"""Units joining and leaving, as changes to the catalog. No I/O."""

import re
from collections import Counter

from msgspec.structs import replace

from sherpa.control.calls import MoveWish, Reshape, ShardMap
from sherpa.control.catalog import Catalog
from sherpa.control.operations import busy_shards
from sherpa.log.format import Position
from sherpa.model import limits
from sherpa.model.errors import Conflict, NotFound, TooLarge, excerpt
from sherpa.model.plans import Move
from sherpa.model.tables import UnitState
from sherpa.standby import rules
from sherpa.standby.calls import Enlist, LineupCall
from sherpa.standby.lineup import NAMENODE, Lineup


def lineup_of(catalog: Catalog, group: str) -> Lineup | None:
    return catalog.namenode if group == NAMENODE else catalog.members.get(group)


def with_lineup(catalog: Catalog, call: LineupCall) -> Catalog:
    if call.group == NAMENODE:
        return replace(catalog, namenode=rules.after(catalog.namenode, call))
    if isinstance(call, Enlist):
        catalog = _admitting(catalog, call)
    lineup = rules.after(catalog.members.get(call.group), call)
    return replace(catalog, members={**catalog.members, call.group: lineup})


def _admitting(catalog: Catalog, call: Enlist) -> Catalog:
    """A unit that is new joins the roster by starting."""
    name = call.group
    if name in catalog.retired or not re.fullmatch(rf"{catalog.region}-[0-9]+", name):
        raise Conflict(f"{name} is not one of this cluster's units.")
    known = name in catalog.members
    if not known and name in catalog.lost.values() and call.highest_table_id:
        raise Conflict(
            f"{name} is a new unit, and {call.copy.name} holds another. Empty its folder."
        )
    last_table, last_move = (
        (catalog.atlas.last_table_id, catalog.last_operation) if known else (0, 0)
    )
    if call.highest_table_id > last_table or call.highest_move > last_move:
        raise Conflict(
            f"{name} holds tables or moves that the controller does not know: the controller's "
            "folder was emptied, or replaced by an older one. Put the original folder back."
        )
    if name not in catalog.roster and len(catalog.roster) >= limits.UNITS:
        raise Conflict(f"A cluster has at most {limits.UNITS} units.")
    return replace(catalog, roster={**catalog.roster, name: catalog.roster.get(name, "active")})


def with_units(catalog: Catalog, region: str, count: int) -> Catalog:
    """Adds units until there are `count`. A name is never used twice."""
    if count > limits.UNITS:
        raise TooLarge(f"A cluster has at most {limits.UNITS} units.")
    roster = dict(catalog.roster)
    while len(roster) < count:
        last = max(map(number_of, [*roster, *catalog.retired]), default=0)
        roster[f"{region}-{last + 1}"] = "active"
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
