"""Filling one page of a scan, shard after shard."""

import asyncio
from functools import partial

import msgspec

from sherpa.model import limits
from sherpa.model.errors import BadRequest, NeedsOrdered, Overloaded, SherpaError
from sherpa.model.scans import Span, continuation_at, edge_of
from sherpa.router.directory import Route
from sherpa.router.router import Router
from sherpa.rpc.calls import Silent
from sherpa.rpc.retries import RETRYABLE
from sherpa.runtime.answers import Respond, answer_to, now, respond_with
from sherpa.runtime.budget import Share
from sherpa.storage.calls import Scan, Selection, Stretch
from sherpa.storage.ownership import not_owner

_STRETCH_WORK = 10  # what a visit to a shard costs, however empty it is
_PAGE_SECONDS = 2.0


class PageRequest(msgspec.Struct, frozen=True, gc=False):
    span: Span
    selection: Selection | None
    limit: int
    continuation: str | None
    needs_order: bool


def read_page(router: Router, table: str, request: PageRequest, respond: Respond[bytes]) -> None:
    """Most pages are one stretch, and take no task."""
    page = _Page(request)

    def take_first(outcome: Stretch | SherpaError) -> None:
        if isinstance(outcome, Stretch):
            if page.add(outcome) or router.budget.spent:
                return respond(page.to_json())
        elif not isinstance(outcome, RETRYABLE):
            return respond(outcome)
        return _complete(router, table, page, respond)

    route = router.directory.routes.get(table)
    if route is None or page.begin(route):
        _complete(router, table, page, respond)
    else:
        route.first_of(page.call.span).send(page.call, take_first)


def _complete(router: Router, table: str, page: _Page, respond: Respond[bytes]) -> None:
    share = Share(router.budget, page.size)

    async def gather() -> bytes:
        with share:
            await router.directory.routed(table, partial(_fill, router, page, share))
        return page.to_json()

    respond_with(gather(), respond)


async def _fill(router: Router, page: _Page, share: Share, route: Route) -> None:
    def ask_next(respond: Respond[Stretch]) -> None:
        counted = share.counting(_size_of, respond)
        route.first_of(page.call.span).send(page.call, counted)

    if refusal := page.begin(route):
        # Blame the request only if the map is not to blame.
        await router.directory.refresh_if_possible()
        raise refusal if router.directory.routes.get(route.table.name) is route else not_owner()
    deadline = now() + _PAGE_SECONDS
    try:
        while not page.add(await answer_to(ask_next)) and now() < deadline:
            await asyncio.sleep(0)  # the local unit answers without ever yielding
    except Overloaded, Silent:
        if not page.size:  # or else a short page, so that an overloaded cluster still gets on
            raise


def _size_of(stretch: Stretch) -> int:
    return len(stretch.records)


class _Page:
    """Keeps what it has gathered when a unit refuses, so a retry goes on from there."""

    __slots__ = ("_ended", "_identity", "_parts", "_request", "_table_id", "_work_left", "call")

    def __init__(self, request: PageRequest) -> None:
        self._request = request
        self._table_id = 0
        self._parts: list[bytes] = []

    @property
    def size(self) -> int:
        return sum(map(len, self._parts))

    def begin(self, route: Route) -> BadRequest | None:
        """Starts afresh if the table is new to it. Returns why the request does not suit it."""
        table, request = route.table, self._request
        if table.id == self._table_id:
            return None
        if request.needs_order and route.hashed:
            return NeedsOrdered(
                f"Table {table.name!r} is a hash table, so its keys have no order. "
                "Use /V1/scan, or an ordered table."
            )
        span, selection = request.span, request.selection
        segment = selection.segment if selection else None
        if selection and segment and route.hashed:
            span, selection = segment.hashes(), Selection.of(selection.fields, selection.filter)
        self._identity = (table.id, span, segment)
        if request.continuation is not None:
            try:
                span = span.from_edge(edge_of(request.continuation, self._identity))
            except BadRequest as refusal:
                return refusal
        self.call = Scan(table.id, span, selection, request.limit, limits.PAGE_BYTES)
        self._parts = []
        self._work_left = limits.PAGE_WORK
        self._table_id = table.id
        return None

    def add(self, stretch: Stretch) -> bool:
        """Whether that completes the page. If not, `call` asks for the next stretch."""
        call = self.call
        if stretch.count:
            self._parts.append(stretch.records)
        self._ended = stretch.edge is None
        if stretch.edge is None:
            return True
        call.span = call.span.from_edge(stretch.edge)
        call.max_records -= stretch.count
        call.max_bytes -= len(stretch.records)
        self._work_left -= stretch.work + _STRETCH_WORK
        return call.max_records <= 0 or call.max_bytes <= 0 or self._work_left <= 0

    def to_json(self) -> bytes:
        token = b"null"
        if not self._ended:
            token = b'"%b"' % continuation_at(self.call.span.edge, self._identity)
        return b"".join(
            (b'{"records":[', b",".join(self._parts), b'],"continuation":', token, b"}")
        )
