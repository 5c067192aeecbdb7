"""Giving up a unit whose disk is gone, and putting a new one in its place."""

from functools import partial

from msgspec.structs import replace

from sherpa.control import operations, roster, subscribing
from sherpa.control.calls import Operation
from sherpa.control.catalog import Catalog
from sherpa.control.registry import Registry
from sherpa.log.format import START
from sherpa.model.errors import Conflict, NotYet
from sherpa.model.plans import Move
from sherpa.model.tables import Shard
from sherpa.storage.calls import AbortMove, EndMove, Report


async def give_up(registry: Registry, name: str) -> str:
    if name not in registry.catalog.lost:
        roster.check_member(registry.catalog, name)
        if await registry.live([name]):
            raise unit_is_up(name)
        survivors_own = {
            operation: await _end_at_survivor(registry, operation, name)
            for operation in _operations_of(registry.catalog, name)
        }
        await registry.change(partial(_with_successor, name=name, survivors_own=survivors_own))
    return registry.catalog.lost[name]


def unit_is_up(name: str) -> Conflict:
    return Conflict(f"{name} is up, so nothing is lost. To replace it, use `sherpa unit remove`.")


def once_rebuilt(catalog: Catalog, name: str) -> Catalog:
    """Only now may the peers repair themselves from here, for what the lost unit had not shipped.
    Before, they could have taken a record whose delete it had lost."""
    if name not in catalog.rebuilding:
        return catalog
    rest, relations = [each for each in catalog.rebuilding if each != name], catalog.relations
    peers = [] if rest else [peer.id for peer in catalog.atlas.peers_of(catalog.here)]
    gaps = relations.gaps | dict.fromkeys(peers, catalog.version)
    return replace(catalog, rebuilding=rest, relations=replace(relations, gaps=gaps))


def _operations_of(catalog: Catalog, name: str) -> list[Operation]:
    def takes_part(operation: Operation) -> bool:
        if isinstance(plan := operation.plan, Move):
            return name in (plan.source, plan.target)
        return operations.shard_in(catalog.tables[operation.table].table, plan.shard).unit == name

    return list(filter(takes_part, catalog.operations.values()))


async def _end_at_survivor(registry: Registry, operation: Operation, lost: str) -> bool:
    """Says whether the move's other unit is left with the shard."""
    if not isinstance(move := operation.plan, Move):
        return False
    survivor = move.target if move.source == lost else move.source
    if not await registry.live([survivor]):
        raise Conflict(
            f"{lost} was moving a shard with {survivor}, which is down. Start that first."
        )
    if survivor == move.source:
        await registry.ask(survivor, AbortMove(move.number))
    await registry.ask(survivor, EndMove(move.number))
    return move.shard in (await registry.ask(survivor, Report(move.table))).shards


def _with_successor(catalog: Catalog, name: str, survivors_own: dict[Operation, bool]) -> Catalog:
    if name in catalog.lost:
        return catalog
    if set(_operations_of(catalog, name)) != survivors_own.keys():
        raise NotYet(f"The shards of {name} are changing.")
    failure = Conflict(f"{name} was lost meanwhile.").to_failure()
    for operation in survivors_own:
        catalog = operations.without(catalog, operation.number)
        if operation.phase == "running":
            catalog = operations.with_outcome(catalog, operation.token, failure)
    catalog = replace(
        catalog,
        roster={unit: state for unit, state in catalog.roster.items() if unit != name},
        members={unit: member for unit, member in catalog.members.items() if unit != name},
        retired={**catalog.retired, name: START},
    )
    catalog = roster.with_units(catalog, catalog.region, len(catalog.roster) + 1)
    successor, busy = list(catalog.roster)[-1], operations.busy_shards(catalog)
    moves = {
        operation.plan.shard: (operation.plan, owns)
        for operation, owns in survivors_own.items()
        if isinstance(operation.plan, Move) and operation.phase != "releasing"
    }

    def placed(shard: Shard) -> Shard:
        unit = shard.unit
        if shard.id in moves and shard.id not in busy:
            move, survivor_owns = moves[shard.id]
            survivor = move.target if move.source == name else move.source
            unit = survivor if survivor_owns else name if unit == survivor else unit
        return replace(shard, unit=successor if unit == name else unit)

    tables = {
        table: replace(
            each, table=replace(each.table, shards=tuple(map(placed, each.table.shards)))
        )
        for table, each in catalog.tables.items()
    }
    rebuilding = [*(each for each in catalog.rebuilding if each != name), successor]
    catalog = replace(
        catalog, tables=tables, lost={**catalog.lost, name: successor}, rebuilding=rebuilding
    )
    for number in list(catalog.subscriptions):
        catalog = subscribing.started_again(catalog, number)
    return catalog
