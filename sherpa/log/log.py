"""Appending to the log. One batch is in flight at a time, and it is durable when `append` returns.

Any disk error but a full disk is raised as it is, and must end the process: after a failed sync,
only recovery can tell what the disk holds.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial

from sherpa.log import format as fmt
from sherpa.log import segments
from sherpa.log.format import Position
from sherpa.log.recovery import Replay, recover
from sherpa.log.tail import Tail
from sherpa.model.errors import CursorExpired
from sherpa.runtime.disk import Folder
from sherpa.runtime.environments import disk_full
from sherpa.runtime.workers import Offload

# Reads what the log has discarded, from wherever that is kept.
type Older = Callable[[int, int], Awaitable[list[tuple[bytes, Position]]]]


def log_id_in(folder: Folder) -> int | None:
    starts = fmt.segment_offsets(folder.names())
    if not starts:
        return None
    with closing(segments.Segment(folder, starts[-1])) as segment:
        return segment.log_id


def create_log(folder: Folder, log_id: int, segment_bytes: int) -> None:
    segments.make_spare(folder, log_id, segment_bytes)
    segments.promote_spare(folder, first_offset=0).close()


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
        """Opens an existing log, and replays what it holds after `since`."""
        self._folder = folder
        self._older = older
        self._commits = commits
        self._chores = chores
        self._segment_bytes = segment_bytes
        self._floor_bytes = floor_bytes
        self._segment, self.end = recover(folder, since, replay)
        self.id = self._segment.log_id
        self._term = self.end.term + 1
        self._tail = Tail(segment_bytes // 2)
        self._spare: asyncio.Task[bool] | None = None

    async def append(self, payload: bytes, *, frees_space: bool = False) -> Position:
        """Raises `DiskFull` only if nothing was written. The last `floor_bytes` of the disk are
        kept for a batch that `frees_space`."""
        offset = self.end.offset
        batch = fmt.pack_batch(self.id, Position(self._term, offset), payload)
        room = self._segment.limit - fmt.BATCH_HEADER_BYTES - offset  # the seal needs some
        if len(batch) > room and offset > self._segment.first_offset:
            await self._start_segment(offset, 0 if frees_space else self._floor_bytes)
        await self._commits(partial(self._segment.write_synced, offset, batch))
        self.end = Position(self._term, offset + len(batch))
        self._tail.add(offset, payload, self.end)
        if self._spare is None and room < self._segment_bytes // 2:
            self._spare = asyncio.create_task(self._make_spare(self._floor_bytes))
        return self.end

    async def read(self, offset: int, about_bytes: int) -> list[tuple[bytes, Position]]:
        """The durable batches from `offset` on, each with the position after it."""
        try:
            return await self.read_own(offset, about_bytes)
        except CursorExpired:
            if self._older is None:
                raise
        return await self._older(offset, about_bytes)

    async def read_own(self, offset: int, about_bytes: int) -> list[tuple[bytes, Position]]:
        if offset == self.end.offset:
            return []
        if recent := self._tail.read(offset, about_bytes):
            return recent
        read = partial(segments.read_batches, self._folder, offset, self.end.offset, about_bytes)
        return await self._chores(read)

    async def discard_before(self, offset: int) -> None:
        await self._chores(partial(segments.remove_segments_before, self._folder, offset))

    def free_bytes(self) -> int:
        return self._folder.free_bytes()

    def close(self) -> None:
        if self._spare:
            self._spare.cancel()
        self._segment.close()

    async def _start_segment(self, offset: int, floor_bytes: int) -> None:
        if self._spare is None or not await self._spare:
            self._spare = asyncio.create_task(self._make_spare(floor_bytes))
        if not await self._spare:
            raise disk_full()
        self._spare = None
        start = partial(segments.start_after, self._folder, self._segment, offset)
        self._segment = await self._commits(start)

    async def _make_spare(self, floor_bytes: int) -> bool:
        size = self._segment_bytes
        return await self._chores(
            partial(segments.make_spare_if_room, self._folder, self.id, size, floor_bytes)
        )
