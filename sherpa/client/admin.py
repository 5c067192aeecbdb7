"""Managing tables, and looking at the cluster."""

from collections.abc import Iterable

import msgspec

from sherpa.client.delivery import ADMIN_SECONDS, Request, Session, answer
from sherpa.client.exchanges import Operation
from sherpa.client.targets import TableHandle, escaped, line, names
from sherpa.client.values import encode
from sherpa.model import limits
from sherpa.model.replies import (
    ArchiveInfo,
    ClusterHeat,
    CopyStatus,
    DfsInfo,
    Rebuild,
    Removed,
    ShardInfo,
    ShardList,
    Status,
    TableHistory,
    TableInfo,
    TableList,
    UnitStatus,
    YakReport,
    YakStatus,
)
from sherpa.model.tables import Consistency, Kind


def dfs_url(session: Session, /) -> Operation[str]:
    """Where the cluster's DFS serves WebHDFS."""
    return (yield from fetch(session, b"GET /V1/dfs", DfsInfo)).url


def status(session: Session, /) -> Operation[Status]:
    """Which processes are up, and how busy."""
    return fetch(session, b"GET /V1/status", Status)


def tables(session: Session, /) -> Operation[list[TableInfo]]:
    """Every table, by name."""
    return (yield from fetch(session, b"GET /V1/tables", TableList)).tables


def create_table(
    session: Session,
    /,
    name: str,
    *,
    kind: Kind = "hash",
    consistency: Consistency = "timeline",
    shards: int | None = None,
    split_at: Iterable[str] | None = None,
    regions: Iterable[str] | None = None,
    home: str | None = None,
) -> Operation[str]:
    """Creates the table, unless it exists with the same definition."""
    cuts = None if split_at is None else names(split_at, "split_at")
    where = {"regions": None if regions is None else names(regions, "regions"), "home": home}
    body = encode(
        {"kind": kind, "consistency": consistency, "shards": shards, "split_at": cuts, **where}
    )
    call = line(b"PUT /V1/tables/", TableHandle(session, name))
    yield from answer(session, Request(call, body, writes=True, seconds=ADMIN_SECONDS))
    return name


def drop_table(session: Session, /, name: str) -> Operation[None]:
    """Deletes the table and all its records, for good."""
    call = line(b"DELETE /V1/tables/", TableHandle(session, name))
    yield from answer(session, Request(call, writes=True, repeatable=False, seconds=ADMIN_SECONDS))


def describe(table: TableHandle, /) -> Operation[TableInfo]:
    """The table's definition."""
    return fetch(table.session, line(b"GET /V1/tables/", table), TableInfo)


def set_quota(table: TableHandle, /, quota_bytes: int | None) -> Operation[TableInfo]:
    """Once a region's copy is this large, it takes only deletes. None is no limit."""
    call = line(b"PUT /V1/tables/", table) + b"/quota"
    return fetch(table.session, call, TableInfo, encode({"quota_bytes": quota_bytes}))


def shards(table: TableHandle, /) -> Operation[list[ShardInfo]]:
    """The table's shards, in order."""
    call = line(b"GET /V1/tables/", table) + b"/shards"
    return (yield from fetch(table.session, call, ShardList)).shards


def history(table: TableHandle, /) -> Operation[TableHistory]:
    """The last minute's traffic, second by second, for the table and for each shard."""
    return fetch(table.session, line(b"GET /V1/tables/", table) + b"/heat", TableHistory)


def split(
    table: TableHandle, /, shard: int, at: str | None = None, *, pinned: bool = True
) -> Operation[list[ShardInfo]]:
    """Splits a shard at a key, or in the middle. YAK never undoes a `pinned` split."""
    return _reshape(table, shard, b"split", {"at": at, "pinned": pinned})


def merge(table: TableHandle, /, shard: int) -> Operation[list[ShardInfo]]:
    """Joins a shard with the next, first moving that to the same unit."""
    return _reshape(table, shard, b"merge", {})


def move(table: TableHandle, /, shard: int, to: str) -> Operation[list[ShardInfo]]:
    """Moves a shard to another unit, and returns when that is done."""
    return _reshape(table, shard, b"move", {"to": to})


def add_unit(session: Session, /) -> Operation[UnitStatus]:
    """Starts another unit."""
    return change(session, b"POST /V1/units", UnitStatus)


def rebuild_unit(session: Session, /, unit: str, *, confirm: bool = False) -> Operation[Rebuild]:
    """Says what replacing a lost unit gives up. Only with `confirm` does it replace it."""
    call = b"POST /V1/units/%b/rebuild" % escaped(unit)
    return change(session, call, Rebuild, encode({"confirm": confirm}))


def archive(session: Session, /, *, flush: bool = False) -> Operation[ArchiveInfo]:
    """With `flush`, what has been written so far is archived first."""
    return fetch(session, b"POST /V1/archive/flush" if flush else b"GET /V1/archive", ArchiveInfo)


def drain_unit(session: Session, /, unit: str) -> Operation[UnitStatus]:
    """Moves every shard off a unit, which then takes no more."""
    return change(session, b"POST /V1/units/%b/drain" % escaped(unit), UnitStatus)


def undrain_unit(session: Session, /, unit: str) -> Operation[UnitStatus]:
    """Lets a unit take shards again."""
    return change(session, b"POST /V1/units/%b/undrain" % escaped(unit), UnitStatus)


def promote_standby(
    session: Session, /, name: str, *, force: bool = False
) -> Operation[CopyStatus]:
    """Makes it the primary of its unit, or of the namenode. The old primary then stands by. With
    `force`, a namenode that is out of sync replaces a lost one, and what it lacks is given up."""
    call = b"POST /V1/standbys/%b/promote" % escaped(name)
    return change(session, call, CopyStatus, encode({"force": force}))


def remove_standby(session: Session, /, name: str) -> Operation[Removed]:
    """Takes a standby that has been stopped for good off the list."""
    return change(session, b"DELETE /V1/standbys/%b" % escaped(name), Removed)


def remove_unit(session: Session, /, unit: str) -> Operation[Removed]:
    """Drains a unit, stops it, and deletes its folder."""
    return change(session, b"DELETE /V1/units/%b" % escaped(unit), Removed)


def heat(session: Session, /) -> Operation[ClusterHeat]:
    """How busy every unit and shard is."""
    return fetch(session, b"GET /V1/heat", ClusterHeat)


def yak(session: Session, /, *, paused: bool | None = None) -> Operation[YakStatus]:
    """The balancer's state and latest decisions. Pauses or resumes it, if told to."""
    call = {None: b"GET /V1/yak", True: b"POST /V1/yak/pause", False: b"POST /V1/yak/resume"}
    return fetch(session, call[paused], YakStatus)


def report_decisions(session: Session, /, report: YakReport) -> Operation[YakStatus]:
    """For a balancer: records its decisions, and that it is running."""
    return change(session, b"POST /V1/yak/report", YakStatus, encode(report))


def _reshape(
    table: TableHandle, shard: int, how: bytes, body: object
) -> Operation[list[ShardInfo]]:
    call = b"%b/shards/%b/%b" % (line(b"POST /V1/tables/", table), escaped(shard), how)
    return (yield from change(table.session, call, ShardList, encode(body))).shards


def change[T](
    session: Session, call: bytes, reply_type: type[T], body: bytes = b""
) -> Operation[T]:
    seconds = 2 * limits.OPERATION_SECONDS + ADMIN_SECONDS  # a merge may need a move first
    request = Request(call, body, writes=True, repeatable=False, seconds=seconds)
    return msgspec.json.decode((yield from answer(session, request)), type=reply_type)


def fetch[T](session: Session, call: bytes, reply_type: type[T], body: bytes = b"") -> Operation[T]:
    """For a call that is safe to send again."""
    reply = yield from answer(session, Request(call, body, seconds=ADMIN_SECONDS))
    return msgspec.json.decode(reply, type=reply_type)
