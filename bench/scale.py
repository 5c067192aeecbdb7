"""One unit with a large table: its own memory, and how long it is away after `kill -9`."""

import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from random import Random
from threading import Event

import click
import psutil

from bench import machine, options
from bench.dataset import FIELDS, TABLE, VALUE_BYTES, Dataset, key_at, random_text
from bench.errors import BenchError
from bench.measure import measure
from bench.processes import GENERATOR_CORE, PATIENCE_SECONDS, family, pinned
from bench.report import markdown_table
from bench.systems.sherpa import Sherpa, SherpaServer
from bench.workloads import WORKLOADS, Run

SAMPLE_SECONDS = 0.02
MARKER_KEY = "written-last"


def own_memory(pid: int) -> int:
    """RssAnon of a process and its helpers: what is resident, less what is shared with files."""
    usages = [member.memory_info() for member in family(pid)]
    return sum(usage.rss - usage.shared for usage in usages)


@contextmanager
def memory_samples(server: SherpaServer) -> Iterator[list[int]]:
    """Sample the unit until the block ends, following it across restarts."""
    samples: list[int] = []
    ended = Event()

    def sample() -> None:
        while not ended.wait(SAMPLE_SECONDS):
            for pid in server.unit_pids():
                with suppress(psutil.NoSuchProcess):
                    samples.append(own_memory(pid))

    with ThreadPoolExecutor() as pool:
        sampling = pool.submit(sample)
        try:
            yield samples
        finally:
            ended.set()
        sampling.result()


def serves(server: SherpaServer) -> bool:
    try:
        server.call("GET", f"get/{TABLE}/{key_at(0)}")
    except OSError, HTTPException, BenchError:
        return False
    return True


def seconds_away(server: SherpaServer, records: int, load_seconds: float, random: Random) -> float:
    """Kill the unit under load, and time its return with the last write that it acknowledged."""
    longest = int(load_seconds) + PATIENCE_SECONDS
    load = server.generator(Run(WORKLOADS["update"], records, longest, random.getrandbits(31)))
    fields = {FIELDS[0]: random_text(random, VALUE_BYTES)}
    (pid,) = server.unit_pids()
    with pinned(load, GENERATOR_CORE) as generator:
        if generator.ends_within(load_seconds):
            raise generator.failure("stopped before the kill")
        server.call("POST", f"set/{TABLE}/{MARKER_KEY}", {"fields": fields})
        killed_at = time.monotonic()
        os.kill(pid, signal.SIGKILL)
        server.child.wait_until(lambda: server.unit_pids() != [pid] and serves(server))
        away = time.monotonic() - killed_at
    if server.call("GET", f"get/{TABLE}/{MARKER_KEY}")["fields"] != fields:
        raise BenchError("The write acknowledged just before the kill was lost.")
    return away


@options.command
@options.records(2_000_000)
@options.count("--seconds", 30, "Length of the update run, and the most load before each kill.")
@options.count("--kills", 5, "Times to kill the unit.")
@options.seed
@options.scratch
def main(records: int, seconds: int, kills: int, seed: int, scratch: Path) -> None:
    """Load one unit, update it, and kill it under load; print its peak memory and time away."""
    sherpa, random = Sherpa(), Random(seed)
    sherpa.prepare_generator()
    machine.claim(scratch)
    rows: list[list[str]] = []

    def note(phase: str, result: str, samples: list[int]) -> None:
        rows.append([phase, result, f"{max(samples) / 1e6:.0f}"])
        click.echo(f"{phase}: {result}", err=True)

    with machine.data_folder(scratch) as folder, sherpa.start(folder) as server:
        with memory_samples(server) as samples:
            began = time.monotonic()
            server.load(Dataset(records, seed))
        note("load", f"{records:,} records in {time.monotonic() - began:.1f} s", samples)
        with memory_samples(server) as samples:
            run = measure(server, Run(WORKLOADS["update"], records, seconds, seed))
        note("update", f"{run.per_second:,.0f} a second, p99 {run.p99_ms:.1f} ms", samples)
        for number in range(1, kills + 1):
            # The log left to replay depends on where between checkpoints the kill lands.
            load_seconds = random.uniform(seconds / 2, seconds)
            with memory_samples(server) as samples:
                away = seconds_away(server, records, load_seconds, random)
            note(f"kill {number}", f"serving again after {away:.2f} s", samples)
    click.echo(markdown_table(["phase", "result", "unit's peak own memory, MB"], rows))
    click.echo(f"\n- Version: {sherpa.version()}\n- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
