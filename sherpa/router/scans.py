"""Filling one page of a scan, shard after shard."""

import asyncio

import msgspec
from msgspec.structs import replace

from sherpa.model import limits
from sherpa.model.errors import BadRequest, NeedsOrdered
from sherpa.model.scans import Span, continuation_at, edge_of
from sherpa.router.directory import Route
from sherpa.router.router import Router
from sherpa.rpc.calls import ask
from sherpa.runtime.answers import now
from sherpa.storage.calls import Scan, Selection
from sherpa.storage.ownership import not_owner

_STRETCH_WORK = 10  # what a visit to a shard costs, however empty it is
_PAGE_SECONDS = 2.0


class PageRequest(msgspec.Struct, frozen=True):
    span: Span
    selection: Selection
    limit: int
    continuation: str | None
    needs_order: bool


async def read_page(router: Router, table: str, request: PageRequest) -> bytes:
    page = _Page(request)

    async def fill(route: Route) -> None:
        try:
            page.begin(route)
        except BadRequest:
            # Blame the request only if the map is not to blame.
            await router.directory.refresh_if_possible()
            if router.directory.routes.get(table) is not route:
                raise not_owner() from None
            raise
        await page.fill(route)

    await router.routed(table, fill)
    return page.to_json()


class _Page:
    """Keeps what it has gathered when a unit refuses, so a retry goes on from there."""

    def __init__(self, request: PageRequest) -> None:
        self._request = request
        self._table_id = 0

    def begin(self, route: Route) -> None:
        if route.table.id == self._table_id:
            return
        request = self._request
        if request.needs_order and route.hashed:
            raise NeedsOrdered(
                f"Table {route.table.name!r} is a hash table, so its keys have no order. "
                "Use /V1/scan, or an ordered table."
            )
        span, selection = request.span, request.selection
        if selection.segment and route.hashed:
            span, selection = selection.segment.hashes(), replace(selection, segment=None)
        self._identity = (route.table.id, span, selection.segment)
        if request.continuation is not None:
            span = span.from_edge(edge_of(request.continuation, self._identity))
        self._rest: Span | None = span
        self._selection = selection
        self._parts: list[bytes] = []
        self._records_left, self._bytes_left = request.limit, limits.PAGE_BYTES
        self._work_left = limits.PAGE_WORK
        self._table_id = route.table.id

    async def fill(self, route: Route) -> None:
        deadline = now() + _PAGE_SECONDS
        while span := self._rest:
            call = Scan(self._table_id, span, self._selection, self._records_left, self._bytes_left)
            stretch = await ask(route.first_of(span), call)
            self._rest = None if stretch.edge is None else span.from_edge(stretch.edge)
            if stretch.count:
                self._parts.append(stretch.records)
            self._records_left -= stretch.count
            self._bytes_left -= len(stretch.records)
            self._work_left -= stretch.work + _STRETCH_WORK
            if min(self._records_left, self._bytes_left, self._work_left) <= 0 or now() > deadline:
                return
            await asyncio.sleep(0)  # the local unit answers without ever yielding

    def to_json(self) -> bytes:
        token = (
            b'"%b"' % continuation_at(self._rest.edge, self._identity) if self._rest else b"null"
        )
        return b'{"records":[%b],"continuation":%b}' % (b",".join(self._parts), token)
