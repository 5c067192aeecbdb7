"""Which datanode holds which block. Nothing here is stored: block reports rebuild it."""

from collections.abc import Iterable
from contextlib import suppress

from sherpa.dfs.calls import Located, Version
from sherpa.dfs.namenode.inodes import Block, shared
from sherpa.dfs.namenode.members import Member, Members
from sherpa.dfs.namenode.namespace import Namespace
from sherpa.dfs.namenode.placement import by_distance


class Locations:
    def __init__(self, space: Namespace, members: Members) -> None:
        self.space = space
        self.members = members
        # Replicas that are stale or damaged. They stay until the block is healthy again, since
        # three damaged ones can still add up to a whole one.
        self.spoiled: dict[int, set[str]] = {}
        self.highest_generation = 0  # that any datanode has shown

    def located(self, block: Block, reader: str) -> Located:
        named = self.members.by_name
        good = by_distance(map(named.__getitem__, block.holders), named.get(reader))
        good.sort(key=lambda member: not member.fresh)
        rest = sorted(self.spoiled.get(block.id, ()))
        return Located(block.version(), [m.contact for m in (*good, *map(named.__getitem__, rest))])

    def add(self, block: Block, name: str) -> None:
        self._hold(block, {*block.holders, name})
        self._unspoil(block.id, name)

    def remove(self, block: Block, name: str) -> None:
        self._hold(block, set(block.holders) - {name})
        self._unspoil(block.id, name)

    def spoil(self, block: Block, name: str) -> None:
        self._hold(block, set(block.holders) - {name})
        if name not in (spoiled := self.spoiled.setdefault(block.id, set())):
            spoiled.add(name)
            self.space.affected.append(block)

    def doom(self, block: Block, names: Iterable[str]) -> None:
        for name in list(names):
            self.remove(block, name)
            self.members.by_name[name].doomed.add(block.id)

    def rewritten(self, block: Block, saved: Located) -> None:
        """Only those who took part in the write hold the block now."""
        for name in block.holders:
            self.spoil(block, name)
        for contact in saved.holders:
            member = self.members.by_name.get(contact.address.name)
            if member and member.contact == contact:
                self.add(block, member.name)
            elif member:
                self.remove(block, member.name)
                member.needs_report = True  # it has restarted since, perhaps on an empty disk

    def judge(self, member: Member, replicas: list[Version]) -> None:
        """Takes in what a datanode says it has. That may be older than what we know of a holder."""
        under_way = self.space.leases.generations()
        for replica in replicas:
            self.highest_generation = max(self.highest_generation, replica.generation)
            block = self.space.blocks.get(replica.id)
            if block is None:
                if replica.generation in under_way:
                    member.unclaimed.append(replica)
                else:
                    member.doomed.add(replica.id)
            elif member.name not in block.holders and block.id not in member.doomed:
                current = replica.generation >= block.generation and replica.length >= block.length
                if current and member.name not in self.spoiled.get(block.id, ()):
                    self.add(block, member.name)
                else:
                    self.spoil(block, member.name)

    def _hold(self, block: Block, names: set[str]) -> None:
        if (holders := shared(tuple(sorted(names)))) != block.holders:
            block.holders = holders
            self.space.affected.append(block)

    def _unspoil(self, number: int, name: str) -> None:
        with suppress(KeyError):
            self.spoiled[number].discard(name)
            if not self.spoiled[number]:
                del self.spoiled[number]
