"""Checkpoints: moving the overlay into LMDB, so that memory and the log stay bounded.

LMDB holds a page in memory for each row that a transaction changes, so the rows go in several
parts, and the mark goes last. A crash between parts is harmless: replay from the old mark puts
every one of those rows again.
"""

import asyncio
import heapq
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NoReturn

from sherpa.log.log import Log
from sherpa.model.errors import DiskFull
from sherpa.model.keys import KeyRange
from sherpa.runtime.answers import now
from sherpa.runtime.workers import Offload
from sherpa.storage import receipts
from sherpa.storage.parts import Part, next_part, runs_of, without
from sherpa.storage.sizes import Sizes
from sherpa.storage.state import State
from sherpa.storage.store import Mark, Store

_QUIET_SECONDS = 10.0  # the longest between checkpoints
_FULL_DISK_RETRY_SECONDS = 0.5
_GENTLE_PARTS = 16  # to one of the usual size
_LONGEST_REST_SECONDS = 0.05
_FREE_BYTES_A_SPARE_BYTE = 8

logger = logging.getLogger(__name__)


class Checkpointer:
    def __init__(
        self,
        state: State,
        store: Store,
        log: Log,
        offload: Offload,
        sizes: Sizes,
        on_progress: Callable[[], None],
    ) -> None:
        self._state = state
        self._store = store
        self._log = log
        self._offload = offload
        self._sizes = sizes
        self._on_progress = on_progress
        self._one_at_a_time = asyncio.Lock()
        self._replay_from = mark.position.offset if (mark := store.mark()) else 0
        self._frozen_at: Mark | None = None
        self._unwritten: Iterator[bytes] = iter(())  # the frozen rows' keys, in order
        self._in_hand: Part | None = None  # taken from those, and kept if the disk is full
        self.due = asyncio.Event()
        self.disk_full = False

    async def run(self) -> NoReturn:
        while True:
            with suppress(TimeoutError):
                patience = _FULL_DISK_RETRY_SECONDS if self.disk_full else _QUIET_SECONDS
                async with asyncio.timeout(patience):
                    await self.due.wait()
            await self.checkpoint(gently=not self.due.is_set())

    async def checkpoint(self, gently: bool = False) -> None:
        """One that nothing is waiting for goes in small parts, with rests, to spare requests."""
        async with self._one_at_a_time:
            self.due.clear()
            await self._trim_log()  # the disk may have filled since the last time
            rows = self._state.rows
            if self._frozen_at is None:
                if not rows.active.weight and not self._garbage():
                    return
                self._frozen_at = self._state.mark()
                rows.freeze()
                self._unwritten = await self._in_order(list(rows.frozen.rows), gently)
            mark = self._frozen_at
            try:
                await self._write(mark, gently)
            except DiskFull:
                if not self.disk_full:
                    logger.error("The disk is too full for a checkpoint. Free some space.")
                self.disk_full = True
                self._on_progress()
                return
            rows.release_frozen()
            self._frozen_at, self.disk_full = None, False
            self._replay_from = mark.position.offset
            self._on_progress()
            await self._trim_log()

    async def _trim_log(self) -> None:
        state, sizes = self._state, self._sizes
        spare = min(sizes.spare_log_bytes, self._log.free_bytes() // _FREE_BYTES_A_SPARE_BYTE)
        needed = state.oldest_needed_offset(sizes.retained_log_bytes)
        await self._log.discard_before(
            min(self._replay_from, needed, state.position.offset - spare)
        )

    async def _in_order(self, keys: list[bytes], gently: bool) -> Iterator[bytes]:
        runs = list(runs_of(keys))
        for run in runs:
            began = now()
            await self._offload(run.sort)
            await self._rest(began, gently)
        return heapq.merge(*runs)

    async def _write(self, mark: Mark, gently: bool) -> None:
        store, uncleared = self._store, self._state.ownership.uncleared
        # Garbage goes first: on a full disk, its pages are the room for the rest.
        garbage = self._garbage()
        cleared = await self._in_store(partial(store.clear, garbage)) if garbage else []
        if cleared != garbage:
            self.due.set()
        frozen, floor = self._state.rows.frozen.rows, self._sizes.store_floor_bytes
        began = now()
        while part := self._in_hand or await self._take(frozen, gently):
            self._in_hand = part
            await self._in_store(partial(store.put, frozen, without(part, uncleared), floor))
            self._in_hand = None
            await self._rest(began, gently)
            began = now()
        await self._in_store(partial(store.put_mark, mark))
        # No rows of the mark's garbage are still on their way, so what is empty now is done with.
        done = [rows for rows in mark.ownership.uncleared if rows in cleared]
        uncleared[:] = [rows for rows in uncleared if rows not in done]

    async def _take(self, frozen: dict[bytes, bytes], gently: bool) -> Part | None:
        share = _GENTLE_PARTS if gently and self._is_unhurried() else 1
        part_bytes = self._sizes.checkpoint_part_bytes // share
        return await self._offload(partial(next_part, frozen, self._unwritten, part_bytes))

    async def _rest(self, began: float, gently: bool) -> None:
        if gently and self._is_unhurried():
            await asyncio.sleep(min(2 * (now() - began), _LONGEST_REST_SECONDS))

    def _is_unhurried(self) -> bool:
        rows = self._state.rows
        held = rows.frozen.weight + rows.active.weight
        return held < self._sizes.checkpoint_weight and not self.due.is_set()

    async def _in_store[T](self, change: Callable[[], T]) -> T:
        result = await self._offload(change)
        self._store.refresh()  # which also lets LMDB reuse the pages that the change replaced
        return result

    def _garbage(self) -> list[KeyRange]:
        garbage = list(self._state.ownership.uncleared)
        expired = receipts.expired_range(self._state.clock.peek_ns())
        if next(self._store.keys_in(*expired, descending=False), None):
            garbage.insert(0, expired)
        return garbage
