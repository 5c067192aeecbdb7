"""Sherpa's DFS and Apache HDFS, set up to give the same promises."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bench import machine
from bench.errors import BenchError
from bench.processes import PATIENCE_SECONDS, family, unpin
from bench.systems.sherpa import Sherpa
from tools.hdfs import Hdfs

HDFS_PROPERTIES = {
    # Like Sherpa, sync each replica before a close is acknowledged. The edit log always is.
    "dfs.datanode.synconclose": "true",
    # The rest favour HDFS. Sherpa runs without tokens, so it checks no permissions either.
    "dfs.permissions.enabled": "false",
    "io.file.buffer.size": 131072,
    # A close that overtakes its datanode's report would sleep for 400 ms.
    "dfs.client.block.write.locateFollowingBlock.initial.delay.ms": 5,
    "dfs.client.block.write.locateFollowingBlock.retries": 12,
}
_QUIET_SECONDS = 0.5


@dataclass(frozen=True)
class Dfs:
    name: str
    url: str
    pid: int  # of its only process, or of their parent
    namenode: int | None = None
    datanodes: Sequence[int] = ()

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in family(self.pid))

    def jit_seconds(self) -> float:
        """The part of its CPU time that a JVM has spent compiling."""
        ticks = 0
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                name, _, fields = (thread / "stat").read_text().rpartition(") ")
                if "CompilerThre" in name:
                    ticks += sum(map(int, fields.split()[11:13]))
        return ticks / os.sysconf("SC_CLK_TCK")


@contextmanager
def sherpa(scratch: Path, datanodes: int) -> Iterator[Dfs]:
    system = Sherpa(options=("--no-yak", "--archive=none", "--units=1", f"--datanodes={datanodes}"))
    with machine.data_folder(scratch) as folder, system.start(folder) as server:
        server.child.wait_until(lambda: "is serving" in server.child.output())
        unpin(pid := server.child.process.pid)
        url = json.loads(server.cluster_file.read_text())["dfs"]
        yield Dfs("sherpa", url, pid, server.pids_of("namenode")[0], server.pids_of("datanode"))


@contextmanager
def hdfs(scratch: Path, datanodes: int) -> Iterator[Dfs]:
    with machine.data_folder(scratch) as folder, Hdfs(folder, datanodes, HDFS_PROPERTIES) as server:
        yield Dfs("hdfs", server.url, server.pid)


def settle(systems: Sequence[Dfs]) -> None:
    """Waits out background work. Freezing the idle system would make its datanodes seem dead."""
    os.sync()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        before = sum(system.cpu_seconds() for system in systems)
        time.sleep(_QUIET_SECONDS)
        if sum(system.cpu_seconds() for system in systems) - before < 0.1 * _QUIET_SECONDS:
            return
    raise BenchError(f"The servers were still busy {PATIENCE_SECONDS} s after their load ended.")
