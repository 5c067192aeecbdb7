"""The datanodes, as the namenode knows them."""

import asyncio
from collections.abc import Iterable

from sherpa.dfs.calls import Contact, Heartbeat, Register, Version
from sherpa.dfs.namenode.edits import Duty
from sherpa.model.limits import MIB
from sherpa.rpc.calls import Link
from sherpa.runtime.answers import now

POLL_SECONDS = 0.5
_STALE_SECONDS = 3 * POLL_SECONDS


class Member:
    def __init__(self, registration: Register, link: Link) -> None:
        self.name = registration.contact.address.name
        self.introduce(registration, link)
        self.session = registration.session
        self.doomed: set[int] = set()  # replicas that it is to drop
        self.unclaimed: list[Version] = []  # reported replicas, which a writer may yet save
        self.copying = 0
        self.copying_bytes = 0
        self.beat = Heartbeat(1, 0, 0, [], [], [])
        self.heard_at = now()
        self.answering = False
        self.asked_at: float | None = None  # of the poll that it has yet to answer
        self.reporting = False
        self.reported = asyncio.Event()  # once, to this namenode
        self.wake = asyncio.Event()

    def introduce(self, registration: Register, link: Link) -> None:
        self.contact: Contact = registration.contact
        self.url, self.rack, self.link = registration.url, registration.rack, link
        self.needs_report = True

    @property
    def authority(self) -> str:
        return self.url.partition("://")[2]

    @property
    def fresh(self) -> bool:
        """It is worth sending work to."""
        return self.answering and (self.asked_at is None or now() - self.asked_at < _STALE_SECONDS)

    @property
    def trusted(self) -> bool:
        """It really has what it is believed to, so that other replicas can be dropped."""
        return self.fresh and not (self.needs_report or self.reporting)

    @property
    def fill(self) -> float:
        return self.beat.used / self.beat.capacity


class Members:
    def __init__(self, duties: dict[str, Duty], patience_seconds: float) -> None:
        self.by_name: dict[str, Member] = {}
        self.duties = duties
        self.patience_seconds = patience_seconds

    def is_alive(self, member: Member) -> bool:
        """One that is merely restarting keeps its replicas, or each restart would copy them all."""
        return now() - member.heard_at < self.patience_seconds

    def alive(self, names: Iterable[str]) -> list[Member]:
        return list(filter(self.is_alive, map(self.by_name.__getitem__, names)))

    def serving(self, members: Iterable[Member]) -> list[Member]:
        return [member for member in members if self.duties[member.name] == "serving"]

    def fresh(self) -> list[Member]:
        return [member for member in self.by_name.values() if member.fresh]

    def with_room(self, length: int) -> list[Member]:
        return [m for m in self.serving(self.fresh()) if m.beat.free >= max(length, MIB)]

    def wanted(self, replication: int) -> int:
        return min(replication, list(self.duties.values()).count("serving"))
