"""Hadoop Streaming: commands that read lines, and write a key, a tab and a value on each."""

import os
import re
import signal
import subprocess
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from sherpa.mapreduce.counters import count
from sherpa.mapreduce.errors import UserError
from sherpa.mapreduce.lines import whole_lines
from sherpa.mapreduce.steps import Batches, Pair

_COUNTER = re.compile(rb"reporter:counter:([^,]*),([^,]*),\s*(-?\d{1,18})\s*")
_STOPPED_BY_HEAD = 128 + signal.SIGPIPE  # as `sort` is in `sort | head`
_LAST_LINES = 20
_LINE_BYTES = 2000
_BATCH_BYTES = 128 * 1024


@dataclass(frozen=True)
class Commands:
    mapper: str
    reducer: str | None
    files: tuple[tuple[str, bytes], ...] = ()  # put in the commands' working folder
    combine = partition = None

    @property
    def shuffles(self) -> bool:
        return self.reducer is not None

    def mapped(self, lines: Iterator[bytes]) -> Batches:
        return self._piped("The mapper", self.mapper, lines)

    def reduced(self, batches: Batches) -> Batches:
        if self.reducer is None:
            return batches
        return self._piped("The reducer", self.reducer, map(_lines_of, batches))

    def _piped(self, role: str, command: str, lines: Iterator[bytes]) -> Batches:
        pipe = subprocess.PIPE
        with TemporaryDirectory() as folder, ThreadPoolExecutor(2) as threads:
            for name, content in self.files:
                Path(folder, name).write_bytes(content)
                Path(folder, name).chmod(0o700)
            environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
            with subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", command],
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=folder if self.files else None,
                env=environment if self.files else None,
            ) as child:
                assert child.stdin and child.stdout and child.stderr
                fed = threads.submit(_feed, child.stdin, lines)
                said = threads.submit(_listen, child.stderr)
                yield from map(_pairs_in, whole_lines(child.stdout, _BATCH_BYTES))
                fed.result()
                last_words = said.result()
            if child.returncode not in (0, _STOPPED_BY_HEAD):
                raise UserError(f"{role} ended with status {child.returncode}:\n{last_words}")


def _feed(stdin: IO[bytes], lines: Iterator[bytes]) -> None:
    with suppress(BrokenPipeError), stdin:  # as `head` does, it may stop reading
        for data in lines:
            stdin.write(data)


def _listen(stderr: IO[bytes]) -> str:
    last = deque[bytes](maxlen=_LAST_LINES)
    while line := stderr.readline(_LINE_BYTES):
        if counted := _COUNTER.fullmatch(line):
            count(
                f"{counted[1].decode(errors='replace')}.{counted[2].decode(errors='replace')}",
                int(counted[3]),
            )
        elif not line.startswith(b"reporter:status:"):
            last.append(line)
    return b"".join(last).decode(errors="replace").rstrip()


def _pairs_in(data: bytes) -> list[Pair]:
    return [line.partition(b"\t")[::2] for line in data.splitlines()]


def _lines_of(pairs: list[Pair]) -> bytes:
    return b"".join([b"%b\t%b\n" % pair for pair in pairs])
