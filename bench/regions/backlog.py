"""Writes made while a link is paused, and what it costs to ship them afterwards."""

import json
import time
from collections.abc import Callable
from itertools import count

import psutil

from bench.processes import GENERATOR_CORE, pinned
from bench.systems.sherpa import SherpaServer
from bench.workloads import WORKLOADS, Run

HEADER = [
    *("writes", "seconds to drain", "unit's CPU for a client's write, µs", "for a replicated one"),
    *("receiving unit's peak own memory, MB", "the replicators'"),
]

_RUN_SECONDS = 2


def until_shipped(east: SherpaServer, meanwhile: Callable[[], None] = lambda: None) -> None:
    while east.call("GET", "status")["peers"][0]["lag_seconds"] != 0:
        meanwhile()
        time.sleep(0.1)


def measure(east: SherpaServer, records: int, wanted: int, seed: int) -> list[str]:
    listed = json.loads(east.cluster_file.read_text())["processes"]
    processes = {each["id"]: psutil.Process(each["pid"]) for each in listed}
    peaks = dict.fromkeys(["west-1", "east-replicator-1", "west-replicator-1"], 0)

    def cpu_seconds(unit: str) -> float:
        return sum(processes[unit].cpu_times()[:2])

    def sample_memory() -> None:
        for name, peak in peaks.items():
            memory = processes[name].memory_info()
            peaks[name] = max(peak, memory.rss - memory.shared)

    east.call("POST", "peers/west/pause")
    writes, before, seeds = 0.0, cpu_seconds("east-1"), count(seed + 1)
    while writes < wanted:
        run = Run(WORKLOADS["update"], records, _RUN_SECONDS, next(seeds))
        with pinned(east.generator(run), GENERATOR_CORE) as generator:
            writes += east.outcome(generator.finish()).per_second * _RUN_SECONDS
    writing, before, began = cpu_seconds("east-1") - before, cpu_seconds("west-1"), time.monotonic()
    east.call("POST", "peers/west/resume")
    until_shipped(east, sample_memory)
    seconds, receiving = time.monotonic() - began, cpu_seconds("west-1") - before
    return [
        *(f"{writes:,.0f}", f"{seconds:.1f}"),
        *(f"{1e6 * cpu / writes:.0f}" for cpu in (writing, receiving)),
        *(f"{peak / 1e6:.0f}" for peak in (peaks.pop("west-1"), max(peaks.values()))),
    ]
