"""A unit's side of the moves that it takes part in. It changes only by log entries."""

import msgspec

from sherpa.log.format import Position
from sherpa.model.plans import Move


class Outgoing(msgspec.Struct, array_like=True, frozen=True, tag="out"):
    move: Move
    since: Position  # the log is kept from here, for the target to catch up from
    handed_out: bool = False


class Progress(msgspec.Struct, array_like=True, frozen=True):
    """How far a target has come: in the source's rows, then in its log."""

    next_key: bytes | None
    position: Position
    records: int = 0
    size: int = 0


class Incoming(msgspec.Struct, array_like=True, frozen=True, tag="in"):
    move: Move
    progress: Progress


class Transfers(msgspec.Struct, array_like=True):
    active: dict[int, Outgoing | Incoming] = {}
    floor: int = 0  # every move below this number has ended, everywhere
    ended: list[int] = []  # here, from the floor up

    def saved(self) -> Transfers:
        return Transfers(dict(self.active), self.floor, list(self.ended))

    def has_ended(self, number: int) -> bool:
        return number < self.floor or number in self.ended

    def end(self, number: int) -> Outgoing | Incoming | None:
        self.ended.append(number)
        return self.active.pop(number, None)

    def raise_floor(self, floor: int) -> None:
        self.floor = max(self.floor, floor)
        self.ended = [number for number in self.ended if number >= self.floor]

    @property
    def highest_number(self) -> int:
        return max([self.floor - 1, *self.active, *self.ended])
