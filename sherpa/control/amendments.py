"""The keeper's changes to the atlas. No I/O."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from sherpa.control.region_calls import Readmit
from sherpa.model import limits
from sherpa.model.atlas import Atlas, Placement, Region, RegionState, checked_region_name
from sherpa.model.errors import BadRequest, Conflict, NotFound, TooLarge, excerpt
from sherpa.model.tables import Definition, table_not_found
from sherpa.model.tokens import CLUSTER, Token

# A keeper that is cut off goes on counting. Its successor leaps past anything that it could reach.
_VERSION_LEAP = 2**32
_TABLE_ID_LEAP = 2**16

_NEXT: dict[RegionState, RegionState] = {
    "joining": "catching up",
    "catching up": "active",
    "evicting": "evicted",
}


def with_table(atlas: Atlas, name: str, definition: Definition, asked_in: str) -> Atlas:
    everywhere = [region.name for region in atlas.regions.values() if not region.fenced]
    names = list(dict.fromkeys(everywhere if definition.regions is None else definition.regions))
    if not names:
        raise BadRequest("regions is empty. Name at least one, or leave it out for all.")
    home = definition.home or (asked_in if asked_in in names else names[0])
    try:
        holders = [atlas.named(each) for each in (home, *names)]
    except NotFound as unknown:
        raise BadRequest(str(unknown)) from None
    if home not in names and definition.regions is not None:
        raise BadRequest(f"home must be one of the table's regions: {', '.join(names)}.")
    for region in holders:
        if region.fenced or (region.name == home and region.state != "active"):
            raise Conflict(f"Region {region.name} is {region.state}. Choose another.")
    placement = Placement(name, definition, holders[0].id, tuple(sorted(r.id for r in holders[1:])))
    table_id = atlas.last_table_id + 1
    return _amended(atlas, tables={**atlas.tables, table_id: placement}, last_table_id=table_id)


def without_table(atlas: Atlas, name: str) -> Atlas:
    tables = {table: each for table, each in atlas.tables.items() if each.name != name}
    return atlas if len(tables) == len(atlas.tables) else _amended(atlas, tables=tables)


def with_quota(atlas: Atlas, name: str, size: int | None) -> Atlas:
    if not atlas.table_named(name):
        raise table_not_found(name)
    others = {other: each for other, each in atlas.quotas.items() if other != name}
    return _amended(atlas, quotas=others if size is None else others | {name: size})


def with_token(atlas: Atlas, token: Token) -> Atlas:
    if token.digest in atlas.tokens:
        return atlas
    if any(each.name == token.name for each in atlas.tokens.values()):
        raise Conflict(f"There is a token {token.name!r}. Revoke it first, or choose another name.")
    if len(atlas.tokens) >= limits.TOKENS:
        raise TooLarge(f"A cluster has at most {limits.TOKENS:,} tokens. Revoke some.")
    return _amended(atlas, tokens=atlas.tokens | {token.digest: token})


def without_token(atlas: Atlas, name: str) -> Atlas:
    tokens = {digest: each for digest, each in atlas.tokens.items() if each.name != name}
    if len(tokens) == len(atlas.tokens):
        raise NotFound(f"There is no token {excerpt(name)}. `sherpa token list` shows them.")
    if not any(each.may("admin", CLUSTER) for each in tokens.values()):
        raise Conflict(
            f"{name!r} is the last token with admin on '*'. Create its successor first, with "
            "`sherpa token create NAME --admin '*'`."
        )
    return _amended(atlas, tokens=tokens)


def with_region(atlas: Atlas, name: str) -> Atlas:
    if known := atlas.current().get(checked_region_name(name)):
        if known.fenced:
            raise Conflict(
                f"Region {name} was evicted. Run `sherpa region rejoin` there, or if its data is "
                "gone, add a region under another name."
            )
        return atlas
    atlas, new = _with_newcomer(atlas, name)
    tables = {
        table: replace(each, regions=(*each.regions, new)) if _would_copy(atlas, each) else each
        for table, each in atlas.tables.items()
    }
    return replace(atlas, tables=tables)


def readmitted(atlas: Atlas, call: Readmit) -> Atlas:
    earlier = atlas.regions[call.region]
    if atlas.named(earlier.name) != earlier:
        return atlas
    if earlier.state != "evicted":
        raise Conflict(f"Region {earlier.name} is {earlier.state}, so it cannot rejoin yet.")
    version, last = max(call.version, atlas.version), max(call.last_table_id, atlas.last_table_id)
    atlas, new = _with_newcomer(replace(atlas, version=version, last_table_id=last), earlier.name)
    lives = {region.id for region in atlas.regions.values() if region.name == earlier.name}
    tables = {}
    for table, each in atlas.tables.items():
        others = tuple(region for region in each.regions if region not in lives)
        if table in call.dropped:
            if each.home != earlier.id:
                tables[table] = each
        elif each.home == earlier.id:  # it is the last to have served the table
            tables[table] = replace(each, regions=(*each.regions, new))
        elif _would_copy(atlas, each) or (atlas.holders_of(each) and earlier.id in each.regions):
            tables[table] = replace(each, regions=(*others, new))
        else:
            tables[table] = each
    return replace(atlas, tables=tables)


def survivors_of(atlas: Atlas, evicted: Iterable[int]) -> list[Region]:
    """The first of them keeps the atlas from then on."""
    leaving = set(evicted)
    survivors = [r for r in atlas.regions.values() if not r.fenced and r.id not in leaving]
    for region in survivors:
        if region.state != "active":
            raise Conflict(f"Region {region.name} is still {region.state}. Wait, or evict it too.")
    if not survivors:
        raise Conflict("That would leave no region.")
    return survivors


def fenced(atlas: Atlas, evicted: list[int]) -> Atlas:
    survivors_of(atlas, evicted)
    leaving = [atlas.regions[each] for each in evicted if not atlas.regions[each].fenced]
    if not leaving:
        return atlas
    marked = [Region(r.id, r.name, "evicting", atlas.last_table_id) for r in leaving]
    if atlas.keeper in leaving:
        version, last_table_id = atlas.version + _VERSION_LEAP, atlas.last_table_id + _TABLE_ID_LEAP
        atlas = replace(atlas, version=version, last_table_id=last_table_id)
    return with_states(atlas, marked)


def advanced(atlas: Atlas, region_id: int, was: RegionState) -> Atlas:
    if atlas.regions[region_id].state != was:
        return atlas
    return _rehomed(with_states(atlas, [replace(atlas.regions[region_id], state=_NEXT[was])]))


def with_states(atlas: Atlas, regions: list[Region]) -> Atlas:
    return _amended(atlas, regions=atlas.regions | {region.id: region for region in regions})


def _with_newcomer(atlas: Atlas, name: str) -> tuple[Atlas, int]:
    for region in atlas.regions.values():
        if region.state in _NEXT:
            raise Conflict(f"Region {region.name} is {region.state}. Wait for that, or evict it.")
    if len(atlas.active()) >= limits.REGIONS:
        raise TooLarge(f"A cluster has at most {limits.REGIONS} regions.")
    new = Region(max(atlas.regions) + 1, name, "joining")
    return with_states(atlas, [new]), new.id


def _would_copy(atlas: Atlas, placement: Placement) -> bool:
    return placement.definition.regions is None and bool(atlas.holders_of(placement))


def _rehomed(atlas: Atlas) -> Atlas:
    """A table whose home is evicted gets its first active region, which then also masters every
    record that the evicted one did."""

    def rehomed(placement: Placement) -> Placement:
        heirs = [region.id for region in atlas.holders_of(placement) if region.state == "active"]
        orphaned = atlas.regions[placement.home].state == "evicted"
        return replace(placement, home=heirs[0]) if orphaned and heirs else placement

    return replace(atlas, tables={table: rehomed(each) for table, each in atlas.tables.items()})


def _amended(atlas: Atlas, **changes: Any) -> Atlas:
    return replace(atlas, version=atlas.version + 1, **changes)
