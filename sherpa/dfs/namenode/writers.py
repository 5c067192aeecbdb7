"""Serving writers: leases, the places for their blocks, and recovery when one dies."""

import asyncio
from contextlib import suppress
from random import Random
from typing import NoReturn

from sherpa.dfs import calls
from sherpa.dfs.calls import Attempt, Contact, Located, Permit, Settings, Traits, Version
from sherpa.dfs.errors import BlockMissing, LeaseLost, missing
from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.inodes import block_id
from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.locations import Locations
from sherpa.dfs.namenode.namespace import Lease
from sherpa.dfs.namenode.placement import by_distance, filled_up, pipeline
from sherpa.dfs.namenode.safe_mode import Safety
from sherpa.model import limits
from sherpa.model.errors import DiskFull, OutcomeUnknown, SherpaError, TooLarge, Unavailable
from sherpa.model.paths import Path, shown
from sherpa.runtime.answers import now

_ABANDONED_SECONDS = 3600.0  # a client that is only paused keeps a lease that nobody else wants
_SWEEP_SECONDS = 0.5


class Writers:
    def __init__(
        self, journal: Journal, locations: Locations, safety: Safety, random: Random
    ) -> None:
        self._journal, self._space = journal, journal.space
        self._locations, self._members = locations, locations.members
        self._safety = safety
        self._random = random
        self._heard_at: dict[int, float] = {}

    def open(self, path: Path, how: Settings, owner: str, held: bool) -> Lease:
        if (taken := self._space.leases.by_path.get(path)) and how.nonce == taken.nonce != 0:
            self.renew(taken.id)
            return taken  # the first reply was lost
        self.recover(path)
        above = self._space.tree.above(path)
        if not how.parents and len(above) < len(path):
            raise missing(path[:-1])
        group = above[-1].traits.group if above else ""
        traits = Traits(owner, group, how.permission, how.replication, how.block_bytes)
        self._journal.record(edits.Open(path, how.mode, traits, held, how.nonce))
        self.renew((lease := self._space.leases.by_path[path]).id)
        return lease

    def recover(self, path: Path) -> None:
        """Frees the path, if its writer has died."""
        if (lease := self._space.leases.by_path.get(path)) and self._is_silent(lease):
            self._journal.record(edits.Release(lease.id))

    def renew(self, lease: int) -> None:
        self._heard_at[lease] = now()

    def resume(self, lease: Lease, offset: int) -> None:
        self._journal.record(edits.Resume(lease.id, offset))
        self.renew(lease.id)

    def permit(self, lease: Lease, writer: str) -> Permit:
        assert lease.generation is not None
        attempt, file = Attempt(lease.id, lease.generation), lease.file
        first = None
        if file.length % file.traits.block_bytes:
            alive = self._members.alive((last := file.blocks[-1]).holders)
            holders = [member for member in alive if member.fresh] or alive
            nearest = by_distance(holders, self._members.by_name.get(writer))
            first = Located(last.version(), [member.contact for member in nearest])
            if not holders:
                self.give_up(attempt)
                raise BlockMissing(f"No datanode that is up has the end of {shown(lease.path)}.")
        else:
            with suppress(SherpaError):  # an empty upload needs no block. Any other asks again
                first = self.place(calls.PlaceBlock(attempt, writer, []))
        replicas = self._members.wanted(file.traits.replication)
        return Permit(attempt, file.traits.block_bytes, replicas, first)

    def place(self, call: calls.PlaceBlock) -> Located:
        file = self._space.leases.of(call.attempt).file
        if len(file.blocks) >= limits.FILE_BLOCKS:
            raise TooLarge(f"A file has at most {limits.FILE_BLOCKS:,} blocks. Use larger ones.")
        roomy = self._members.with_room(0)
        free = [member for member in roomy if member.name not in call.avoid] or roomy
        if not free:
            if self._members.serving(self._members.fresh()):
                raise DiskFull("Every datanode's disk is full. Delete files, or add a datanode.")
            raise Unavailable("No datanode is up. Retry shortly.")
        chosen = pipeline(call.writer, file.traits.replication, free, self._random)
        number = block_id(call.attempt.generation, len(file.blocks))
        return Located(Version(number, call.attempt.generation, 0), [m.contact for m in chosen])

    def spares(self, call: calls.FindSpares) -> list[Contact]:
        file, block = self._space.leases.of(call.attempt).file, call.block.block
        names = {contact.address.name for contact in call.block.holders}
        holders = [member for member in self._members.fresh() if member.name in names]
        roomy = self._members.with_room(block.length)
        free = [m for m in roomy if m.name not in call.avoid and block.id not in m.doomed]
        chosen = filled_up(holders, file.traits.replication, free, self._random)
        return [member.contact for member in chosen[len(holders) :]]

    def has_saved(self, call: calls.SaveBlock) -> bool:
        """Whether an earlier try of this call arrived."""
        saved, lease = call.block, self._space.leases.by_id.get(call.attempt.lease)
        known = self._space.blocks.get(saved.block.id) if saved else None
        if saved and known and known.version() == saved.block:
            return True
        if lease and lease.generation == call.attempt.generation:
            return False
        raise OutcomeUnknown("The namenode restarted as the upload ended. Look at the file.")

    def save(self, call: calls.SaveBlock) -> None:
        saved = call.block
        self._journal.record(edits.Save(call.attempt, saved.block if saved else None, call.then))
        if saved:
            self._locations.rewritten(self._space.blocks[saved.block.id], saved)

    def give_up(self, attempt: Attempt) -> None:
        with suppress(LeaseLost):
            held = self._space.leases.of(attempt).held
            self._journal.record(
                edits.Pause(attempt.lease) if held else edits.Release(attempt.lease)
            )

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            leases = self._space.leases.by_id
            self._heard_at = {number: self._heard_at.get(number, now()) for number in leases}
            for lease in [] if self._safety.reason() else list(leases.values()):
                if now() > self._heard_at[lease.id] + _ABANDONED_SECONDS:
                    self._journal.record(edits.Release(lease.id))
                elif lease.generation and self._is_silent(lease):
                    self.give_up(Attempt(lease.id, lease.generation))

    def _is_silent(self, lease: Lease) -> bool:
        return now() > self._heard_at.get(lease.id, now()) + self._members.patience_seconds
