"""Managing tables, and looking at the cluster."""

from collections.abc import Iterable

import msgspec

from sherpa.client.delivery import ADMIN_SECONDS, Request, Session, answer
from sherpa.client.exchanges import Operation, T
from sherpa.client.targets import TableHandle, line, names
from sherpa.client.values import encode
from sherpa.model.replies import ShardInfo, ShardList, Status, TableInfo, TableList
from sherpa.model.tables import Consistency, Kind


def status(session: Session, /) -> Operation[Status]:
    """Which processes are up, and how busy."""
    return _fetch(session, b"GET /V1/status", Status)


def tables(session: Session, /) -> Operation[list[TableInfo]]:
    """Every table, by name."""
    return (yield from _fetch(session, b"GET /V1/tables", TableList)).tables


def create_table(
    session: Session,
    /,
    name: str,
    *,
    kind: Kind = "hash",
    consistency: Consistency = "timeline",
    shards: int | None = None,
    split_at: Iterable[str] | None = None,
) -> Operation[str]:
    """Creates the table, unless it exists with the same definition."""
    cuts = None if split_at is None else names(split_at, "split_at")
    body = encode({"kind": kind, "consistency": consistency, "shards": shards, "split_at": cuts})
    call = line(b"PUT /V1/tables/", TableHandle(session, name))
    yield from answer(session, Request(call, body, writes=True, seconds=ADMIN_SECONDS))
    return name


def drop_table(session: Session, /, name: str) -> Operation[None]:
    """Deletes the table and all its records, for good."""
    call = line(b"DELETE /V1/tables/", TableHandle(session, name))
    yield from answer(session, Request(call, writes=True, repeatable=False, seconds=ADMIN_SECONDS))


def describe(table: TableHandle, /) -> Operation[TableInfo]:
    """The table's definition."""
    return _fetch(table.session, line(b"GET /V1/tables/", table), TableInfo)


def shards(table: TableHandle, /) -> Operation[list[ShardInfo]]:
    """The table's shards, in order."""
    call = line(b"GET /V1/tables/", table) + b"/shards"
    return (yield from _fetch(table.session, call, ShardList)).shards


def _fetch(session: Session, call: bytes, reply_type: type[T]) -> Operation[T]:
    reply = yield from answer(session, Request(call, seconds=ADMIN_SECONDS))
    return msgspec.json.decode(reply, type=reply_type)
