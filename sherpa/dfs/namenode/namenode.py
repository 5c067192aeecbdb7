"""The namenode's parts, and its answers to datanodes."""

import asyncio
from random import Random
from typing import Any

from sherpa.dfs import calls
from sherpa.dfs.calls import Extent, Permit
from sherpa.dfs.errors import BlockMissing, Refused
from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.access import Access, owner_of, require
from sherpa.dfs.namenode.healing import Healer
from sherpa.dfs.namenode.inodes import Block, File
from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.locations import Locations
from sherpa.dfs.namenode.members import Member, Members
from sherpa.dfs.namenode.polling import Poller
from sherpa.dfs.namenode.safe_mode import Safety
from sherpa.dfs.namenode.writers import Writers
from sherpa.model.errors import Conflict, NotFound
from sherpa.model.paths import Path, shown
from sherpa.rpc.calls import Call, Connect
from sherpa.rpc.links import Links
from sherpa.runtime.answers import Respond, respond_with


class Namenode:
    def __init__(
        self,
        journal: Journal,
        access: Access,
        connect: Connect,
        random: Random,
        patience_seconds: float,
        was_promoted: bool,
    ) -> None:
        """A datanode or a writer that is silent for `patience_seconds` is taken for dead."""
        self.journal, self.space = journal, journal.space
        self.access = access
        self.random = random
        self.members = Members(self.space.duties, patience_seconds)
        self.locations = Locations(self.space, self.members)
        self.safety = Safety(journal, self.locations, was_promoted)
        self.healer = Healer(journal, self.locations, self.safety, random)
        self.writers = Writers(journal, self.locations, self.safety, random)
        self.balancing = asyncio.Lock()
        self._links = Links(connect)
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        """Ends only by failing."""
        async with self._tasks as tasks:
            tasks.create_task(self.journal.lead())
            for part in self.healer, self.writers:
                tasks.create_task(part.run())

    def send[R](self, call: Call[R], respond: Respond[R]) -> None:
        respond_with(self.journal.once_settled(self._serve(call)), respond)

    def blocks_in(
        self, file: File, offset: int, length: int | None
    ) -> tuple[tuple[Block, ...], int]:
        """The blocks that hold these bytes, and how many of the bytes there are."""
        size, each = self.space.length_of(file), file.traits.block_bytes
        end = size if length is None else min(size, offset + length)
        return file.blocks[offset // each : -(-end // each)] if end > offset else (), end - offset

    def readable(self, path: Path, offset: int, file_id: int | None) -> File:
        file = self.space.tree.file(path)
        if file_id not in (None, file.id):
            raise NotFound(
                f"The file that was opened does not exist: {shown(path)} was replaced or truncated."
            )
        if offset >= (size := self.space.length_of(file)) and offset:
            raise Refused(f"Offset={offset} out of the range [0, {size}); path={shown(path)}")
        return file

    def check_available(self, path: Path, blocks: tuple[Block, ...]) -> None:
        for block in blocks:
            if not self.members.alive((*block.holders, *self.locations.spoiled.get(block.id, ()))):
                self.safety.check_started()
                raise BlockMissing(
                    f"No datanode that is up holds a part of {shown(path)}. "
                    "`sherpa dfs report` shows which are down."
                )

    async def _serve(self, call: Call[Any]) -> Any:
        match call:
            case calls.Register():
                return self._register(call)
            case calls.Locate():
                return await self._locate(call)
            case calls.FindBlock():
                if (block := self.space.blocks.get(call.id)) is None:
                    raise BlockMissing("The file was deleted or truncated while it was being read.")
                return self.locations.located(block, call.reader)
            case calls.StartWriting():
                return await self._start_writing(call)
            case calls.SaveBlock() if call.repeated and self.writers.has_saved(call):
                return None
        await self.safety.check()
        match call:
            case calls.PlaceBlock():
                return self.writers.place(call)
            case calls.FindSpares():
                return self.writers.spares(call)
            case calls.SaveBlock():
                self.writers.save(call)
            case calls.GiveUp():
                self.writers.give_up(call.attempt)
        return None

    def _register(self, call: calls.Register) -> int:
        name = call.contact.address.name
        if call.namespace is None:
            if self.space.duties.get(name) == "retired":  # a new datanode, under an old name
                self.journal.record(edits.Assign(name, "serving"))
            return self.journal.id  # it must keep the id before it is given any block
        if call.namespace != self.journal.id:
            self.safety.strangers.add(name)
            raise Conflict(
                f"{name} holds the blocks of another namespace, and keeps them. If the namenode's "
                "folder was emptied, put the original back."
            )
        if name not in self.space.duties:
            self.journal.record(edits.Assign(name, "serving"))
        link = self._links.to(call.contact.address)
        if (member := self.members.by_name.get(name)) is None:
            member = self.members.by_name[name] = Member(call, link)
            poller = Poller(member, self.journal, self.locations, self.safety, self.writers.renew)
            self._tasks.create_task(poller.run())
        elif member.contact != call.contact:
            member.introduce(call, link)
        member.session = call.session
        member.wake.set()
        return self.journal.id

    async def _locate(self, call: calls.Locate) -> Extent:
        await self.access.admit(call.caller, "read", call.path)
        await self.safety.until_started()
        file = self.readable(call.path, call.offset, call.file_id)
        blocks, length = self.blocks_in(file, call.offset, call.length)
        self.check_available(call.path, blocks)
        located = [self.locations.located(block, call.reader) for block in blocks]
        return Extent(call.offset % file.traits.block_bytes, length, located)

    async def _start_writing(self, call: calls.StartWriting) -> Permit:
        token = await self.access.admit(
            call.caller, "write", call.path, call.continuation.lease if call.continuation else None
        )
        await self.safety.check()
        if call.continuation:
            lease = self.space.leases.get(call.continuation.lease)
            require(token, lease.path, "write")
            self.writers.resume(lease, call.continuation.offset)
        else:
            assert call.how is not None
            lease = self.writers.open(call.path, call.how, owner_of(token, call.caller), held=False)
        return self.writers.permit(lease, call.writer)
