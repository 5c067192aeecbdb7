"""What taking up an atlas does to a region's catalog. No I/O."""

from msgspec.structs import replace

from sherpa.control import amendments
from sherpa.control.catalog import Catalog, with_cursor
from sherpa.model.atlas import Atlas
from sherpa.model.errors import Unavailable

_OURS = "regions/"


def cursor_to(peer: int, region: int) -> str:
    """It names this region's id too, so that what it lost is never shipped after it rejoins."""
    return f"{_OURS}{region}/to/{peer}"


def settled_cursor(region: int) -> str:
    """It holds the writes that arrived here before their origin had recorded shipping them."""
    return f"{_OURS}{region}/settled"


def check_heard(catalog: Catalog, sender: int) -> None:
    known = catalog.atlas.regions.get(sender)
    if known and (known.fenced or sender in catalog.relations.shunned):
        raise Unavailable(f"Region {known.name} is being evicted.")


def offered(catalog: Catalog, atlas: Atlas, sender: int) -> Catalog:
    """The catalog after another region has sent its atlas."""
    ours, here = catalog.atlas, catalog.here
    check_heard(catalog, sender)
    if here.id not in atlas.regions or atlas.regions[here.id].name != here.name:
        return catalog
    if atlas.regions[here.id].fenced and atlas.named(here.name).id == here.id:
        # It keeps its tables and cursors as they are, for the report of what was lost.
        evicted = replace(atlas.regions[here.id], state="evicted")
        return (
            catalog
            if here.fenced
            else replace(catalog, atlas=amendments.with_states(ours, [evicted]))
        )
    return with_atlas(catalog, atlas) if atlas.version > ours.version else catalog


def with_atlas(catalog: Catalog, atlas: Atlas) -> Catalog:
    here, relations = atlas.named(catalog.region), catalog.relations
    peers = [peer.id for peer in atlas.peers_of(here)]
    wanted = {cursor_to(peer, here.id) for peer in peers}
    if len(atlas.regions) > 1:
        wanted.add(settled_cursor(here.id))
    for name in wanted | {name for name in catalog.cursors if name.startswith(_OURS)}:
        catalog = with_cursor(catalog, name, kept=name in wanted)
    if here.id != catalog.here.id:
        relations = replace(relations, shunned=(), gaps={}, rejoining=False)
    gaps = {peer: number for peer, number in relations.gaps.items() if peer in peers}
    current = {region.id for region in atlas.current().values() if region.fenced}
    ledgers = {region: ledger for region, ledger in catalog.ledgers.items() if region in current}
    return replace(catalog, atlas=atlas, relations=replace(relations, gaps=gaps), ledgers=ledgers)


def founded(cluster: str, region: str, atlas: Atlas) -> Catalog:
    return with_atlas(Catalog(cluster, region, atlas), atlas)


def as_keeper(catalog: Catalog) -> Atlas:
    if catalog.here.state != "active":
        raise Unavailable(f"Region {catalog.region} is {catalog.here.state}. Ask another.")
    if catalog.atlas.keeper != catalog.here:
        raise Unavailable(f"Region {catalog.atlas.keeper.name} now keeps the catalog. Retry.")
    return catalog.atlas
