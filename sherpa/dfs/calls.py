"""What the namenode and the datanodes ask of each other.

A generation is a number that the namenode gives to each attempt at writing, and never again. A
replica is current if its generation is at least its block's: a later attempt that failed only added
bytes, which lie beyond the block's length.
"""

from typing import Literal

import msgspec

from sherpa.model import limits
from sherpa.model.paths import Path
from sherpa.rpc.calls import Address, Call

DISK_SECONDS = 20.0  # a sync of a whole block can take long on a busy disk

type Mode = Literal["create", "overwrite", "append"]
# What a writer does after a block: send another, send none for now, show what it has sent, or end.
type Then = Literal["go_on", "pause", "publish", "close"]


class Version(msgspec.Struct, frozen=True, array_like=True):
    """Of a block, or of one replica of it."""

    id: int
    generation: int
    length: int


class Contact(msgspec.Struct, frozen=True, array_like=True):
    address: Address
    incarnation: int  # random, and new with each start of the process


class Located(msgspec.Struct, frozen=True, array_like=True):
    block: Version
    holders: list[Contact]  # nearest first


class Traits(msgspec.Struct, frozen=True, array_like=True, cache_hash=True, gc=False):
    """What many files have in common, and so can share one copy of."""

    owner: str
    group: str
    permission: int
    replication: int = 0
    block_bytes: int = 0


class Caller(msgspec.Struct, frozen=True, array_like=True):
    """What a request says of its sender. Only the namenode judges it."""

    authorization: bytes | None
    ticket: str | None
    user: str | None


class Settings(msgspec.Struct, frozen=True, array_like=True):
    mode: Mode
    permission: int = 0o644
    replication: int = limits.DEFAULT_REPLICATION
    block_bytes: int = limits.DEFAULT_BLOCK_BYTES
    parents: bool = True
    nonce: int = 0  # random. Asking again with it gives the same lease


class Continuation(msgspec.Struct, frozen=True, array_like=True):
    """One piece of an upload whose client holds the lease."""

    lease: int
    offset: int


class Attempt(msgspec.Struct, frozen=True, array_like=True):
    lease: int
    generation: int


class Permit(msgspec.Struct, frozen=True, array_like=True):
    attempt: Attempt
    block_bytes: int
    replicas: int
    first: Located | None  # the block to fill: the file's last if it has room, or else a new one


class Extent(msgspec.Struct, frozen=True, array_like=True):
    offset: int  # in the first block
    length: int
    blocks: list[Located]


class Register(Call[int]):
    """Answers with the namespace's id, which a datanode keeps for life."""

    contact: Contact
    url: str
    rack: str
    namespace: int | None
    session: int  # random, and new each time


class Locate(Call[Extent]):
    seconds = 10.0

    caller: Caller
    reader: str
    path: Path
    offset: int
    length: int | None
    file_id: int | None


class FindBlock(Call[Located]):
    reader: str
    id: int


class StartWriting(Call[Permit]):
    seconds = 10.0

    caller: Caller
    writer: str
    path: Path
    how: Settings | None
    continuation: Continuation | None


class PlaceBlock(Call[Located]):
    seconds = 10.0

    attempt: Attempt
    writer: str
    avoid: list[str]


class FindSpares(Call[list[Contact]]):
    """Datanodes to make up for those that a block lost, or never had."""

    attempt: Attempt
    block: Located
    avoid: list[str]


class SaveBlock(Call[None]):
    seconds = 10.0

    attempt: Attempt
    block: Located | None
    then: Then
    repeated: bool  # an earlier try may have arrived


class GiveUp(Call[None]):
    attempt: Attempt


NamenodeCall = (
    Register | Locate | FindBlock | StartWriting | PlaceBlock | FindSpares | SaveBlock | GiveUp
)


class Heartbeat(msgspec.Struct, frozen=True, array_like=True):
    capacity: int
    free: int
    used: int
    leases: list[int]  # of the uploads that it is receiving
    written: list[Version]  # lately, whole or not
    damaged: list[int]


class Poll(Call[Heartbeat]):
    """The namenode asks for heartbeats, so that none can cross an order to drop."""

    seconds = DISK_SECONDS

    session: int  # as last registered, so that no other namenode, and no old order, is obeyed
    drop: list[int]
    judged: list[Version]  # of the last heartbeat's `written`, those whose attempts are over


class ListReplicas(Call[list[Version]]):
    """One page of a block report."""

    after: int


class Copy(Call[None]):
    seconds = 600.0

    source: Located


class Packet(msgspec.Struct, frozen=True, array_like=True):
    offset: int  # a chunk's start
    data: memoryview
    sums: bytes


class Write(Call[list[str]]):
    """Answers with the datanodes that have taken the packet. After the `last`, it is on disk."""

    seconds = 3600.0  # each sender sets a shorter limit, by how many datanodes follow

    base: Version  # the block before this attempt; of length 0 if it is new
    generation: int
    packet: Packet
    last: bool
    onward: list[Address]


class Read(Call[Packet]):
    """The chunks around these bytes, as far as they are intact."""

    block: Version
    offset: int
    end: int


DatanodeCall = Poll | ListReplicas | Copy | Write | Read
