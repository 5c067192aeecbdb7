"""Appending to the log. One batch is in flight at a time, and has committed when `append` returns.

So in any copy of a log, only the last batch can be one that never committed. It stays *unsettled*,
unapplied and unread, until this copy leads or its primary says what became of it.

Any disk error but a full disk is raised as it is, and must end the process: after a failed sync,
only recovery can tell what the disk holds.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from typing import Protocol

from sherpa.log import format as fmt
from sherpa.log import segments
from sherpa.log.format import Batch, Position
from sherpa.log.recovery import Replay, recover
from sherpa.log.tail import Tail
from sherpa.model.errors import CursorExpired
from sherpa.runtime.disk import Folder
from sherpa.runtime.environments import disk_full
from sherpa.runtime.workers import Offload

# Reads what the log has discarded, from wherever that is kept.
type Older = Callable[[int, int], Awaitable[list[Batch]]]


class Mirror(Protocol):
    """The log's other copies."""

    def copy_unsettled(self) -> Awaitable[None] | None:
        """Starts at once. The result, if any, is done when all that must have the batch do."""

    def needed_from(self) -> int | None: ...


def log_id_in(folder: Folder) -> int | None:
    starts = fmt.segment_offsets(folder.names())
    if not starts:
        return None
    with closing(segments.Segment(folder, starts[-1])) as segment:
        return segment.log_id


def create_log(folder: Folder, log_id: int, segment_bytes: int, first_offset: int = 0) -> None:
    segments.make_spare(folder, log_id, segment_bytes)
    segments.promote_spare(folder, first_offset).close()


class Log:
    def __init__(
        self,
        folder: Folder,
        since: Position,
        replay: Replay,
        *,
        commits: Offload,
        chores: Offload,
        segment_bytes: int,
        floor_bytes: int,
        older: Older | None = None,
    ) -> None:
        """Opens an existing log. `replay` gets each batch after `since` as it settles, but for
        those given to `append`."""
        self._folder = folder
        self._replay = replay
        self._older = older
        self._commits = commits
        self._chores = chores
        self._segment_bytes = segment_bytes
        self._floor_bytes = floor_bytes
        self._tail = Tail(segment_bytes // 2)
        self._spare: asyncio.Task[bool] | None = None
        self._term: int | None = None
        self._mirror: Mirror | None = None
        self.end = since  # of what has settled
        self.unsettled: Batch | None = None
        self.is_syncing = False
        self._segment, _ = recover(folder, since, self._hold)
        self.id = self._segment.log_id

    @property
    def written(self) -> Position:
        return self.unsettled[1] if self.unsettled else self.end

    # As the primary.

    def lead_alone(self) -> None:
        self.settle()
        self._term = self.end.term + 1

    async def lead(self, term: int, mirror: Mirror) -> None:
        self._mirror = mirror
        if copied := mirror.copy_unsettled():
            await copied
        self.settle()
        self._term = term

    async def append(self, payload: bytes, *, frees_space: bool = False) -> Position:
        """Raises `DiskFull` only if nothing was written. The last `floor_bytes` of the disk are
        kept for a batch that `frees_space`."""
        assert self._term is not None and self.unsettled is None
        offset = self.end.offset
        batch = fmt.pack_batch(self.id, Position(self._term, offset), payload)
        end = Position(self._term, offset + len(batch))
        if self._overflows(end):
            await self._start_segment(0 if frees_space else self._floor_bytes)
        self.unsettled = payload, end
        copied = self._mirror.copy_unsettled() if self._mirror else None
        await self._write(batch)
        if copied:
            await copied
        self.unsettled, self.end = None, end
        self._tail.add(offset, payload, end)
        return end

    async def append_and_replay(self, payload: bytes) -> None:
        self._replay(payload, await self.append(payload))

    # As a standby.

    async def copy(self, batches: list[Batch]) -> None:
        """Logs the primary's batches that follow `written`. The last is left unsettled."""
        while batches:
            self.settle()
            if self._overflows(batches[0][1]):
                await self._start_segment(self._floor_bytes)
            count = bisect_right(batches, self._limit, lo=1, key=lambda batch: batch[1].offset)
            await self._write(b"".join(fmt.repack(self.id, each) for each in batches[:count]))
            for payload, end in batches[:count]:
                self._hold(payload, end)
            batches = batches[count:]

    def settle(self) -> None:
        if self.unsettled:
            (payload, end), self.unsettled = self.unsettled, None
            self._tail.add(self.end.offset, payload, end)
            self.end = end
            self._replay(payload, end)

    async def drop_unsettled(self) -> None:
        assert self.end.offset >= self._segment.first_offset  # or a later one had been begun
        size, self.unsettled = self.written.offset - self.end.offset, None
        await self._write(bytes(size))

    # As either.

    async def read(self, offset: int, about_bytes: int) -> list[Batch]:
        """The committed batches from `offset` on."""
        try:
            return await self.read_own(offset, about_bytes)
        except CursorExpired:
            if self._older is None:
                raise
        return await self._older(offset, about_bytes)

    async def read_own(self, offset: int, about_bytes: int) -> list[Batch]:
        if offset == self.end.offset:
            return []
        if recent := self._tail.read(offset, about_bytes):
            return recent
        read = partial(segments.read_batches, self._folder, offset, self.end.offset, about_bytes)
        return await self._chores(read)

    async def first_offset(self) -> int:
        return fmt.segment_offsets(await self._chores(self._folder.names))[0]

    async def discard_before(self, offset: int) -> None:
        """A standby that is catching up holds the log, until that takes half the space."""
        needed = self._mirror.needed_from() if self._mirror else None
        if needed is not None and self.end.offset - needed < self.free_bytes():
            offset = min(offset, needed)
        await self._chores(partial(segments.remove_segments_before, self._folder, offset))

    def free_bytes(self) -> int:
        return self._folder.free_bytes()

    def close(self) -> None:
        if self._spare:
            self._spare.cancel()
        self._segment.close()

    def _hold(self, payload: bytes, end: Position) -> None:
        self.settle()
        self.unsettled = payload, end

    @property
    def _limit(self) -> int:
        return self._segment.limit - fmt.BATCH_HEADER_BYTES  # the seal needs some

    def _overflows(self, end: Position) -> bool:
        return end.offset > self._limit and self.end.offset > self._segment.first_offset

    async def _write(self, data: bytes) -> None:
        self.is_syncing = True
        await self._commits(partial(self._segment.write_synced, self.end.offset, data))
        self.is_syncing = False
        if self._spare is None and self._limit - self.end.offset < self._segment_bytes // 2:
            self._spare = asyncio.create_task(self._make_spare(self._floor_bytes))

    async def _start_segment(self, floor_bytes: int) -> None:
        if self._spare is None or not await self._spare:
            self._spare = asyncio.create_task(self._make_spare(floor_bytes))
        if not await self._spare:
            raise disk_full()
        self._spare = None
        start = partial(segments.start_after, self._folder, self._segment, self.end.offset)
        self._segment = await self._commits(start)

    async def _make_spare(self, floor_bytes: int) -> bool:
        size = self._segment_bytes
        return await self._chores(
            partial(segments.make_spare_if_room, self._folder, self.id, size, floor_bytes)
        )
