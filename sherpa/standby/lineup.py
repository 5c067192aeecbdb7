"""Which processes hold a log, and which of them leads. The controller stores it."""

import msgspec

from sherpa.log.format import Position
from sherpa.rpc.calls import Address

NAMENODE = "namenode"  # as a group's name. The others are units'


class Copy(msgspec.Struct, frozen=True):
    address: Address
    url: str
    id: int  # random, and kept with its data: a wiped copy is a stranger

    @property
    def name(self) -> str:
        return self.address.name


class Lineup(msgspec.Struct, frozen=True):
    log_id: int
    term: int  # rises each time that a process begins to lead
    version: int  # rises with every change, so that a late request for one is refused
    primary: str
    in_sync: tuple[str, ...]  # each has every committed batch. The primary is one of them
    copies: dict[str, Copy]
    # Each term since all copies were last in sync, and where its primary's log then ended.
    beginnings: tuple[tuple[int, Position], ...] = ()

    def lacks(self, committed: Position) -> bool:
        """Whether a copy that got so far has writes that a later primary began without."""
        return any(committed.term < term and committed > end for term, end in self.beginnings)

    @property
    def address(self) -> Address:
        return self.copies[self.primary].address

    @property
    def url(self) -> str:
        return self.copies[self.primary].url
