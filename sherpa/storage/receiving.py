"""The target's side of a move: copy the rows, catch up from the source's log, and take over.

Rows and progress go through the target's own log together, so a restart goes on from there.
"""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from sherpa.model.plans import Move
from sherpa.rpc.calls import Connect, Link, ask
from sherpa.rpc.links import Links
from sherpa.runtime.answers import now
from sherpa.storage.batch import Batch, weight_of
from sherpa.storage.calls import CopyRows, LogPart, ReadLog, Receive, Reception, Stage
from sherpa.storage.entries import Copied, Entry, HandedIn, HandedOut, ReceivingBegan
from sherpa.storage.sending import move_has_ended
from sherpa.storage.state import State
from sherpa.storage.transfers import Incoming, Progress
from sherpa.storage.writer import Writer

_ANSWER_SECONDS = 0.5
_QUICK_SECONDS = 0.03


class _Pull:
    def __init__(self, receiver: Receiver, move: Move, source: Link) -> None:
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
        self._throttled: set[int] = set()
        self._pulls: dict[int, _Pull] = {}

    async def receive(self, call: Receive) -> Reception:
        """Starts or resumes the work, and soon says how far it has come."""
        move, transfers = call.move, self._state.transfers
        self._pulls = {n: pull for n, pull in self._pulls.items() if n in transfers.active}
        if not await self._begin(call):
            await asyncio.sleep(_ANSWER_SECONDS / 10)
            return Reception("waiting")
        if not transfers.has_ended(move.number):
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
                stage: Stage = "throttled" if move.number in self._throttled else "copying"
                stage = "caught up" if pull.caught_up.is_set() else stage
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
            if move.number in state.transfers.active or state.transfers.has_ended(move.number):
                return True
            if move.table in state.ownership.dropped:
                raise move_has_ended(move.number)
            others = [transfer.move.rows for transfer in state.transfers.active.values()]
            if any(map(move.needs, others + state.ownership.uncleared)):
                self._writer.checkpointer.due.set()
                return False
            await self._writer.commit(ReceivingBegan(move, call.floor, call.since))
            return True

    async def pull(self, move: Move, source: Link, caught_up: asyncio.Event) -> None:
        progress = self._progress(move)
        while progress.next_key is not None:
            progress = await self._copy_some(move, source, progress)
        patience = _QUICK_SECONDS
        while True:
            began = now()
            log = await ask(source, ReadLog(progress.position, move.rows, caught_up.is_set()))
            rows, progress = _rows_in(log), replace(progress, position=log.position)
            if handover := _handover_in(log, move):
                await self._put(move, rows, progress, handover)
                return
            if rows:
                await self._writer.room()
                await self._put(move, rows, progress)
            # The source holds writes for one more such round, so it had better be a quick one.
            # On slow disks none is, and waiting for one must not hold the move up for ever.
            patience += _QUICK_SECONDS / 10
            quick = not rows or now() - began < patience
            if log.at_end and quick and self._writer.has_plenty_of_room():
                caught_up.set()

    async def _copy_some(self, move: Move, source: Link, progress: Progress) -> Progress:
        """Follows the log as it goes, but only for the rows behind it: those ahead will be read as
        they are by then."""
        next_key, (low, high) = progress.next_key, move.rows
        assert next_key is not None
        behind = low, next_key if next_key >= low else high  # records sort highest
        log = await ask(source, ReadLog(progress.position, behind, wait=False))
        rows, go_on_at = _rows_in(log), 0.0
        if log.at_end:
            part = await ask(source, CopyRows(move.number, next_key))
            rows, next_key = rows | part.rows, part.next_key
            self._next_copy_at = max(self._next_copy_at, now() - _QUICK_SECONDS)
            self._next_copy_at += weight_of(part.rows) / self._bytes_a_second
            go_on_at = self._next_copy_at
        progress = replace(progress, next_key=next_key, position=log.position)
        await self._writer.room()
        await self._put(move, rows, progress)
        if go_on_at > now():
            self._throttled.add(move.number)
            await asyncio.sleep(go_on_at - now())
            self._throttled.remove(move.number)
        return progress

    async def _put(
        self, move: Move, rows: dict[bytes, bytes], progress: Progress, *then: Entry
    ) -> None:
        async with self._writer.reshaping:
            logged = self._progress(move)  # which ensures that nothing follows the move's end
            records, size, low = logged.records, logged.size, move.rows[0]
            for key, value in rows.items():
                if key >= low:  # and so a record
                    before = self._state.rows.get(key)
                    records += bool(value) - bool(before)
                    size += len(value) - len(before)
            copied = Copied(move.number, rows, replace(progress, records=records, size=size))
            await self._writer.commit(copied, *then)

    def _progress(self, move: Move) -> Progress:
        incoming = self._state.transfers.active.get(move.number)
        if not isinstance(incoming, Incoming):
            raise move_has_ended(move.number)
        return incoming.progress


def _rows_in(log: LogPart) -> dict[bytes, bytes]:
    return Batch(entry for batch in log.batches for entry in batch.entries).rows


def _handover_in(log: LogPart, move: Move) -> HandedIn | None:
    for batch in log.batches:
        for entry in batch.entries:
            if isinstance(entry, HandedOut) and entry.number == move.number:
                return HandedIn(move.number, move.source, batch.end, entry.bequest, move.table)
    return None
