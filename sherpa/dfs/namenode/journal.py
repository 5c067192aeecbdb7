"""Making edits durable. One takes effect in memory at once, so every answer, a read's or a
refusal's too, must wait until the journal has `settled`."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec

from sherpa.dfs.namenode import edits, leasing, naming
from sherpa.dfs.namenode.checkpoint import Changes, Checkpoint
from sherpa.dfs.namenode.edits import Edit
from sherpa.dfs.namenode.namespace import Namespace
from sherpa.log.format import Position
from sherpa.log.log import Log, create_log, log_id_in
from sherpa.model.errors import DiskFull, SherpaError
from sherpa.model.limits import MIB
from sherpa.runtime.answers import now
from sherpa.runtime.disk import Folder
from sherpa.runtime.environments import disk_full
from sherpa.runtime.workers import Offload

SEGMENT_BYTES = 4 * MIB
_RESERVE_BYTES = 32 * MIB  # an edit cannot be undone, so it is refused well before the disk is full
_FREEING = (edits.Delete, edits.Truncate, edits.Pause, edits.Release, edits.Assign)

logger = logging.getLogger(__name__)
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[tuple[int, Edit]]).decode


def _assign(space: Namespace, edit: edits.Assign, _: int) -> None:
    space.duties[edit.datanode] = edit.duty


def _skip_to(space: Namespace, edit: edits.SkipTo, _: int) -> None:
    space.last_number = max(space.last_number, edit.number)


_APPLY: dict[type, Callable[[Namespace, Any, int], None]] = {
    edits.MakeDirectories: naming.make_directories,
    edits.Delete: naming.delete,
    edits.Rename: naming.rename,
    edits.Truncate: naming.truncate,
    edits.Alter: naming.alter,
    edits.SetQuota: naming.set_quota,
    edits.Open: leasing.open_file,
    edits.Resume: leasing.resume,
    edits.Save: leasing.save,
    edits.Pause: leasing.pause,
    edits.Release: leasing.release,
    edits.Assign: _assign,
    edits.SkipTo: _skip_to,
}


class Machine(NamedTuple):
    log_folder: Folder
    names_path: Path
    wall_ns: Callable[[], int]
    commits: Offload
    chores: Offload


class Journal:
    highest = 0, 0

    def __init__(self, machine: Machine, new_id: int, checkpoint_edits: int = 5000) -> None:
        """Recovers the namespace, or founds one with `new_id`."""
        self._machine = machine
        self._checkpoint_edits = checkpoint_edits
        self._checkpoint = Checkpoint(machine.names_path)
        self.checkpoints = self._checkpoint.for_seeding
        try:
            self._recover(machine, new_id)
        except BaseException:
            self._checkpoint.close()
            raise
        self._waiting: list[tuple[int, Edit]] = []
        self._has_work = asyncio.Event()
        self._latest: asyncio.Event | None = None  # set when all that is in memory is on disk
        self._to_save = asyncio.Queue[tuple[Changes, Position]]()
        self._is_saving = False
        self._room = self._room_known_until = 0.0

    def _recover(self, machine: Machine, new_id: int) -> None:
        known_id = log_id_in(machine.log_folder)
        self.space, since = self._checkpoint.load(known_id)
        if known_id is None:
            create_log(machine.log_folder, new_id, SEGMENT_BYTES)
        self._unsaved_edits = 0
        self.log = Log(
            machine.log_folder,
            since,
            self._replay,
            commits=machine.commits,
            chores=machine.chores,
            segment_bytes=SEGMENT_BYTES,
            floor_bytes=0,
        )
        self.id = self.log.id

    @property
    def is_committing(self) -> bool:
        return self._latest is not None and not self._latest.is_set()

    def record(self, edit: Edit) -> None:
        if not isinstance(edit, _FREEING) and self._free_bytes() < _RESERVE_BYTES:
            raise disk_full()
        moment = self._machine.wall_ns() // 1_000_000
        _APPLY[type(edit)](self.space, edit, moment)
        if not self._waiting:
            self._latest = asyncio.Event()
            self._has_work.set()
        self._waiting.append((moment, edit))

    async def settled(self) -> None:
        if self._latest is not None:
            await self._latest.wait()

    async def once_settled[T](self, answering: Awaitable[T]) -> T:
        try:
            answer = await answering
        except SherpaError:
            await self.settled()
            raise
        await self.settled()
        return answer

    async def lead(self) -> NoReturn:
        while True:
            await self._has_work.wait()
            self._has_work.clear()
            batch, self._waiting, done = self._waiting, [], self._latest
            assert done is not None
            self._unsaved_edits += len(batch)
            changes = self._changes_if_due()  # only here is memory exactly at the end of a batch
            end = await self.log.append(_encode(batch))
            done.set()
            if changes:
                self._to_save.put_nowait((changes, end))

    async def make_room(self, payloads: list[bytes]) -> int:
        if changes := self._changes_if_due():
            self._to_save.put_nowait((changes, self.log.end))
        return len(payloads)

    async def keep_house(self) -> NoReturn:
        while True:
            changes, position = await self._to_save.get()
            try:
                await self._machine.chores(partial(self._checkpoint.save, changes, position))
            except DiskFull:
                logger.warning("There is no room for a checkpoint.")
                self.space.tree.unsaved = changes.entries | self.space.tree.unsaved
            else:
                await self.log.discard_before(position.offset)
            self._is_saving = False

    def close(self) -> None:
        self.log.close()
        self._checkpoint.close()

    def _changes_if_due(self) -> Changes | None:
        if self._unsaved_edits < self._checkpoint_edits or self._is_saving:
            return None
        self._unsaved_edits, self._is_saving = 0, True
        return Changes(self.space, self.id)

    def _replay(self, payload: bytes, _: Position) -> None:
        for moment, edit in _decode(payload):
            _APPLY[type(edit)](self.space, edit, moment)
            self._unsaved_edits += 1
        self.space.affected.clear()  # block reports will show what needs healing

    def _free_bytes(self) -> float:
        if now() >= self._room_known_until:
            self._room, self._room_known_until = self.log.free_bytes(), now() + 0.1
        return self._room
