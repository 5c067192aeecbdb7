"""What a copy takes from the thing whose log it keeps, and from the world."""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol

import lmdb

from sherpa.log.format import Position
from sherpa.log.log import Log
from sherpa.rpc.calls import Link
from sherpa.rpc.links import Links
from sherpa.runtime.disk import Folder
from sherpa.runtime.workers import Offload
from sherpa.standby.lineup import Copy

NOTHING = b"\x90"  # a batch with no entries


class Checkpoints(NamedTuple):
    env: lmdb.Environment
    mark_key: bytes
    position_in: Callable[[bytes], Position]  # the mark
    may_run_ahead: bool  # replaying the log mends rows that are newer than the mark


class Replica(Protocol):
    """A storage unit, or the namenode's journal."""

    @property
    def log(self) -> Log: ...

    @property
    def checkpoints(self) -> Checkpoints: ...

    @property
    def highest(self) -> tuple[int, int]:
        """Of the tables and the moves that it knows, which the controller must know too."""

    @property
    def is_committing(self) -> bool: ...

    async def make_room(self, payloads: list[bytes]) -> int:
        """On a standby. Waits until it can take the first, and says how many it can."""

    def close(self) -> None: ...


class Home(NamedTuple):
    log_folder: Folder
    checkpoint_path: Path
    segment_bytes: int
    threads: Sequence[Offload]  # all that work on these folders
    random: Random


class Seat(NamedTuple):
    group: str
    copy: Copy
    controller: Link
    links: Links
    steady: Callable[[], float]  # seconds. Unlike the loop's clock, it is read anew at each call
