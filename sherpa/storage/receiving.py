"""The target's side of a move: copy the rows, catch up from the source's log, and take over.

Rows and progress go through the target's own log together, so a restart goes on from there.
"""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from sherpa.model import keys
from sherpa.model.plans import Move
from sherpa.rpc.calls import Connect, Link, ask
from sherpa.rpc.links import Links
from sherpa.runtime.answers import now
from sherpa.storage.batch import Batch, weight_of
from sherpa.storage.calls import CopyRows, ReadLog, Receive, Reception, Stage
from sherpa.storage.entries import Copied, Entry, HandedIn, HandedOut, ReceivingBegan
from sherpa.storage.sending import move_has_ended
from sherpa.storage.state import State
from sherpa.storage.transfers import Incoming, Progress
from sherpa.storage.writer import Writer

_ANSWER_SECONDS = 0.5


class _Pull:
    def __init__(self, receiver: "Receiver", move: Move, source: Link) -> None:
        self.caught_up = asyncio.Event()
        self.task = asyncio.create_task(receiver.pull(move, source, self.caught_up))
        self.task.add_done_callback(self._on_done)

    def _on_done(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            task.exception()  # the next Receive reports it, if one comes
        self.caught_up.set()


class Receiver:
    def __init__(self, state: State, writer: Writer, connect: Connect, bytes_a_second: int) -> None:
        self._state = state
        self._writer = writer
        self._links = Links(connect)
        self._bytes_a_second = bytes_a_second
        self._next_copy_at = 0.0  # shared by all moves, so that the rate is the unit's
        self._pulls: dict[int, _Pull] = {}

    async def receive(self, call: Receive) -> Reception:
        """Starts or resumes the work, and soon says how far it has come."""
        move, transfers = call.move, self._state.transfers
        self._pulls = {n: pull for n, pull in self._pulls.items() if n in transfers.active}
        if not transfers.has_ended(move.number):
            if not await self._begin(call):
                await asyncio.sleep(_ANSWER_SECONDS / 10)
                return Reception("waiting")
            if move.number not in self._pulls:
                self._pulls[move.number] = _Pull(self, move, self._links.to(call.source))
            pull = self._pulls[move.number]
            with suppress(TimeoutError):
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await (asyncio.wait([pull.task]) if call.handed_out else pull.caught_up.wait())
            if pull.task.done():
                self._pulls.pop(move.number, None)
                pull.task.result()
            elif not transfers.has_ended(move.number):
                stage: Stage = "caught up" if pull.caught_up.is_set() else "copying"
                return Reception(stage, self._progress(move).next_key)
        shard = self._state.ownership.find(move.table, move.shard)
        if shard is None:
            raise move_has_ended(move.number)
        if len(call.history) > len(shard.history):
            shard.history.clear()
            shard.history.extend(call.history)
        return Reception("owned")

    async def _begin(self, call: Receive) -> bool:
        """False while rows of an earlier stay are still in the way."""
        move, state = call.move, self._state
        async with self._writer.reshaping:
            if move.number in state.transfers.active:
                return True
            if state.transfers.has_ended(move.number) or move.table in state.ownership.dropped:
                raise move_has_ended(move.number)
            others = [transfer.move.rows for transfer in state.transfers.active.values()]
            if any(keys.overlap(rows, move.rows) for rows in others + state.ownership.uncleared):
                self._writer.checkpointer.due.set()
                return False
            await self._writer.commit(ReceivingBegan(move, call.floor, call.since))
            return True

    async def pull(self, move: Move, source: Link, caught_up: asyncio.Event) -> None:
        while (progress := self._progress(move)).next_key is not None:
            await asyncio.sleep(self._next_copy_at - now())
            part = await ask(source, CopyRows(move.number, progress.next_key))
            await self._writer.room()
            began = max(self._next_copy_at, now())
            weight = await self._put(move, part.rows, replace(progress, next_key=part.next_key))
            self._next_copy_at = max(self._next_copy_at, began) + weight / self._bytes_a_second
        position = progress.position
        while True:
            log = await ask(source, ReadLog(position, move.rows, wait=caught_up.is_set()))
            position, progress = log.position, replace(self._progress(move), position=log.position)
            rows = Batch(entry for batch in log.batches for entry in batch.entries).rows
            for batch in log.batches:
                for entry in batch.entries:
                    if isinstance(entry, HandedOut) and entry.number == move.number:
                        taken = HandedIn(move.number, move.source, batch.end, entry.clock_ns)
                        await self._put(move, rows, progress, taken)
                        return
            if rows:
                await self._writer.room()
                await self._put(move, rows, progress)
            if log.at_end:
                caught_up.set()

    async def _put(
        self, move: Move, rows: dict[bytes, bytes], progress: Progress, *then: Entry
    ) -> int:
        """Returns the rows' weight."""
        async with self._writer.reshaping:
            self._progress(move)  # nothing may follow the move's end in the log
            records, size, low = progress.records, progress.bytes, move.rows[0]
            for key, value in rows.items():
                if key >= low:  # and so not a receipt
                    before = self._state.rows.get(key)
                    records += bool(value) - bool(before)
                    size += len(value) - len(before)
            copied = Copied(move.number, rows, replace(progress, records=records, bytes=size))
            await self._writer.commit(copied, *then)
            return weight_of(rows)

    def _progress(self, move: Move) -> Progress:
        incoming = self._state.transfers.active.get(move.number)
        if not isinstance(incoming, Incoming):
            raise move_has_ended(move.number)
        return incoming.progress
