"""Taking writes in: admission, so that memory stays bounded, then decision and commit."""

import asyncio
from functools import partial

import msgspec

from sherpa.log.log import SEGMENT_BYTES, Log
from sherpa.model import limits
from sherpa.model.errors import NotOwner, Overloaded, SherpaError
from sherpa.model.limits import MIB
from sherpa.model.stamps import Region
from sherpa.runtime.answers import Respond, answer_to, now, respond_with
from sherpa.runtime.environments import disk_full
from sherpa.runtime.workers import Offload
from sherpa.storage.calls import Results, Write
from sherpa.storage.checkpointer import Checkpointer
from sherpa.storage.committer import Committer
from sherpa.storage.entries import Entry
from sherpa.storage.state import State
from sherpa.storage.store import Store
from sherpa.storage.writes import Decider, Outcome

_SLICE_WRITES = 500  # of a multiset, between turns for other requests


class Sizes(msgspec.Struct, frozen=True):
    """Weights are `Batch.weight`."""

    segment_bytes: int = SEGMENT_BYTES
    batch_weight: int = 2 * MIB
    checkpoint_weight: int = 160 * MIB  # a checkpoint starts here
    overlay_weight: int = 240 * MIB  # writers wait here
    checkpoint_part_bytes: int = 32 * MIB


class Writer:
    def __init__(
        self, state: State, store: Store, log: Log, region: Region, sizes: Sizes, offload: Offload
    ) -> None:
        self._state = state
        self._sizes = sizes
        self._progress = asyncio.Event()
        self._queue = asyncio.Lock()  # fair, so a stream of large writes cannot starve the rest
        self.committer = Committer(log, state, self._on_progress)
        self.checkpointer = Checkpointer(
            state, store, log, offload, sizes.checkpoint_part_bytes, self._on_progress
        )
        self._decider = Decider(region, state.clock, self.committer.latest)
        self._on_progress()

    def write(self, write: Write, respond: Respond[bytes]) -> None:
        if self._has_room() and not self._queue.locked():
            self.committer.after_commit(self._submit(write), respond)
        else:
            respond_with(self._write_in_turn(write), respond)

    async def write_many(self, writes: list[Write]) -> Results:
        deadline = now() + limits.WRITE_WAIT_SECONDS
        results: Results = []
        while len(results) < len(writes) and None not in results[-_SLICE_WRITES:]:
            try:
                await self._wait_for_room(deadline)
                next_slice = writes[len(results) : len(results) + _SLICE_WRITES]
                results += await self._committed(self._submit_while_room(next_slice))
            except SherpaError as error:
                results += [error.to_json()] * (len(writes) - len(results))
        # After a refusal the rest go back too, or a later write to its key could overtake it.
        return results + [None] * (len(writes) - len(results))

    async def commit(self, entry: Entry) -> None:
        self.committer.submit(entry)
        await answer_to(partial(self.committer.after_commit, None))

    async def _write_in_turn(self, write: Write) -> bytes:
        await self._wait_for_room(now() + limits.WRITE_WAIT_SECONDS)
        return await answer_to(partial(self.committer.after_commit, self._submit(write)))

    async def _committed(self, results: Results) -> Results:
        return await answer_to(partial(self.committer.after_commit, results))

    def _submit(self, write: Write) -> Outcome:
        table = self._state.ownership.serving(write.table, write.place)
        entry, outcome = self._decider.decide(table, write)
        if entry is not None:
            self.committer.submit(entry)
        return outcome

    def _submit_while_room(self, writes: list[Write]) -> Results:
        results: Results = []
        for write in writes:
            try:
                outcome = self._submit(write)
            except NotOwner:
                results.append(None)
            else:
                results.append(outcome if isinstance(outcome, bytes) else outcome.to_json())
            if not self._has_room():
                break
        return results

    def _has_room(self) -> bool:
        rows, committer = self._state.rows, self.committer
        filling = committer.filling.weight
        held = rows.frozen.weight + rows.active.weight + committer.syncing.weight + filling
        return filling < self._sizes.batch_weight and held < self._sizes.overlay_weight

    async def _wait_for_room(self, deadline: float) -> None:
        try:
            async with asyncio.timeout_at(deadline), self._queue:
                if now() >= deadline:
                    raise TimeoutError
                while not self._has_room():
                    if self.checkpointer.disk_full and not self.committer.syncing.entries:
                        raise disk_full()
                    self._progress.clear()
                    await self._progress.wait()
        except TimeoutError:
            raise Overloaded(
                "Writes are arriving faster than the disk takes them. This one was not made: retry."
            ) from None

    def _on_progress(self) -> None:
        self._progress.set()
        if self._state.rows.active.weight >= self._sizes.checkpoint_weight:
            self.checkpointer.due.set()
