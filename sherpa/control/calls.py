"""What the controller can be asked."""

import msgspec

from sherpa.model import limits
from sherpa.model.tables import Definition, Table
from sherpa.rpc.calls import Address, Call


class Member(msgspec.Struct, frozen=True):
    """A storage unit. Its name is its address's."""

    address: Address
    url: str
    log_id: int  # random, and kept with its data: a wiped unit is a stranger


class ShardMap(msgspec.Struct, frozen=True):
    cluster: str
    version: int
    members: dict[str, Member]
    tables: list[Table]


class Register(Call[ShardMap]):
    member: Member
    highest_table_id: int


class GetMap(Call[ShardMap | None]):
    """The map, if it is newer than this version."""

    seconds = 2.0

    version: int


class CreateTable(Call[Table]):
    seconds = limits.ADMIN_SECONDS

    name: str
    definition: Definition


class DropTable(Call[None]):
    repeatable = False
    seconds = limits.ADMIN_SECONDS

    name: str


ControlCall = Register | GetMap | CreateTable | DropTable
