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


class Losses:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        # Units that an operator gave up in vain, each with the move whose other end was down.
        self._forsaken: set[tuple[str, int]] = set()

    async def give_up(self, name: str) -> str:
        registry = self._registry
        if name not in registry.catalog.lost:
            roster.check_member(registry.catalog, name)
            if await registry.has_a_whole_copy_up(name):
                raise unit_is_up(name)
            lost = [name, *sorted(await self._lost_with(name))]
            survivors_own = {
                operation: await _end_at_survivor(registry, operation, lost)
                for operation in _operations_of(registry.catalog, lost)
            }
            await registry.change(partial(_with_successors, lost=lost, survivors_own=survivors_own))
        return registry.catalog.lost[name]

    async def _lost_with(self, name: str) -> set[str]:
        """Only a move's other end knows whether it has the shard, unless that is lost too."""
        plans = (each.plan for each in _operations_of(self._registry.catalog, [name]))
        moves = [(_other_end(p, [name]), p.number) for p in plans if isinstance(p, Move)]
        down = [move for move in moves if not await self._registry.live([move[0]])]
        self._forsaken.update((name, number) for _, number in down)
        if awaited := set(down) - self._forsaken:
            raise Conflict(
                f"{name} was moving a shard with {min(awaited)[0]}, which is down. Start that "
                "first, or if it is lost too, rebuild it now."
            )
        return {other for other, _ in down}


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


def _operations_of(catalog: Catalog, names: list[str]) -> list[Operation]:
    def takes_part(operation: Operation) -> bool:
        if isinstance(plan := operation.plan, Move):
            return plan.source in names or plan.target in names
        return operations.shard_in(catalog.tables[operation.table].table, plan.shard).unit in names

    return list(filter(takes_part, catalog.operations.values()))


def _other_end(move: Move, lost: list[str]) -> str:
    return move.target if move.source in lost else move.source


async def _end_at_survivor(registry: Registry, operation: Operation, lost: list[str]) -> bool:
    """Says whether the move's other unit is left with the shard."""
    if not isinstance(move := operation.plan, Move) or (survivor := _other_end(move, lost)) in lost:
        return False
    if survivor == move.source:
        await registry.ask(survivor, AbortMove(move.number))
    await registry.ask(survivor, EndMove(move.number))
    return move.shard in (await registry.ask(survivor, Report(move.table))).shards


def _with_successors(
    catalog: Catalog, lost: list[str], survivors_own: dict[Operation, bool]
) -> Catalog:
    if lost[0] in catalog.lost:
        return catalog
    if set(_operations_of(catalog, lost)) != survivors_own.keys():
        raise NotYet(f"The shards of {lost[0]} are changing.")
    failure = Conflict(f"{lost[0]} was lost meanwhile.").to_failure()
    for operation in survivors_own:
        catalog = operations.without(catalog, operation.number)
        if operation.phase == "running":
            catalog = operations.with_outcome(catalog, operation.token, failure)
    owners: dict[int, str] = {}  # where the map may be behind
    for operation, survivor_owns in survivors_own.items():
        if isinstance(move := operation.plan, Move) and operation.phase == "running":
            survivor = _other_end(move, lost)
            owners[move.shard] = survivor if survivor_owns else _other_end(move, [survivor])
    for name in lost:
        catalog = _with_successor(catalog, name)

    def placed(shard: Shard) -> Shard:
        unit = owners.get(shard.id, shard.unit)
        return replace(shard, unit=catalog.lost.get(unit, unit))

    tables = {
        table: replace(
            each, table=replace(each.table, shards=tuple(map(placed, each.table.shards)))
        )
        for table, each in catalog.tables.items()
    }
    for number in list(catalog.subscriptions):
        catalog = subscribing.started_again(catalog, number)
    return replace(catalog, tables=tables)


def _with_successor(catalog: Catalog, name: str) -> Catalog:
    if name in catalog.lost:
        return catalog
    catalog = replace(
        catalog,
        roster={unit: state for unit, state in catalog.roster.items() if unit != name},
        members={unit: member for unit, member in catalog.members.items() if unit != name},
        retired={**catalog.retired, name: START},
    )
    catalog = roster.with_units(catalog, catalog.region, len(catalog.roster) + 1)
    successor = list(catalog.roster)[-1]
    rebuilding = [*(each for each in catalog.rebuilding if each != name), successor]
    return replace(catalog, lost={**catalog.lost, name: successor}, rebuilding=rebuilding)
