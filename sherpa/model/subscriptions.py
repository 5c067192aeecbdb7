"""Subscriptions: streams whose place the server keeps. Each belongs to one region."""

from typing import Literal

import msgspec

from sherpa.model.stamps import Stamp

# What a stream sends next. It only ever goes down this list.
Stage = Literal["gap", "snapshot", "changes", "ended"]

TOPIC_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,248}"  # Kafka's own topics begin with "_"

_CURSORS = "streams/"


class Progress(msgspec.Struct, frozen=True, array_like=True):
    """How far a stream has come, apart from its places in the units' logs."""

    since: Stamp  # the moment at which it began: changes up to it are left out
    stage: Stage
    edge: bytes = b""  # where the snapshot goes on


class Subscription(msgspec.Struct, frozen=True):
    """Until its moment has been taken, `progress.since` is empty."""

    name: str
    table_name: str
    topic: str | None
    include: tuple[str, ...]
    start: Literal["snapshot", "now"]
    table: int = 0
    hashed: bool = False
    number: int = 0  # never reused, and new after each gap
    first_number: int = 0
    progress: Progress = Progress(b"", "snapshot")

    @property
    def cursor(self) -> str:
        """The name under which units keep its places."""
        return f"{_CURSORS}{self.table}/{self.number}"


def table_of_cursor(name: str) -> int | None:
    """None if the cursor reads every table."""
    return int(name.split("/")[1]) if name.startswith(_CURSORS) else None
