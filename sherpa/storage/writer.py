"""Taking writes in: admission, so that memory stays bounded, then decision and commit."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from sherpa.log.log import Log
from sherpa.model import limits
from sherpa.model.errors import DiskFull, NotOwner, SherpaError, TooLarge, Unavailable
from sherpa.model.keys import table_prefix
from sherpa.runtime.answers import Respond, answer_to, now
from sherpa.runtime.environments import disk_full
from sherpa.runtime.workers import Offload
from sherpa.storage.admission import Admission
from sherpa.storage.calls import Results, Write
from sherpa.storage.checkpointer import Checkpointer
from sherpa.storage.committer import Committer
from sherpa.storage.deciding import Decider
from sherpa.storage.entries import Entry
from sherpa.storage.shards import OwnedShard
from sherpa.storage.sizes import Sizes
from sherpa.storage.state import State
from sherpa.storage.store import Store
from sherpa.storage.writes import Outcome

# Of a multiset, between turns for other requests.
_SLICE_WRITES = 500
_SLICE_BYTES = 2 * limits.MIB


class Writer:
    def __init__(
        self, state: State, store: Store, log: Log, sizes: Sizes, offload: Offload
    ) -> None:
        self._state = state
        self._sizes = sizes
        # Held from checking who owns a shard until the entry that changes that has committed.
        self.reshaping = asyncio.Lock()
        self._admission = Admission(self.has_room)
        self.committer = Committer(log, state, self.on_progress)
        self.checkpointer = Checkpointer(state, store, log, offload, sizes, self.on_progress)
        self.decider = Decider(state, self.committer.latest)
        self._batches_in_hand = 0
        self.on_progress()

    @property
    def is_busy(self) -> bool:
        """Whether any write that has come in has yet to be answered."""
        return self.committer.busy or bool(self._admission.line or self._batches_in_hand)

    def write(self, write: Write, respond: Respond[bytes]) -> None:
        if not self._admission.line and self.has_room():
            self.committer.after_commit(self._submit(write), respond)
        else:
            deadline = now() + limits.WRITE_WAIT_SECONDS
            self._in_turn(partial(self._submit, write), [key_of_write(write)], deadline, respond)

    async def write_many(self, writes: list[Write]) -> Results:
        return await self.in_slices(writes, self._submit, key_of_write)

    async def in_slices[Item](
        self,
        items: Sequence[Item],
        submit: Callable[[Item], Outcome],
        key_of: Callable[[Item], bytes],
    ) -> Results:
        """Submits the items in order, as there is room, and answers once they have committed."""
        self._batches_in_hand += 1
        try:
            return await self._in_slices(items, submit, key_of)
        finally:
            self._batches_in_hand -= 1

    async def _in_slices[Item](
        self,
        items: Sequence[Item],
        submit: Callable[[Item], Outcome],
        key_of: Callable[[Item], bytes],
    ) -> Results:
        deadline = now() + limits.WRITE_WAIT_SECONDS
        results: Results = []
        reply_bytes = 0
        while len(results) < len(items) and None not in results[-_SLICE_WRITES:]:
            next_slice = items[len(results) : len(results) + _SLICE_WRITES]
            some = partial(self._submit_while_room, submit, next_slice)
            try:
                if reply_bytes > limits.REQUEST_BYTES:
                    raise TooLarge("The results are too large, so this write was not made.")
                if results:
                    await asyncio.sleep(0)  # a slice of refusals waits for no commit
                keys = map(key_of, next_slice)
                answered = await answer_to(partial(self._in_turn, some, keys, deadline))
            except SherpaError as error:
                answered = [error.to_json()] * (len(items) - len(results))
            reply_bytes += sum(map(len, filter(None, answered)))
            results += answered
        # After a refusal the rest go back too, or a later write to its key could overtake it.
        return results + [None] * (len(items) - len(results))

    async def commit(self, *entries: Entry, closing: Sequence[OwnedShard] = ()) -> None:
        """No write to the `closing` shards follows the entries."""
        for shard in closing:
            shard.closed = True
        for entry in entries:
            self.committer.submit(entry)
        try:
            await answer_to(partial(self.committer.after_commit, None))
        except DiskFull:
            for shard in closing:
                shard.closed = False
            raise

    async def room(self) -> None:
        def wait(respond: Respond[None]) -> None:
            self._join(partial(respond, None), respond, now() + limits.WRITE_WAIT_SECONDS)

        await answer_to(wait)

    def _in_turn[T](
        self,
        submit: Callable[[], T | SherpaError],
        keys: Iterable[bytes],
        deadline: float,
        respond: Respond[T],
    ) -> None:
        def refuse(error: SherpaError) -> None:
            for key in () if isinstance(error, Unavailable) else keys:
                if shard := self._state.ownership.holding(key):
                    shard.requests += 1
                    shard.errors += 1
            respond(error)

        self._join(lambda: self.committer.after_commit(submit(), respond), refuse, deadline)

    def _join(
        self, go: Callable[[], None], refuse: Callable[[SherpaError], None], deadline: float
    ) -> None:
        self._admission.join(go, refuse, deadline)
        self.on_progress()

    def _submit(self, write: Write) -> Outcome:
        table = self._state.ownership.serving(write.table, write.place)
        entry, outcome = self.decider.decide(table, write)
        if entry is not None:
            self.committer.submit(entry)
        return outcome

    def _submit_while_room[Item](
        self, submit: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Results:
        results: Results = []
        read_before, reply_bytes = self.decider.bytes_read, 0
        for item in items:
            try:
                outcome = submit(item)
            except NotOwner:
                results.append(None)
                continue
            results.append(reply := outcome if isinstance(outcome, bytes) else outcome.to_json())
            reply_bytes += len(reply)
            work = self.decider.bytes_read - read_before + reply_bytes
            if work > _SLICE_BYTES or not self.has_room():
                break
        return results

    def has_plenty_of_room(self) -> bool:
        rows = self._state.rows
        return rows.frozen.weight + rows.active.weight < 0.8 * self._sizes.overlay_weight

    def has_room(self) -> bool:
        rows, committer = self._state.rows, self.committer
        filling = committer.filling.weight
        held = rows.frozen.weight + rows.active.weight + committer.syncing.weight + filling
        return filling < self._sizes.batch_weight and held < self._sizes.overlay_weight

    def on_progress(self) -> None:
        self._admission.advance()
        checkpointer, waiting = self.checkpointer, self._state.rows.active.weight
        if checkpointer.disk_full:
            if not self.committer.busy:
                self._admission.refuse_all(disk_full())  # nothing will make room for them
        elif waiting >= self._sizes.checkpoint_weight or (waiting and self.committer.disk_full):
            checkpointer.due.set()


def key_of_write(write: Write) -> bytes:
    return table_prefix(write.table) + write.place
