"""Noticing that a datanode which is leaving holds nothing that is needed."""

from contextlib import suppress

from sherpa.dfs.namenode import edits
from sherpa.dfs.namenode.health import Examiner
from sherpa.dfs.namenode.inodes import Block
from sherpa.dfs.namenode.journal import Journal
from sherpa.dfs.namenode.locations import Locations
from sherpa.model.errors import DiskFull


class Retiring:
    def __init__(self, journal: Journal, locations: Locations) -> None:
        self._journal, self._blocks = journal, journal.space.blocks
        self._locations, self._members = locations, locations.members
        self._obstacles: dict[str, Block] = {}  # so that waiting costs no search

    def review(self) -> None:
        for name, duty in list(self._members.duties.items()):
            if duty == "leaving" and self._is_drained(name):
                with suppress(DiskFull):
                    self._journal.record(edits.Assign(name, "retired"))

    def _is_drained(self, name: str) -> bool:
        member, examiner = self._members.by_name.get(name), Examiner(self._locations)
        if member and self._members.is_alive(member):
            beat = member.beat
            return member.trusted and not (
                beat.used or beat.written or beat.leases or member.copying
            )
        may_hold_any = not (member and member.reported.is_set())

        def is_obstacle(block: Block) -> bool:
            concerned = (may_hold_any or name in block.holders) and block.id in self._blocks
            return concerned and examiner.of(block).state != "healthy"

        obstacle = self._obstacles.pop(name, None)
        if not (obstacle and is_obstacle(obstacle)):
            obstacle = next(filter(is_obstacle, self._blocks.values()), None)
        if obstacle:
            self._obstacles[name] = obstacle
        return obstacle is None
