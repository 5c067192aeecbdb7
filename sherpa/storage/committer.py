"""Group commit. Whatever arrives while one batch is being synced forms the next; there is no timer.

Writes see the rows of uncommitted batches and reads do not, so an answer to a write is held until
all that it could have seen is on disk.
"""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from sherpa.log.log import Log
from sherpa.model.errors import DiskFull, SherpaError
from sherpa.runtime.answers import Respond, now
from sherpa.storage.batch import Batch
from sherpa.storage.entries import Change, Entry, encode_entries
from sherpa.storage.meters import Stopwatch
from sherpa.storage.state import State

_GATHERING_TURNS = 3  # of the event loop


class _Pending(Batch):
    __slots__ = ("answers",)

    def __init__(self) -> None:
        super().__init__()
        self.answers: list[tuple[Respond[Any], object]] = []


_NOTHING = _Pending()


class Committer:
    def __init__(self, log: Log, state: State, on_progress: Callable[[], None]) -> None:
        self._log = log
        self._state = state
        self._on_progress = on_progress
        self._has_entries = asyncio.Event()
        self.filling = _Pending()
        self.syncing = _NOTHING
        self.disk_full = False
        self.stopwatch = Stopwatch()
        self._watchers: list[Callable[[list[Entry]], None]] = []

    @property
    def busy(self) -> bool:
        return bool(self.filling.entries or self.syncing.entries)

    def latest(self, key: bytes) -> bytes:
        """The row's value once everything submitted has committed."""
        value = self.filling.rows.get(key)
        if value is None:
            value = self.syncing.rows.get(key)
            if value is None:
                return self._state.rows.get(key)
        return value

    def uncommitted(self) -> list[Entry]:
        return self.syncing.entries + self.filling.entries

    @contextmanager
    def watching(self, watcher: Callable[[list[Entry]], None]) -> Iterator[None]:
        """Shows the watcher each batch in the moment that it takes effect."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    async def next_commit(self) -> None:
        committed = asyncio.Event()
        with self.watching(lambda _: committed.set()):
            await committed.wait()

    def submit(self, entry: Entry) -> None:
        if not self.filling.entries:
            self._has_entries.set()
        self.filling.add(entry)

    def after_commit[T](self, outcome: T | SherpaError, respond: Respond[T]) -> None:
        """Answers with `outcome` once everything submitted is durable, or with `DiskFull`."""
        if self.filling.entries:
            self.filling.answers.append((respond, outcome))
        elif self.syncing.entries:
            self.syncing.answers.append((respond, outcome))
        else:
            respond(outcome)

    async def run(self) -> NoReturn:
        while True:
            if not self.filling.entries:
                self._has_entries.clear()
                await self._has_entries.wait()
            await self._gather()
            batch = self.syncing = self.filling
            self.filling = _Pending()
            self._on_progress()
            began, payload = now(), encode_entries(batch.entries)
            try:
                position = await self._log.append(payload, frees_space=batch.frees_space)
            except DiskFull as error:
                self._count_errors()
                # The next batch was worked out on top of this one, so it falls too.
                answers = [(respond, error) for respond, _ in batch.answers + self.filling.answers]
                self.filling, self.syncing, self.disk_full = _Pending(), _NOTHING, True
                self._answer(answers)
            else:
                self._state.apply(batch, position)
                self.stopwatch.add(now() - began)
                for watcher in self._watchers:
                    watcher(batch.entries)
                self.syncing, self.disk_full = _NOTHING, False
                self._answer(batch.answers)

    async def _gather(self) -> None:
        """Lets in the writes that have already arrived. A sync costs as much CPU as several."""
        for _ in range(_GATHERING_TURNS):
            size = len(self.filling.entries)
            await asyncio.sleep(0)
            if len(self.filling.entries) == size:
                return

    def _count_errors(self) -> None:
        for entry in self.uncommitted():
            if isinstance(entry, Change) and (shard := self._state.ownership.holding(entry.key)):
                shard.errors += 1

    def _answer(self, answers: list[tuple[Respond[Any], Any]]) -> None:
        self._on_progress()
        for respond, outcome in answers:
            respond(outcome)
