"""What is wrong with a block, if anything."""

from typing import Literal, NamedTuple

from sherpa.dfs.namenode.inodes import Block
from sherpa.dfs.namenode.locations import Locations
from sherpa.dfs.namenode.members import Member
from sherpa.dfs.namenode.placement import is_spread, racks_of

type State = Literal["healthy", "missing", "corrupt", "too_few", "one_rack", "too_many"]


class Health(NamedTuple):
    state: State
    alive: list[Member]  # that hold a good replica
    serving: list[Member]  # those of them that are not leaving
    wanted: int

    @property
    def needs_a_copy(self) -> bool:
        return self.state in ("corrupt", "too_few", "one_rack")

    @property
    def is_certain(self) -> bool:
        return all(member.trusted for member in self.serving)


class Examiner:
    """For one moment: it remembers its findings, since most blocks have the same few holders."""

    def __init__(self, locations: Locations) -> None:
        self._members = members = locations.members
        self._spoiled = locations.spoiled
        self._racks = racks_of(members.serving(members.alive(members.by_name)))
        self._found: dict[tuple[tuple[str, ...], int], Health] = {}

    def of(self, block: Block) -> Health:
        case = block.holders, block.replication
        if (health := self._found.get(case)) is None:
            health = self._found[case] = self._examine(*case)
        if not health.alive and self._members.alive(self._spoiled.get(block.id, ())):
            return health._replace(state="corrupt")
        return health

    def _examine(self, holders: tuple[str, ...], replication: int) -> Health:
        alive = self._members.alive(holders)
        serving, wanted = self._members.serving(alive), self._members.wanted(replication)
        state: State = "healthy"
        if not alive:
            state = "missing"
        elif len(serving) < wanted:
            state = "too_few"
        elif not is_spread(serving, wanted, self._racks):
            state = "one_rack"
        elif len(alive) > wanted:
            state = "too_many"
        return Health(state, alive, serving, wanted)
