"""Following a table's stream."""

from collections.abc import Callable, Iterable, Iterator
from time import monotonic

import msgspec

from sherpa.client.delivery import ADMIN_SECONDS, Request, answer
from sherpa.client.exchanges import Exchange, Operation
from sherpa.client.repeats import Repeats
from sherpa.client.subscriptions import commit
from sherpa.client.targets import Parameter, TableHandle, line, names, query
from sherpa.client.values import Reader
from sherpa.model import limits
from sherpa.model.errors import BadRequest, Overloaded, Unavailable
from sherpa.model.events import STARTS, Event, EventPage

_COMMIT_SECONDS = 0.5
_BACKLOG_BYTES = 64 * limits.KIB

TYPED = Reader(EventPage[Event])
RAW = Reader(EventPage[msgspec.Raw])
_EVENT = Reader(Event)


def decode_event(message: bytes) -> Event:
    """From its JSON, as Kafka carries it."""
    return _EVENT.read(message)


class Following:
    """A stream under way."""

    def __init__(
        self,
        table: TableHandle,
        call: bytes,
        start: str | None,
        subscription: str | None,
        wait_seconds: float | None,
    ) -> None:
        """Without `wait_seconds` it ends once it has caught up."""
        self.cursor = None if start in STARTS else start
        self._has_ended = False
        self.begin: Callable[[Exchange], Iterator[bytes | None]] | None = None
        self._ahead: Iterator[bytes | None] = iter(())
        self._table = table
        self._call = call
        self._next = start
        self._subscription = subscription
        self._wait_seconds = wait_seconds
        self._committed, self._committed_at = self.cursor, monotonic()
        is_whole = start == "snapshot" or (start is None and subscription is None)
        self._repeats: Repeats | None = Repeats(knows_every_key=is_whole)

    def fix_moment(self) -> Operation[None]:
        """So that "now" is when the caller asked, and not when it first reads."""
        if self._next == "now":
            page = RAW.read(body := (yield from self._fetch("now", 0)))
            if page.ended:
                self._ahead = iter([body])
            else:  # any events in it came before the caller had its answer
                self.cursor = self._next = page.cursor

    def next_events(self) -> Operation[list[Event] | None]:
        """Without the changes that its snapshot already held."""
        if (page := (yield from self._next_page(TYPED))) is None:
            return None
        events = page.events
        if events and events[0].op == "gap":
            self._repeats = Repeats()
        if self._repeats:
            events = list(filter(self._repeats.is_news, events))
        if page.caught_up:
            self._repeats = None
        return events

    def next_raw_events(self) -> Operation[list[msgspec.Raw] | None]:
        page = yield from self._next_page(RAW)
        return None if page is None else page.events

    def _next_page[E](self, reader: Reader[EventPage[E]]) -> Operation[EventPage[E] | None]:
        """All earlier events count as handled. None if there are no more."""
        self.move_cursor()
        if self._has_ended:
            yield from self.commit()
            return None
        # A first request that was sent again would begin at a later moment, so it does not wait.
        wait = (self.cursor and self._wait_seconds) or 0
        if self._subscription and self.cursor != self._committed:
            yield from self._commit_if_due()
            wait = min(wait, _COMMIT_SECONDS)
        body = next(self._ahead, None) or (yield from self._fetch(self._next, wait))
        ahead = self._ask_for_page_after(body)
        page = reader.read(body)
        self._next, self._ahead = page.cursor, ahead
        self._has_ended = page.ended or (page.caught_up and self._wait_seconds is None)
        return page

    def _ask_for_page_after(self, body: bytes) -> Iterator[bytes | None]:
        """In a backlog, the server then makes that page while this one is decoded and handled."""
        if self.begin and len(body) > _BACKLOG_BYTES:
            end = RAW.read(b'{"events":[],' + body[body.rindex(b'"cursor":') :])
            if not end.caught_up:
                next(ahead := self.begin(next(self._fetch(end.cursor, 0))))
                return ahead
        return iter(())

    def _fetch(self, start: str | None, wait: float) -> Operation[bytes]:
        call = b"%b&%b" % (self._call, query({"from": start, "wait": f"{wait:.3f}"})[1:])
        return answer(self._table.session, Request(call, seconds=wait + ADMIN_SECONDS, wait=wait))

    def move_cursor(self) -> None:
        """Past the page in hand."""
        if self._next not in STARTS:
            self.cursor = self._next

    def commit(self) -> Operation[None]:
        if self._subscription and (cursor := self.cursor) and cursor != self._committed:
            self._committed_at = monotonic()
            yield from commit(self._table, self._subscription, cursor)
            self._committed = cursor

    def _commit_if_due(self) -> Operation[None]:
        try:
            if monotonic() >= self._committed_at + _COMMIT_SECONDS:
                yield from self.commit()
        except Unavailable, Overloaded:
            self._committed_at = monotonic() + ADMIN_SECONDS  # meanwhile the other units are read


def watch(
    table: TableHandle,
    /,
    *,
    start: str | None = None,
    include: Iterable[str] = (),
    subscription: str | None = None,
    follow: bool = True,
    wait_seconds: float = limits.DEFAULT_STREAM_WAIT_SECONDS,
    page_size: int = limits.DEFAULT_PAGE_EVENTS,
    segment: int | None = None,
    segments: int | None = None,
    topic: str | None = None,
) -> Following:
    """The table's events.

    `start` is "snapshot", "now", "start" or a cursor: by default the snapshot, or a subscription's
    last commit. Without `follow`, the events end once they have caught up.
    `topic` is for notifiers.
    """
    if not 1 <= page_size <= limits.PAGE_RECORDS:
        raise BadRequest(f"page_size must be from 1 to {limits.PAGE_RECORDS:,}.")
    options: dict[str, Parameter] = {"limit": page_size, "include": names(include, "include")}
    options |= {"subscription": subscription, "segment": segment, "segments": segments}
    options["topic"] = topic
    call = line(b"GET /V1/stream/", table) + query(options)
    return Following(table, call, start, subscription, wait_seconds if follow else None)
