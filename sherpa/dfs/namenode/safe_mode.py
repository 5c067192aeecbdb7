"""Safe mode: while the namenode cannot trust its picture, it changes and deletes nothing."""

import asyncio
from contextlib import suppress

from sherpa.dfs.errors import SafeMode
from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.locations import Locations
from sherpa.model.errors import NotYet
from sherpa.runtime.answers import now

_START_SECONDS = 5.0  # that a request waits for the datanodes' first reports
_FAILOVER_SECONDS = 3.0  # by when every datanode that is up has found a promoted namenode
_LEAVE = "`sherpa dfs safemode leave`"


class Safety:
    def __init__(self, journal: Journal, locations: Locations, was_promoted: bool) -> None:
        self._was_promoted = was_promoted
        self._journal = journal
        self._locations = locations
        self._began = now()
        self._started = asyncio.Event()
        self._asked_for = False
        self.strangers: set[str] = set()  # datanodes of another namespace
        self.review()

    def is_behind(self) -> bool:
        return self._locations.highest_generation > self._journal.space.last_number

    def was_emptied(self) -> bool:
        return bool(self.strangers) and not self._journal.space.duties

    def reason(self) -> str | None:
        if self.is_behind():
            return (
                "Datanodes hold writes that this namenode does not know, so its folder is an older "
                f"copy. Put the newest back, or promote it, or give those writes up with {_LEAVE}."
            )
        if self.was_emptied():
            return (
                f"{min(self.strangers)} holds the blocks of another namespace, so this namenode's "
                "folder was emptied. Put the original back."
            )
        if self._asked_for:
            return f"An operator asked for it. End it with {_LEAVE}."
        if not self._started.is_set():
            return (
                f"It is waiting for block reports from {', '.join(self._awaited())}. "
                f"Start them, or go on without them with {_LEAVE}."
            )
        return None

    def review(self) -> None:
        """Start-up ends when all have reported, or the absent are dead and nothing is missing."""
        if not self._started.is_set():
            overdue = now() > self._began + self._locations.members.patience_seconds
            if self._was_promoted and now() > self._began + _FAILOVER_SECONDS:
                # The machine that was lost may have had a datanode too.
                overdue |= self._locations.members.by_name.keys().isdisjoint(self._awaited())
            blocks = self._journal.space.blocks.values()
            if not self._awaited() or (overdue and all(block.holders for block in blocks)):
                self._started.set()

    async def until_started(self) -> None:
        if not self._started.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._started.wait(), self._began + _START_SECONDS - now())

    def check_started(self) -> None:
        if not self._started.is_set():
            raise NotYet(f"The namenode is in safe mode. {self.reason()}")

    async def check(self) -> None:
        await self.until_started()
        self.check_started()
        if reason := self.reason():
            raise SafeMode(f"The namenode is in safe mode. {reason}")

    def enter(self) -> None:
        self._asked_for = True

    def leave(self) -> None:
        self._journal.record(edits.SkipTo(self._locations.highest_generation))
        self._asked_for = False
        self._started.set()

    def _awaited(self) -> list[str]:
        members = self._locations.members
        reported = {name for name, member in members.by_name.items() if member.reported.is_set()}
        return [n for n, duty in members.duties.items() if duty != "retired" and n not in reported]
