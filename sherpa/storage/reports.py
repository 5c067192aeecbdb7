"""Measuring a unit as time passes, and saying what was measured."""

import asyncio
from heapq import nlargest
from typing import NoReturn

from sherpa.model import heat, keys
from sherpa.runtime.answers import now
from sherpa.storage.calls import Report, ShardReport, UnitReport
from sherpa.storage.meters import Stopwatch
from sherpa.storage.ownership import OwnedTable
from sherpa.storage.shards import OwnedShard
from sherpa.storage.state import State
from sherpa.storage.store import Store
from sherpa.storage.streaming import Streamer
from sherpa.storage.timekeeping import Timekeeper
from sherpa.storage.writer import Writer

_PROBES_A_SECOND = 8
_SAMPLED_SHARDS = 4  # the hottest
_SAMPLES_A_SHARD = 1000


class Reporter:
    def __init__(
        self,
        state: State,
        store: Store,
        writer: Writer,
        timekeeper: Timekeeper,
        streamer: Streamer,
        pid: int,
    ) -> None:
        self._timekeeper = timekeeper
        self._streamer = streamer
        self._state = state
        self._store = store
        self._writer = writer
        self._pid = pid
        self._delays = Stopwatch()

    async def run(self) -> NoReturn:
        """A timer is late by as long as a request waits to be read."""
        second_ends = now() + 1
        while True:
            due = now() + 1 / _PROBES_A_SECOND
            await asyncio.sleep(due - now())
            self._delays.add(max(0, now() - due))
            if now() >= second_ends:
                delay_ms = self._delays.end_second()
                commit_ms = self._writer.committer.stopwatch.end_second()
                passed = 1 + int(now() - second_ends)
                for _ in range(min(passed, heat.HISTORY_SECONDS)):
                    self._end_second(delay_ms, commit_ms)
                second_ends += passed

    def report(self, call: Report) -> UnitReport:
        state, committer = self._state, self._writer.committer
        tables = state.ownership.tables.values()
        shards = [(t, s, heat.recent(s.history)) for t in tables for s in t.shards.items]
        whole = heat.total(lately for _, _, lately in shards)
        listed = {
            shard.id: ShardReport(shard.records, shard.bytes, lately.requests)
            for table, shard, lately in shards
            if call.samples or table.id == call.table
        }
        if call.history:
            for shard in state.ownership.shards(call.table):
                listed[shard.id].history = list(shard.history)
        if call.samples:
            for table, shard, _ in nlargest(_SAMPLED_SHARDS, shards, key=lambda s: s[2].requests):
                listed[shard.id].samples = self._samples(table, shard)
        free_bytes, disk_bytes = self._store.space()
        return UnitReport(
            pid=self._pid,
            heat=whole.requests,
            errors=whole.errors,
            latency_ms=self._delays.usual_ms + committer.stopwatch.usual_ms,
            free_bytes=free_bytes,
            disk_bytes=disk_bytes,
            disk_full=committer.disk_full or self._writer.checkpointer.disk_full,
            shards=listed,
            last_event=state.bookmarks.last_event,
            unread_by=list(filter(state.bookmarks.has_news_for, state.bookmarks.cursors)),
            trailed=self._streamer.trailed,
            clock_warning=self._timekeeper.warning,
            horizon=max(state.standing.horizons.values(), default=b""),
        )

    def _end_second(self, delay_ms: float, commit_ms: float) -> None:
        ownership = self._state.ownership
        ownership.sampler.end_second(sum(shard.requests for shard in ownership.shards()))
        for shard in ownership.shards():
            shard.end_second(delay_ms, commit_ms)

    def _samples(self, table: OwnedTable, shard: OwnedShard) -> list[tuple[str, int]]:
        """Keys at which the shard could be split, in storage order, each with its age."""
        taken = self._state.ownership.sampler.within(table.id, shard.start, shard.end)
        spread = taken[:: 1 + len(taken) // _SAMPLES_A_SHARD]
        # A scan's place need not be a key.
        found = (
            (place[table.key_at :].decode(errors="ignore"), age) for place, age in sorted(spread)
        )
        return [
            (key, age)
            for key, age in found
            if key and shard.start <= keys.place_of(key.encode(), table.hashed) < shard.end
        ]
