"""A storage unit: opening its data, and answering its calls."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from sherpa.log.format import START, Position
from sherpa.log.log import Log, create_log, log_id_in
from sherpa.model.errors import Damaged
from sherpa.model.limits import MIB
from sherpa.rpc.calls import Call, Connect, Link, ask
from sherpa.runtime.answers import Respond, as_answer, respond_with
from sherpa.runtime.disk import Folder
from sherpa.runtime.groups import task_group
from sherpa.runtime.workers import Offload
from sherpa.standby.replica import Checkpoints
from sherpa.storage import (
    archive_calls,
    calls,
    following,
    ordering,
    reads,
    region_calls,
    scans,
    stream_calls,
    surveying,
)
from sherpa.storage.absorbing import Absorber
from sherpa.storage.batch import Batch
from sherpa.storage.collecting import keep_collecting
from sherpa.storage.entries import (
    AtlasAdopted,
    CursorSaved,
    CursorsListed,
    HorizonsRaised,
    Promised,
    Reopened,
    decode_entries,
)
from sherpa.storage.log_reading import cursor_place, lag_seconds, read_log
from sherpa.storage.mending import mend
from sherpa.storage.receiving import Receiver
from sherpa.storage.recovering import Recovery
from sherpa.storage.reports import Reporter
from sherpa.storage.reshaping import Reshaper
from sherpa.storage.sending import Sender
from sherpa.storage.sizes import Sizes
from sherpa.storage.snapshots import read_snapshot
from sherpa.storage.state import State
from sherpa.storage.store import Mark, Store
from sherpa.storage.streaming import Streamer
from sherpa.storage.timekeeping import Timekeeper
from sherpa.storage.writer import Writer

_ARCHIVED_BYTES = 2 * MIB  # in one answer


class Machine(msgspec.Struct, frozen=True):
    """Everything that a unit takes from the world."""

    log_folder: Folder
    rows_path: Path
    wall_ns: Callable[[], int]
    random: Random
    pid: int
    connect: Connect
    commits: Offload
    chores: Offload
    checkpoints: Offload
    archiver: Link | None = None


class Unit:
    def __init__(self, name: str, region: str, machine: Machine, sizes: Sizes) -> None:
        """Recovers the unit's data, or creates it. Blocks."""
        self.name = name
        self._store = Store(machine.rows_path)
        try:
            self._recover(region, machine, sizes)
        except BaseException:
            self._store.close()
            raise

    def _recover(self, region: str, machine: Machine, sizes: Sizes) -> None:
        name, store = self.name, self._store
        mark = _last_mark(store, machine, sizes)
        self.state = state = State(store, mark, region, machine.wall_ns, machine.random)
        self.log = Log(
            machine.log_folder,
            state.position,
            self._replay,
            commits=machine.commits,
            chores=machine.chores,
            segment_bytes=sizes.segment_bytes,
            floor_bytes=sizes.log_floor_bytes,
            older=partial(_read_archived, machine.archiver, name) if machine.archiver else None,
        )
        self.writer = writer = Writer(state, store, self.log, sizes, machine.checkpoints)
        self._reshaper = Reshaper(name, state, writer)
        self._recovery = Recovery(name, state, writer)
        self._sender = Sender(state, writer)
        self._receiver = Receiver(state, writer, machine.connect, sizes.copy_bytes_a_second)
        self.timekeeper = Timekeeper(state)
        self._absorber = Absorber(state, writer, self.timekeeper)
        self._streamer = Streamer(state, self.log, writer.committer)
        self._reporter = Reporter(
            state, store, writer, self.timekeeper, self._streamer, machine.pid
        )
        self._sizes = sizes

    @property
    def checkpoints(self) -> Checkpoints:
        return self._store.checkpoints

    @property
    def highest(self) -> tuple[int, int]:
        return self.state.ownership.highest_table_id, self.state.transfers.highest_number

    @property
    def is_committing(self) -> bool:
        return self.writer.is_busy

    async def make_room(self, payloads: list[bytes]) -> int:
        return await following.make_room(self.state, self.writer, payloads)

    async def keep_house(self) -> None:
        """Like `lead`, it ends only by failing, and then the process must end too."""
        async with task_group() as tasks:
            tasks.create_task(self.writer.checkpointer.run())
            tasks.create_task(self._reporter.run())

    async def lead(self) -> None:
        async with task_group() as tasks:
            tasks.create_task(self.writer.committer.run())
            tasks.create_task(keep_collecting(self.state, self.writer, self._sizes.collect_seconds))

    def close(self) -> None:
        self.log.close()
        self._store.close()

    def send(self, call: Call[Any], respond: Respond[Any]) -> None:
        """A unit is its own `Link`, so a router calls the local one as it does any other."""
        outcome: object
        try:
            if type(call) is calls.Get:
                outcome = reads.get(self.state, call) or reads.no_record(self.state, call)
            elif type(call) is calls.Write:
                return self.writer.write(call, respond)
            elif type(call) is calls.Scan:
                outcome = scans.scan(self.state, call)
            elif type(call) is calls.GetMany:
                outcome = reads.get_many(self.state, call)
            else:
                return respond_with(self._answer_slowly(call), respond)
        except Exception as error:  # noqa: BLE001 - the caller must get an answer
            outcome = as_answer(error)
        return respond(outcome)

    async def _answer_slowly(self, call: Call[Any]) -> object:
        match call:
            case calls.WriteMany():
                return await ordering.write_many(self.state, self.writer, call)
            case calls.Report():
                return self._reporter.report(call)
            case calls.MeasureTables(tables):
                return {t: sum(s.bytes for s in self.state.ownership.shards(t)) for t in tables}
            case calls.CreateShards(table):
                await self._reshaper.create(table)
            case calls.DropShards(table_id):
                await self._reshaper.drop(table_id)
            case calls.FindMiddle(table_id, shard_id):
                return await self._reshaper.middle(table_id, shard_id)
            case calls.SplitShard(split):
                await self._reshaper.split(split)
            case calls.MergeShards(merge):
                await self._reshaper.merge(merge)
            case calls.BeginSending(move, floor):
                return await self._sender.begin(move, floor)
            case calls.CopyRows(number, start):
                return self._sender.rows(number, start)
            case calls.Receive():
                return await self._receiver.receive(call)
            case calls.HandOut(number):
                return await self._sender.hand_out(number)
            case calls.AbortMove(number):
                return await self._sender.abort(number)
            case calls.EndMove(number):
                await self._sender.end(number)
            case calls.ReadLog():
                return await read_log(self.state, self.log, self.writer.committer, call)
            case calls.FindCursor(name):
                return cursor_place(self.state, name).position
            case calls.SaveCursor(name, position, passed):
                if not self.state.bookmarks.is_idle_subscription(name):
                    await self.writer.commit(CursorSaved(name, position, passed))
            case stream_calls.FindPlace(name):
                return cursor_place(self.state, name)
            case stream_calls.ReadEvents():
                return await self._streamer.events(call)
            case stream_calls.AwaitNews():
                await self._streamer.await_news(call)
            case stream_calls.ReadSnapshot():
                return await read_snapshot(
                    self.state, self.log, self.writer.committer, self.name, call
                )
            case _ if isinstance(call, archive_calls.ArchiveCall):
                return await self._answer_archiver(call)
            case _:
                return await self._answer_for_regions(call)
        return None

    async def _answer_archiver(self, call: archive_calls.ArchiveCall) -> object:
        match call:
            case archive_calls.ReadBatches(offset):
                end = self.state.position
                if offset >= end.offset:
                    return [], end
                return await self.log.read_own(offset, _ARCHIVED_BYTES), end
            case archive_calls.Refill():
                await self._recovery.refill(call)
            case archive_calls.Recover():
                await self._recovery.recover(call)
            case archive_calls.Reopen(table) if table in self.state.ownership.unrepaired:
                await self.writer.commit(Reopened(table))
        return None

    async def _answer_for_regions(self, call: Call[Any]) -> object:
        state, writer = self.state, self.writer
        match call:
            case region_calls.Absorb():
                return await self._absorber.absorb(call)
            case region_calls.Brief(atlas, version, names):
                if (
                    atlas.version > state.standing.atlas.version
                    or version > state.bookmarks.version
                ):
                    await writer.commit(AtlasAdopted(atlas), CursorsListed(version, names))
            case region_calls.Promise(at_least_ns):
                state.clock.observe_ns(at_least_ns)
                start = state.position
                await writer.commit(promised := Promised(state.clock.peek_ns()))
                last_event = state.bookmarks.last_event
                return region_calls.Pledge(promised.clock_ns, start, last_event, state.position)
            case region_calls.RaiseHorizons(region, horizons) if region == state.clock.region:
                await writer.commit(HorizonsRaised(horizons))
            case region_calls.MeasureLag(cursor):
                return await lag_seconds(state, self.log, cursor)
            case region_calls.Survey():
                return await surveying.survey(state, call)
            case region_calls.ReadRows():
                return surveying.read_rows(state, call)
            case region_calls.ReadReceipts():
                return surveying.read_receipts(state, call)
            case region_calls.Mend():
                return await mend(state, writer, call)
        return None

    def _replay(self, payload: bytes, position: Position) -> None:
        self.state.apply(Batch(decode_entries(payload)), position)


async def _read_archived(
    archiver: Link, unit: str, offset: int, size: int
) -> archive_calls.Batches:
    return await ask(archiver, archive_calls.ReadArchived(unit, offset, size))


def _last_mark(store: Store, machine: Machine, sizes: Sizes) -> Mark:
    mark, log_id = store.mark(), log_id_in(machine.log_folder)
    if mark is not None:
        if mark.log_id != log_id:
            raise Damaged(
                f"The log in {machine.log_folder} is missing, or belongs to another unit. "
                "Restore the unit's whole folder from a copy."
            )
        return mark
    if log_id is None:
        log_id = machine.random.getrandbits(64)
        create_log(machine.log_folder, log_id, sizes.segment_bytes)
    return Mark(log_id, START)
