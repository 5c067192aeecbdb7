"""Managing regions, and comparing their copies."""

from collections.abc import Iterable

from sherpa.client.admin import change, fetch
from sherpa.client.delivery import Session
from sherpa.client.exchanges import Operation
from sherpa.client.targets import TableHandle, escaped, line, names
from sherpa.client.values import encode
from sherpa.model.replies import (
    Eviction,
    Losses,
    PeerStatus,
    RegionInfo,
    RegionList,
    Repaired,
    Verification,
)


def listing(session: Session, /) -> Operation[list[RegionInfo]]:
    """Every region, and its state."""
    return (yield from fetch(session, b"GET /V1/regions", RegionList)).regions


def add(session: Session, /, region: str) -> Operation[list[RegionInfo]]:
    """Adds a region, and returns once it has a copy and serves."""
    return (yield from change(session, b"PUT /V1/regions/" + escaped(region), RegionList)).regions


def evict(
    session: Session, /, regions: Iterable[str], *, confirm: bool = False
) -> Operation[Eviction]:
    """Says what evicting the regions gives up. Only with `confirm` does it evict them."""
    body = encode({"regions": names(regions, "regions"), "confirm": confirm})
    return change(session, b"POST /V1/evict", Eviction, body)


def rejoin(session: Session, /) -> Operation[Losses]:
    """Brings back this client's region, which was evicted."""
    return change(session, b"POST /V1/rejoin", Losses)


def pause(session: Session, /, region: str) -> Operation[PeerStatus]:
    """Stops all traffic between this client's region and another."""
    return change(session, b"POST /V1/peers/%b/pause" % escaped(region), PeerStatus)


def resume(session: Session, /, region: str) -> Operation[PeerStatus]:
    """Undoes a pause."""
    return change(session, b"POST /V1/peers/%b/resume" % escaped(region), PeerStatus)


def verify(table: TableHandle, /) -> Operation[Verification]:
    """Compares this region's copy with every other's."""
    return change(table.session, line(b"POST /V1/tables/", table) + b"/verify", Verification)


def repair(table: TableHandle, /, source: str) -> Operation[Repaired]:
    """Makes this region's copy agree with a healthy region's."""
    call = line(b"POST /V1/tables/", table) + b"/repair"
    return change(table.session, call, Repaired, encode({"from": source}))
