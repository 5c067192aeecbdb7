"""`/V1/stream`, by long poll and as server-sent events."""

import asyncio
from collections.abc import AsyncIterator

from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from sherpa.api.admin.context import Context
from sherpa.api.stream_parameters import stream_request
from sherpa.feed.cursors import Cursor
from sherpa.feed.pages import Page, Wish
from sherpa.model.errors import Overloaded, SherpaError, Unavailable
from sherpa.model.events import STARTS
from sherpa.model.values import to_json

_EVENT_STREAM = "text/event-stream"
_UNCACHED = {"cache-control": "no-store"}
_PAGE = b'{"events":[%b],"cursor":"%b","caught_up":%b%b}'
_HEARTBEAT_SECONDS = 5.0
_RETRY_SECONDS = 0.2


async def read(context: Context, request: Request) -> Response:
    table, headers = request.path_params["table"], request.headers
    wish, start, wait = stream_request(
        table, request.scope["query_string"], headers.get("last-event-id")
    )
    reader, cursor = _Reader(context, request, wish), None
    if start in STARTS:
        cursor = await context.streams.open(table, start)
    elif start is not None:
        cursor = reader.seal.cursor_in(start)
    if _EVENT_STREAM in headers.get("accept", "").lower() and request.method == "GET":
        # A trial, so that a refusal has a status. Its event is not held while the reply starts.
        cursor = (
            await context.streams.page(replace(wish, limit=1), cursor, 0, lambda: True)
        ).before
        messages = reader.messages(Page(cursor, cursor))
        return StreamingResponse(messages, headers=_UNCACHED, media_type=_EVENT_STREAM)
    page = await reader.page(cursor, wait)
    events = b",".join([event for _, event, _ in page.events])
    ended = b',"ended":true' if page.after.progress.stage == "ended" else b""
    body = _PAGE % (events, reader.seal.text_of(page.after), to_json(page.caught_up), ended)
    return Response(body, headers=_UNCACHED, media_type="application/json")


class _Reader:
    def __init__(self, context: Context, request: Request, wish: Wish) -> None:
        self._context = context
        self._token = request.auth
        self._wish = wish
        self.seal = context.seal_for(wish.table)

    async def page(self, cursor: Cursor | None, seconds: float) -> Page:
        page = await self._context.streams.page(self._wish, cursor, seconds, self._is_wanted)
        self._check_token()
        return page

    async def messages(self, page: Page) -> AsyncIterator[bytes]:
        """An error that will not pass is sent as an event named `error`, and ends the stream."""
        while True:
            yield self._messages_of(page)
            page = Page(cursor := page.after, cursor)
            yield b""  # which waits until the reader has taken the last, so no page is held for it
            if cursor.progress.stage == "ended" or self._context.stopping:
                return
            try:
                self._charge()
                page = await self.page(cursor, _HEARTBEAT_SECONDS)
            except Unavailable, Overloaded:
                await asyncio.sleep(_RETRY_SECONDS)
            except SherpaError as error:
                yield b"event: error\ndata: %b\n\n" % error.to_json()
                return

    def _messages_of(self, page: Page) -> bytes:
        if not page.events:  # a message without data moves the cursor, and is no event
            return b"id: %b\n\n" % self.seal.text_of(page.after)
        return b"".join(
            b"id: %b\ndata: %b\n\n" % (self.seal.text_of(cursor), event)
            for cursor, (_, event, _) in zip(page.cursors(), page.events, strict=True)
        )

    def _charge(self) -> None:
        self._check_token()
        if (gate := self._context.gate) and self._token.rate:
            gate.rates.admit(self._token, self._token.rate)

    def _is_wanted(self) -> bool:
        self._check_token()
        return not self._context.stopping

    def _check_token(self) -> None:
        if gate := self._context.gate:
            gate.find(self._token.digest)
