"""Checkpoints: moving the overlay into LMDB, so that memory and the log stay bounded.

LMDB holds a page in memory for each row that a transaction changes, so the rows go in several
parts, and the mark goes last. A crash between parts is harmless: replay from the old mark puts
every one of those rows again.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

from sherpa.log.log import Log
from sherpa.model import keys
from sherpa.model.errors import DiskFull
from sherpa.runtime.workers import Offload
from sherpa.storage import receipts
from sherpa.storage.state import State
from sherpa.storage.store import KeyRange, Mark, Store

_QUIET_SECONDS = 10.0  # the longest between checkpoints
_FULL_DISK_RETRY_SECONDS = 1.0
_PAGE_BYTES = 4096
_SORTED_AT_ONCE = 8192

logger = logging.getLogger(__name__)


class Checkpointer:
    def __init__(
        self,
        state: State,
        store: Store,
        log: Log,
        offload: Offload,
        part_bytes: int,
        on_progress: Callable[[], None],
    ) -> None:
        self._state = state
        self._store = store
        self._log = log
        self._offload = offload
        self._on_progress = on_progress
        self._one_at_a_time = asyncio.Lock()
        self._part_bytes = part_bytes
        self._frozen_at: Mark | None = None
        self._unwritten: deque[list[bytes]] = deque()  # the keys of the frozen rows, in parts
        self.due = asyncio.Event()
        self.disk_full = False

    async def run(self) -> NoReturn:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_QUIET_SECONDS):
                    await self.due.wait()
            await self.checkpoint()
            if self.disk_full:
                await asyncio.sleep(_FULL_DISK_RETRY_SECONDS)

    async def checkpoint(self) -> None:
        async with self._one_at_a_time:
            self.due.clear()
            rows = self._state.rows
            if self._frozen_at is None:
                if not rows.active.weight and not self._garbage(self._state.mark()):
                    return
                self._frozen_at = self._state.mark()
                rows.freeze()
                divide = partial(_in_parts, rows.frozen.rows, self._part_bytes)
                self._unwritten = await self._offload(divide)
            await self._write_frozen(self._frozen_at)

    async def _write_frozen(self, mark: Mark) -> None:
        rows = self._state.rows
        garbage = self._garbage(mark)
        try:
            while self._unwritten:
                await self._offload(partial(self._store.put, rows.frozen.rows, self._unwritten[0]))
                self._unwritten.popleft()
                self._store.refresh()  # so that the pages which it replaced can be used again
            cleared = await self._offload(partial(self._store.put_mark, mark, garbage))
        except DiskFull:
            if not self.disk_full:
                logger.error("The disk is too full for a checkpoint. Free some space.")
            self.disk_full = True
            self.due.set()
            self._on_progress()
            return
        self._store.refresh()
        rows.release_frozen()
        self._frozen_at, self.disk_full = None, False
        for table in mark.ownership.uncleared:
            if _rows_of(table) in cleared:
                self._state.ownership.uncleared.remove(table)
        if cleared != garbage:
            self.due.set()
        self._on_progress()
        await self._log.discard_before(mark.position)

    def _garbage(self, mark: Mark) -> list[KeyRange]:
        garbage = [_rows_of(table) for table in mark.ownership.uncleared]
        expired = receipts.expired_range(self._state.clock.peek_ns())
        if self._state.rows.first_values(*expired, descending=False, count=1)[0]:
            garbage.insert(0, expired)
        return garbage


def _in_parts(rows: dict[bytes, bytes], part_bytes: int) -> deque[list[bytes]]:
    # A sort holds the GIL throughout. Merging sorted runs holds it for a quarter as long.
    ordered = list(rows)
    for at in range(0, len(ordered), _SORTED_AT_ONCE):
        ordered[at : at + _SORTED_AT_ONCE] = sorted(ordered[at : at + _SORTED_AT_ONCE])
    ordered.sort()
    parts: deque[list[bytes]] = deque()
    start = size = 0
    for end, value in enumerate(map(rows.__getitem__, ordered), 1):
        size += _PAGE_BYTES + len(value)
        if size >= part_bytes or end == len(ordered):
            parts.append(ordered[start:end])
            start, size = end, 0
    return parts


def _rows_of(table: int) -> KeyRange:
    return keys.table_prefix(table), keys.table_prefix(table + 1)
