"""Splits, merges and moves, as changes to the catalog. No I/O."""

from collections.abc import Iterable

from msgspec.structs import replace

from sherpa.control.calls import MergeWish, MoveWish, Operation, Reshape, SplitWish
from sherpa.control.catalog import Catalog, with_phase
from sherpa.model import keys, limits
from sherpa.model.errors import (
    BadRequest,
    Conflict,
    Failure,
    NotFound,
    Overloaded,
    TooLarge,
    excerpt,
)
from sherpa.model.plans import Merge, Move, Plan, Split
from sherpa.model.tables import Shard, Table, table_not_found

_REMEMBERED_OUTCOMES = 256


def locate(catalog: Catalog, name: str, shard_id: int) -> tuple[Table, Shard]:
    listing = catalog.tables.get(name)
    if listing is None or listing.phase != "ready":
        raise table_not_found(name)
    return listing.table, shard_in(listing.table, shard_id)


def shard_in(table: Table, shard_id: int) -> Shard:
    for shard in table.shards:
        if shard.id == shard_id:
            return shard
    raise NotFound(f"Table {table.name!r} has no shard {shard_id}. A split or merge gives new ids.")


def is_known(catalog: Catalog, token: str) -> bool:
    return token in catalog.outcomes or any(o.token == token for o in catalog.operations.values())


def busy_shards(catalog: Catalog) -> set[int]:
    return shards_changed_by(catalog.operations.values())


def shards_changed_by(operations: Iterable[Operation]) -> set[int]:
    plans = [each.plan for each in operations if each.phase == "running"]
    return {plan.shard for plan in plans} | {p.following for p in plans if isinstance(p, Merge)}


def floor(catalog: Catalog) -> int:
    """Every operation below this number has ended."""
    return min(catalog.operations, default=catalog.last_operation + 1)


def with_operation(catalog: Catalog, request: Reshape, middle: bytes = b"") -> Catalog:
    if is_known(catalog, request.token):
        return catalog
    table, shard = locate(catalog, request.table, request.shard)
    number = catalog.last_operation + 1
    _check_free(catalog, shard)
    plan: Plan
    match request.wish:
        case SplitWish():
            plan = _split(catalog, table, shard, request.wish, middle)
        case MergeWish():
            plan = _merge(catalog, table, shard)
        case MoveWish(to) if to == shard.unit:
            return with_outcome(catalog, request.token, None)
        case MoveWish(to):
            plan = _move(catalog, table, shard, to, number)
    if len(catalog.operations) >= limits.SHARD_OPERATIONS:
        raise Overloaded(f"{limits.SHARD_OPERATIONS} splits, merges and moves are under way.")
    operations = {**catalog.operations, number: Operation(number, request.token, table.name, plan)}
    last_shard_id = catalog.last_shard_id + {Split: 2, Merge: 1, Move: 0}[type(plan)]
    return replace(
        catalog, operations=operations, last_operation=number, last_shard_id=last_shard_id
    )


def _check_free(catalog: Catalog, shard: Shard) -> None:
    if shard.id in busy_shards(catalog):
        raise shard_is_busy(shard)
    if shard.unit in catalog.rebuilding:
        raise Conflict(f"Shard {shard.id} is being rebuilt. Retry when that ends.")


def shard_is_busy(shard: Shard) -> Conflict:
    return Conflict(f"Shard {shard.id} is being split, merged or moved. Retry when that ends.")


def _split(catalog: Catalog, table: Table, shard: Shard, wish: SplitWish, middle: bytes) -> Split:
    hashed, at = table.definition.kind == "hash", middle
    if wish.at is not None:
        at = keys.boundary_at(keys.place_of(keys.encode_key(wish.at), hashed), hashed)
        if not shard.start < at < shard.end:
            holder = next(each for each in table.shards if at < each.end)
            how = "already starts" if at == holder.start else "hashes into" if hashed else "is in"
            raise BadRequest(
                f"Shard {shard.id} cannot be split at {excerpt(wish.at)}, "
                f"which {how} shard {holder.id}."
            )
    if sum(len(each.table.shards) for each in catalog.tables.values()) >= limits.REGION_SHARDS:
        raise TooLarge(f"A region holds at most {limits.REGION_SHARDS:,} shards.")
    left, right = catalog.last_shard_id + 1, catalog.last_shard_id + 2
    return Split(table.id, shard.id, at, left, right, wish.pinned)


def following(table: Table, shard: Shard) -> Shard:
    if shard.end == keys.LAST:
        raise BadRequest(
            f"Shard {shard.id} is the table's last, so there is none to merge it with."
        )
    return table.shards[table.shards.index(shard) + 1]


def _merge(catalog: Catalog, table: Table, shard: Shard) -> Merge:
    second = following(table, shard)
    _check_free(catalog, second)
    if second.unit != shard.unit:
        raise Conflict(f"Shard {second.id} has moved to another unit meanwhile. Retry.")
    return Merge(table.id, shard.id, second.id, catalog.last_shard_id + 1)


def _move(catalog: Catalog, table: Table, shard: Shard, to: str, number: int) -> Move:
    if to not in catalog.members:
        raise BadRequest(
            f"There is no unit {excerpt(to)}. There are: {', '.join(catalog.members)}."
        )
    if catalog.roster[to] != "active":
        raise Conflict(f"{to} is being drained, so it takes no shards.")
    if to in catalog.rebuilding:
        raise Conflict(f"{to} is still being rebuilt.")
    kind, consistency = table.definition.kind, table.definition.consistency
    where = shard.start, shard.end, shard.unit, to
    return Move(table.id, shard.id, number, *where, kind == "hash", consistency == "timeline")


def once_done(catalog: Catalog, number: int) -> Catalog:
    """The units have made the change, so the map shows it. A move's source has yet to clear up."""
    operation = catalog.operations.get(number)
    if operation is None or catalog.tables[operation.table].phase != "ready":
        return catalog
    table, plan = catalog.tables[operation.table].table, operation.plan
    catalog = with_phase(catalog, replace(table, shards=_reshaped(table.shards, plan)), "ready")
    catalog = with_outcome(catalog, operation.token, None)
    if isinstance(plan, Move):
        return _with(catalog, replace(operation, phase="releasing"))
    return without(catalog, number)


def once_aborted(catalog: Catalog, number: int, failure: Failure) -> Catalog:
    if (operation := catalog.operations.get(number)) is None:
        return catalog
    catalog = with_outcome(catalog, operation.token, failure)
    return _with(catalog, replace(operation, phase="undoing"))


def without(catalog: Catalog, number: int) -> Catalog:
    return replace(catalog, operations={n: o for n, o in catalog.operations.items() if n != number})


def with_outcome(catalog: Catalog, token: str, failure: Failure | None) -> Catalog:
    outcomes = [*catalog.outcomes.items(), (token, failure)][-_REMEMBERED_OUTCOMES:]
    return replace(catalog, outcomes=dict(outcomes))


def _with(catalog: Catalog, operation: Operation) -> Catalog:
    return replace(catalog, operations={**catalog.operations, operation.number: operation})


def _reshaped(shards: tuple[Shard, ...], plan: Plan) -> tuple[Shard, ...]:
    at = next(index for index, shard in enumerate(shards) if shard.id == plan.shard)
    before, shard, after = shards[:at], shards[at], shards[at + 1 :]
    match plan:
        case Split():
            right = Shard(plan.right, plan.at, shard.end, shard.unit, plan.pinned)
            return *before, replace(shard, id=plan.left, end=plan.at), right, *after
        case Merge():
            return *before, replace(shard, id=plan.merged, end=after[0].end), *after[1:]
        case Move():
            return *before, replace(shard, unit=plan.target), *after
