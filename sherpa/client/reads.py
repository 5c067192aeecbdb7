"""Reading records."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import msgspec

from sherpa.client.delivery import Request, answer
from sherpa.client.exchanges import Operation
from sherpa.client.targets import (
    Parameter,
    TableHandle,
    field_names,
    in_requests,
    line,
    names,
    query,
)
from sherpa.client.values import Reader, encode
from sherpa.model import keys as key_rules
from sherpa.model import limits
from sherpa.model.errors import BadRequest, RecordNotFound, TooLarge
from sherpa.model.keys import encode_key
from sherpa.model.replies import Record


class Page[R](msgspec.Struct):
    records: list[R]
    continuation: str | None = None


_RECORD = Reader(Record)
_FOUND = Reader(Page[Record | None])
RECORDS = Reader(Page[Record])


def get(
    table: TableHandle,
    /,
    key: str,
    *,
    fields: Iterable[str] | None = None,
    latest: bool = False,
    min_version: str | None = None,
) -> Operation[Record | None]:
    """The record, or None if there is none."""
    options = b""
    if fields is not None or latest or min_version is not None:
        options = get_options(fields, latest, min_version)
    try:
        return _RECORD.read((yield from answer(table.session, get_request(table, key, options))))
    except RecordNotFound:
        return None


def get_options(fields: Iterable[str] | None, latest: bool, min_version: str | None) -> bytes:
    read = "latest" if latest else None
    return query({"field": field_names(fields), "read": read, "min-version": min_version})


def get_request(table: TableHandle, key: str, options: bytes) -> Request:
    encoded = encode_key(key)
    return Request(line(b"GET /V1/get/", table, encoded) + options, b"", table.name, encoded)


def multiget(
    table: TableHandle,
    /,
    keys: Iterable[str],
    *,
    fields: Iterable[str] | None = None,
    latest: bool = False,
) -> Operation[list[Record | None]]:
    """A record or None for each key, in order. There may be any number of keys."""
    return multiget_with(table, keys, lambda reply: _FOUND.read(reply).records, fields, latest)


def multiget_with[R](
    table: TableHandle,
    keys: Iterable[str],
    read: Callable[[bytes], list[R]],
    fields: Iterable[str] | None = None,
    latest: bool = False,
) -> Operation[list[R]]:
    """What `read` makes of each reply."""
    call = line(b"POST /V1/multiget/", table) + query({"read": "latest" if latest else None})
    wanted = b"" if fields is None else b',"fields":' + encode(field_names(fields))
    records: list[R] = []
    pending = list(in_requests([encode_key(key) for key in names(keys, "keys")]))[::-1]
    while pending:
        some = pending.pop()
        body = b'{"keys":%b%b}' % (encode([key.decode() for key in some]), wanted)
        try:
            reply = yield from answer(table.session, Request(call, body, table.name, some[0]))
        except TooLarge:
            if not (half := len(some) // 2):
                raise
            pending += some[half:], some[:half]
        else:
            records += read(reply)
    return records


class Scan:
    """A scan under way."""

    def __init__(
        self, table: TableHandle, call: bytes, near: bytes | None, limit: int | None, page: int
    ) -> None:
        self.done = limit == 0
        self._table = table
        self._call = call
        self._near = near
        self._left = limit
        self._page_size = page
        self._continuation: str | None = None

    def next_page[R](self, reader: Reader[Page[R]]) -> Operation[list[R]]:
        limit = min(self._page_size, self._left or self._page_size)
        paging = query({"limit": limit, "continuation": self._continuation})
        call = self._call + (b"&" + paging[1:] if b"?" in self._call else paging)
        request = Request(call, b"", self._table.name, self._near)
        page = reader.read((yield from answer(self._table.session, request)))
        self._continuation = page.continuation
        if self._left is not None:
            self._left -= len(page.records)
        self.done = page.continuation is None or self._left == 0
        return page.records


def scan(
    table: TableHandle,
    /,
    *,
    start: str | None = None,
    end: str | None = None,
    prefix: str | None = None,
    order: Literal["asc", "desc"] | None = None,
    limit: int | None = None,
    fields: Iterable[str] | None = None,
    filter: Mapping[str, Mapping[str, Any]] | msgspec.Raw | None = None,
    segment: int | None = None,
    segments: int | None = None,
    page_size: int = 1000,
) -> Scan:
    """The records, fetched a page at a time. `limit` is the total.

    `start` and `end` are included, and `start` is the low end in either order. They, `prefix` and
    `order` need an ordered table. Parallel readers each take one `segment` of `segments`.
    """
    if limit is not None and limit < 0:
        raise BadRequest("limit cannot be negative.")
    if not 1 <= page_size <= limits.PAGE_RECORDS:
        raise BadRequest(f"page_size must be from 1 to {limits.PAGE_RECORDS:,}.")
    options: dict[str, Parameter] = {
        "start-key": start,
        "end-key": end,
        "prefix": prefix,
        "order": order,
    }
    ranged = any(value is not None for value in options.values())
    if ranged and (segment, segments) != (None, None):
        raise BadRequest("A segment is a share of the whole table. Give it no range or order.")
    options |= {"segment": segment, "segments": segments, "field": field_names(fields)}
    options["filter"] = None if filter is None else encode(filter)
    call = line(b"GET /V1/ordered_scan/" if ranged else b"GET /V1/scan/", table) + query(options)
    first = (end if order == "desc" else start) or prefix
    near = encode_key(first) if first else key_rules.LAST if order == "desc" else key_rules.FIRST
    return Scan(table, call, near if ranged else None, limit, page_size)
