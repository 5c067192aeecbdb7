"""What moving a shard costs the clients that are using it."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import psutil

from bench import machine, options
from bench.dataset import TABLE, Dataset, key_at
from bench.processes import GENERATOR_CORE, SERVER_CORE, pinned
from bench.report import markdown_table
from bench.systems.sherpa import Sherpa, SherpaServer
from bench.workloads import WORKLOADS, Run
from sherpa import Client, Table

_STEADY_SECONDS = 10
_PROBE_GAP_SECONDS = 0.002


class Found(NamedTuple):
    megabytes: float
    seconds: float
    rate_before: float
    kept: float
    longest_before_ms: float
    longest_during_ms: float
    longest_at_handover_ms: float


def probe(table: Table, done: threading.Event) -> list[tuple[float, float]]:
    """When each of a steady run of writes began, and how long it took."""
    timings = []
    while not done.wait(_PROBE_GAP_SECONDS):
        began = time.monotonic()
        table.set(f"{key_at(0)}-probe", increment={"n": 1})
        timings.append((began, time.monotonic() - began))
    return timings


def served(table: Table, seconds: float) -> float:
    """Requests a second over the last whole `seconds`, as the units counted them."""
    history = table.history().history[-max(1, round(seconds)) :]
    return sum(second.requests for second in history) / len(history)


def one_move(
    server: SherpaServer, workload: str, records: int, seed: int, target_core: int
) -> Found:
    load = server.generator(Run(WORKLOADS[workload], records, 300, seed))
    done = threading.Event()
    with (
        Client(server.url, retry_seconds=0) as db,
        pinned(load, GENERATOR_CORE),
        ThreadPoolExecutor() as pool,
    ):
        table = db.table(TABLE)
        (shard,) = table.shards()
        source, target = sorted(db.status().units, key=lambda unit: unit.id != shard.unit)
        for unit, core in (source, SERVER_CORE), (target, target_core):
            for thread in psutil.Process(unit.pid).threads():
                os.sched_setaffinity(thread.id, {core})
        probing = pool.submit(probe, table, done)
        try:
            time.sleep(_STEADY_SECONDS + 3)
            before, began = served(table, _STEADY_SECONDS), time.monotonic()
            table.move(shard.id, target.id)
            ended = time.monotonic()
            during = served(table, ended - began)
            time.sleep(1)
        finally:
            done.set()
        timings = probing.result()

    def longest(start: float, end: float) -> float:
        return 1000 * max(took for at, took in timings if start <= at < end)

    return Found(
        *((shard.bytes or 0) / 1e6, ended - began, before, during / before),
        *(longest(began - _STEADY_SECONDS, began), longest(began, ended + 1)),
        longest(ended - 0.5, ended + 0.5),
    )


def cells(moves: list[Found]) -> list[str]:
    """Medians, but the worst of the waits."""
    megabytes, seconds, rates, kept, *waits = zip(*moves, strict=True)
    return [
        *(f"{median(megabytes):.0f}", f"{median(seconds):.1f}", f"{median(rates):,.0f}"),
        f"{median(kept):.0%} ({min(kept):.0%} to {max(kept):.0%})",
        *(f"{max(each):.0f}" for each in waits),
    ]


@options.command
@options.records(170_000)
@options.count("--moves", 3, "In each case.")
@options.seed
@options.scratch
def main(records: int, moves: int, seed: int, scratch: Path) -> None:
    """Move a table's one shard between two units, under each of three workloads at full tilt."""
    sherpa = Sherpa(options=("--units=2", "--routers=1", "--no-yak"))
    sherpa.prepare_generator()
    machine.claim(scratch)
    with machine.data_folder(scratch) as folder, sherpa.start(folder) as server:
        server.load(Dataset(records, seed))
        cases = product((GENERATOR_CORE, SERVER_CORE), ("update-5", "update-50", "update"))
        rows, seeds = [], count(seed)
        for core, workload in cases:
            found = [one_move(server, workload, records, next(seeds), core) for _ in range(moves)]
            where = "the source's" if core == SERVER_CORE else "the other"
            rows.append([where, workload, *cells(found)])
    header = ["target's core", "workload", "MB", "seconds", "operations a second", "kept"]
    header += ["longest write before, ms", "during", "at the handover"]
    click.echo(f"{markdown_table(header, rows)}\n\n- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
