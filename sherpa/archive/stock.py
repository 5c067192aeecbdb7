"""The archiver's view of its archive, and the one way to change that. A file is listed only once it
is stored, and removed only once it is no longer listed."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache, partial
from itertools import compress
from operator import attrgetter

from sherpa.archive import retention
from sherpa.archive.contents import (
    Contents,
    Segment,
    Segments,
    Snapshot,
    is_torn,
    read_contents,
    read_segments,
    write_contents,
)
from sherpa.archive.retention import Retention
from sherpa.archive.shelf import Shelf, fetch, store
from sherpa.model.errors import CursorExpired, Unavailable
from sherpa.runtime.workers import Offload
from sherpa.storage.archive_calls import Batches, ReadArchived

_CACHED_SEGMENTS = 4


class Stock:
    def __init__(self, shelf: Shelf, offload: Offload) -> None:
        self.shelf, self._offload = shelf, offload
        self.contents = Contents()
        self.segments: Segments = {}
        self._torn: set[str] = set()  # snapshots' folders that lack a file
        self.is_known = False
        self._is_in_doubt = False  # a list whose write failed may have been stored all the same
        self._saving = asyncio.Lock()
        self._batches_in = lru_cache(_CACHED_SEGMENTS)(partial(fetch, shelf, kind=Batches))

    @property
    def size(self) -> int:
        logged = sum(segment.size for own in self.segments.values() for segment in own)
        return logged + sum(each.size for each in self.contents.snapshots)

    async def do[T](self, job: Callable[[], T]) -> T:
        try:
            return await self._offload(job)
        except OSError as error:
            raise Unavailable(f"The archive cannot be used: {error.strerror or error}") from None

    async def take_stock(self) -> None:
        """A failure may have left a file that we do not know of, and others may delete one."""
        async with self._saving:
            contents = await self.do(partial(read_contents, self.shelf))
            segments = await self.do(partial(read_segments, self.shelf))
            torn = [await self.do(partial(is_torn, self.shelf, s)) for s in contents.snapshots]
            self._torn = {each.folder for each in compress(contents.snapshots, torn)}
            self.contents, self.segments, self.is_known = contents, segments, True

    async def has_vanished(self) -> bool:
        return bool(self.contents.number) and not await self.do(
            partial(self.shelf.sizes, "contents")
        )

    @property
    def base(self) -> Snapshot | None:
        """For a rebuild: the newest snapshot, and one that has all its files if any has."""
        snapshots = self.contents.snapshots
        return max(snapshots, key=lambda s: (s.folder not in self._torn, s.began_ns), default=None)

    @property
    def safe_before_ns(self) -> int | None:
        """A rebuild finds every write up to this time."""
        if (base := self.base) is None or base.folder in self._torn:
            return None
        if retention.has_gap(base, self.contents, self.segments):
            return base.began_ns
        return max(base.began_ns, self.contents.through_ns)

    def wants_snapshot(self, rules: Retention) -> bool:
        lacks_files = any(last.folder in self._torn for last in self.contents.snapshots[-1:])
        return lacks_files or retention.wants_snapshot(self.contents, self.segments, rules)

    async def amend(self, change: Callable[[Contents], object]) -> None:
        async with self._saving:
            change(changed := deepcopy(self.contents))
            if changed != self.contents or self._is_in_doubt:
                changed.number = self.contents.number = self.contents.number + 1
                self._is_in_doubt = True
                await self.do(partial(write_contents, self.shelf, changed))
                self.contents, self._is_in_doubt = changed, False

    def end_of(self, unit: str) -> int:
        return own[-1].end if (own := self.segments.get(unit)) else 0

    async def add_segment(self, unit: str, start: int, batches: Batches) -> None:
        segment = Segment(unit, start, batches[-1][1].offset)
        size = await self.do(partial(store, self.shelf, segment.name, batches))
        self.segments.setdefault(unit, []).append(segment._replace(size=size))

    async def read(self, call: ReadArchived) -> Batches:
        if not self.is_known:
            raise Unavailable("These changes are in the archive, which cannot be reached.")
        own = self.segments.get(call.unit, [])
        at = bisect_right(own, call.offset, key=attrgetter("end"))
        if at == len(own) or own[at].start > call.offset:
            raise CursorExpired("Neither the log nor the archive holds what follows this cursor.")
        batches: Batches = await self.do(partial(self._batches_in, own[at].name))
        first = bisect_right(batches, call.offset, key=lambda batch: batch[1].offset)
        last = bisect_right(batches, call.offset + call.about_bytes, key=lambda b: b[1].offset)
        return batches[first : max(last, first + 1)]

    async def prune(self, rules: Retention, now_ns: int) -> None:
        def forget(contents: Contents) -> None:
            contents.snapshots = retention.worth_keeping(contents, self.segments, rules, now_ns)
            oldest_ns = contents.snapshots[0].began_ns
            lives = contents.tables.items()
            contents.tables = {
                n: life for n, life in lives if (life.dropped_ns or now_ns) >= oldest_ns
            }

        if not self.contents.snapshots:
            return
        await self.amend(forget)
        needed = set(retention.needed_by(self.contents.snapshots[0], self.segments))
        for own in list(self.segments.values()):
            while own and own[0] not in needed:
                await self.do(partial(self.shelf.remove, own.pop(0).name))

    async def remove_unlisted_snapshots(self) -> None:
        """Not while one is being taken."""
        await self.amend(lambda _: None)
        listed = {each.folder for each in self.contents.snapshots}
        for name in await self.do(partial(self.shelf.sizes, "snapshots")):
            if f"snapshots/{name}" not in listed:
                await self.do(partial(self.shelf.remove, f"snapshots/{name}"))
