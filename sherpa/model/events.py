"""Events, as the SDK returns them."""

from typing import Any, Literal

import msgspec

Op = Literal["insert", "update", "delete", "snapshot", "snapshot_done", "gap", "drop"]

STARTS = "snapshot", "now", "start"  # where a stream can begin, besides at a cursor


class FieldChange(msgspec.Struct, frozen=True):
    """A missing `old` or `new` means that the field was absent. It is `ABSENT` in Python."""

    old: Any = msgspec.UNSET
    new: Any = msgspec.UNSET


ABSENT = msgspec.UNSET


class LostValue(msgspec.Struct, frozen=True):
    """On an eventual table, a value that a concurrent write beat."""

    field: str
    value: Any
    origin: str | None
    version: str


class Event(msgspec.Struct, frozen=True):
    """`snapshot_done`, `gap` and `drop` are about the whole table, and have no key."""

    table: str
    key: str | None
    op: Op
    sequence: str
    origin: str | None = None
    version: str | None = None
    previous_version: str | None = None
    changes: dict[str, FieldChange] = {}
    included: dict[str, Any] = {}
    conflicts: tuple[LostValue, ...] = ()
    repair: bool = False

    def applied_to(self, fields: dict[str, Any] | None) -> dict[str, Any] | None:
        """The record's fields after this event, given those before it. None is no record."""
        if self.op == "delete":
            return None
        after = dict(fields or {}) if self.op == "update" else {}
        for name, change in self.changes.items():
            if change.new is ABSENT:
                after.pop(name, None)
            else:
                after[name] = change.new
        return after


class EventPage[E](msgspec.Struct, frozen=True):
    """`caught_up` says that every change before the request has now been sent, and `ended`
    that the table was dropped, and no page follows."""

    events: list[E]
    cursor: str
    caught_up: bool
    ended: bool = False
