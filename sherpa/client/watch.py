"""A table's stream, as an iterator. Its events count as handled once the next are asked for."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Self

from msgspec import Raw

from sherpa.client.exchanges import Operation
from sherpa.client.sockets import Sockets
from sherpa.client.streams import Following
from sherpa.model.errors import BadRequest
from sherpa.model.events import Event

if TYPE_CHECKING:
    from sherpa.client.transports import Transports


class _Watch:
    def __init__(self, following: Following) -> None:
        self._following = following
        self._unread: deque[Event] = deque()

    @property
    def cursor(self) -> str | None:
        """Where to start again, once all that has been given so far is handled."""
        return self._following.cursor

    def _next_event(self) -> Event:
        if len(self._unread) == 1:
            self._following.move_cursor()
        return self._unread.popleft()


class Watch(_Watch):
    def __init__(self, following: Following, sockets: Sockets) -> None:
        super().__init__(following)
        self._run = sockets.run
        following.begin = sockets.begin
        self._run(following.fix_moment())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        while not self._unread:
            if (events := self._run(self._following.next_events())) is None:
                raise StopIteration
            self._unread += events
        return self._next_event()

    def batches(self) -> Iterator[list[Event]]:
        """A page at a time. A wait that brings nothing gives an empty one."""
        return self._pages(self._following.next_events)

    def raw_batches(self) -> Iterator[list[Raw]]:
        """As `batches`, but each event is its JSON, and no repeat is dropped."""
        return self._pages(self._following.next_raw_events)

    def commit(self) -> None:
        """Saves a subscription's `cursor` now."""
        self._run(self._following.commit())

    def _pages[E](self, next_page: Callable[[], Operation[list[E] | None]]) -> Iterator[list[E]]:
        _check_at_page_end(self._unread)
        while (events := self._run(next_page())) is not None:
            self._following.move_cursor()
            yield events


class AsyncWatch(_Watch):
    def __init__(self, following: Following, transports: Transports) -> None:
        super().__init__(following)
        self._run = transports.run

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._unread:
            if (events := await self._run(self._following.next_events())) is None:
                raise StopAsyncIteration
            self._unread += events
        return self._next_event()

    async def batches(self) -> AsyncIterator[list[Event]]:
        """A page at a time. A wait that brings nothing gives an empty one."""
        _check_at_page_end(self._unread)
        while (events := await self._run(self._following.next_events())) is not None:
            self._following.move_cursor()
            yield events

    async def commit(self) -> None:
        """Saves a subscription's `cursor` now."""
        await self._run(self._following.commit())


def _check_at_page_end(unread: deque[Event]) -> None:
    if unread:
        raise BadRequest("This watch is being read event by event. Use batches from the start.")
