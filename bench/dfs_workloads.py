"""What is asked of a file system, and what a turn at it cost."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle, islice, takewhile
from operator import sub
from random import Random

from bench import dfs_streaming
from bench.dfs_client import Call, make_calls
from bench.dfs_servers import Dfs

MB = 10**6
_SMALL_FILE = Random(0).randbytes(1024)
_FILES_PER_DIRECTORY = 100
_DIRECTORIES_READ = 5
_WARM_UP_TURN_SECONDS = 3
_WARM_JIT_SHARE = 0.05


@dataclass(frozen=True)
class Turn:
    """Of operations, or of megabytes."""

    per_second: float
    server_cpu_us_each: float
    client_cores: float
    jit_share: float  # of the servers' CPU


def timed(system: Dfs, work: Callable[[], float]) -> Turn:
    def clocks() -> tuple[float, ...]:
        return system.jit_seconds(), system.cpu_seconds(), time.process_time(), time.monotonic()

    before = clocks()
    amount = work()
    jit, server, client, wall = map(sub, clocks(), before, strict=True)
    return Turn(amount / wall, server / amount * 1e6, client / wall, jit and jit / server)


def _path(folder: str, number: int) -> str:
    return f"{folder}/{number // _FILES_PER_DIRECTORY}/part-{number:08}.bin"


class Workloads:
    def __init__(self, replication: int, connections: int) -> None:
        self._replication, self._connections = replication, connections
        self._names = (f"/turn-{number}" for number in count())

    def fill(self, system: Dfs, files: int = _FILES_PER_DIRECTORY * _DIRECTORIES_READ) -> None:
        """Makes the files that stat and list read."""
        make_calls(system.url, islice(self._creates("/filled"), files), self._connections)

    def small(self, system: Dfs, operation: str, seconds: float) -> Turn:
        calls, end = self._calls(operation), time.monotonic() + seconds
        in_time = takewhile(lambda _: time.monotonic() < end, calls)
        return timed(system, lambda: make_calls(system.url, in_time, self._connections))

    def warm_up(self, system: Dfs, operation: str, most_seconds: float) -> None:
        """Until there is little left to compile, which for Sherpa is one turn."""
        end = time.monotonic() + most_seconds
        while self.small(system, operation, _WARM_UP_TURN_SECONDS).jit_share > _WARM_JIT_SHARE:
            if time.monotonic() > end:
                return

    def stream(self, system: Dfs, megabytes: int) -> tuple[Turn, Turn]:
        """In, then out of the page cache. A further read, not timed, checks the content."""
        file = system.url, next(self._names), megabytes * MB

        def write() -> int:
            dfs_streaming.write(*file, self._replication)
            return megabytes

        def read() -> int:
            dfs_streaming.read(*file)
            return megabytes

        turns = timed(system, write), timed(system, read)
        dfs_streaming.check(*file)
        return turns

    def _creates(self, folder: str) -> Iterator[Call]:
        query = f"op=CREATE&replication={self._replication}"
        return (Call("PUT", f"{_path(folder, n)}?{query}", _SMALL_FILE, 201) for n in count())

    def _calls(self, operation: str) -> Iterator[Call]:
        if operation == "create":
            return self._creates(next(self._names))
        length = b'"length":%d' % len(_SMALL_FILE)
        if operation == "stat":
            return cycle(
                Call("GET", f"{_path('/filled', number)}?op=GETFILESTATUS", mark=length)
                for number in range(_FILES_PER_DIRECTORY * _DIRECTORIES_READ)
            )
        return cycle(
            Call("GET", f"/filled/{number}?op=LISTSTATUS", mark=length, marks=_FILES_PER_DIRECTORY)
            for number in range(_DIRECTORIES_READ)
        )
