"""One run of a generator against a server, and what it cost each of them."""

import statistics
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

from bench.processes import GENERATOR_CORE, SERVER_CORE, family, pinned
from bench.systems.base import Server
from bench.workloads import Run

# CPU is read this far inside the run, which leaves out connecting and reporting.
MARGIN_SECONDS = 0.25


@dataclass(frozen=True)
class Measurement:
    per_second: float
    p99_ms: float
    server_core_busy: float
    generator_core_busy: float
    server_cpu_us_per_operation: float


def _cpu_seconds(pid: int) -> float:
    """Used by a process and its descendants, living or ended."""
    while True:
        members = family(pid)
        # An ending process hands its time to its parent, so a sum that spans an end is wrong.
        with suppress(psutil.NoSuchProcess, OSError):
            ended = [member.cpu_times() for member in members]
            living = sum(time.clock_gettime(_cpu_clock(member.pid)) for member in members)
            return living + sum(each.children_user + each.children_system for each in ended)


def _cpu_clock(pid: int) -> int:
    """What clock_getcpuclockid(3) gives. /proc rounds to 10 ms, too coarse for 64 backends."""
    return ~pid << 3 | 2


@dataclass(frozen=True)
class _Clocks:
    """Seconds so far: on the wall, in the server's processes, and with each core at rest."""

    wall: float
    server: float
    resting: list[float]

    @classmethod
    def read(cls, server: Server) -> _Clocks:
        if server.child.ends_within(0):
            raise server.child.failure("stopped")
        used = _cpu_seconds(server.child.process.pid)
        resting = [core.idle + core.iowait for core in psutil.cpu_times(percpu=True)]
        return cls(time.monotonic(), used, resting)


def measure(server: Server, run: Run) -> Measurement:
    with pinned(server.generator(run), GENERATOR_CORE) as generator:
        last_moment = time.monotonic() + run.seconds - MARGIN_SECONDS
        generator.ends_within(MARGIN_SECONDS)
        before = _Clocks.read(server)
        generator.ends_within(last_moment - time.monotonic())
        after = _Clocks.read(server)
        outcome = server.outcome(generator.finish())
    if len(outcome.sampled_latencies_us) < 2:
        raise server.child.failure("answered too few requests to measure")
    elapsed = after.wall - before.wall

    def busy(core: int) -> float:
        return 1 - (after.resting[core] - before.resting[core]) / elapsed

    percentiles = statistics.quantiles(outcome.sampled_latencies_us, n=100, method="inclusive")
    server_share = (after.server - before.server) / elapsed
    return Measurement(
        per_second=outcome.per_second,
        p99_ms=percentiles[-1] / 1000,
        server_core_busy=busy(SERVER_CORE),
        generator_core_busy=busy(GENERATOR_CORE),
        server_cpu_us_per_operation=server_share / outcome.per_second * 1e6,
    )
