"""The DFS beside Apache HDFS, over WebHDFS. The servers and the client share both cores."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from operator import truediv
from pathlib import Path
from statistics import median

import click

from bench import dfs_servers, machine, options
from bench.dfs_servers import Dfs, settle
from bench.dfs_workloads import MB, Turn, Workloads
from bench.errors import BenchError
from bench.processes import unpin
from bench.report import markdown_table, with_spread

_SMALL = "create", "stat", "list"
_COMPARED = (*_SMALL, "stream")
_ALONE = "large", "many"

# By measure, then by system, one turn for each repeat.
type Results = dict[str, dict[str, list[Turn]]]


def _small(
    systems: Sequence[Dfs],
    work: Workloads,
    operation: str,
    seconds: int,
    warm_up: int,
    repeats: int,
) -> Results:
    turns = defaultdict(list)
    for system in systems:
        work.warm_up(system, operation, warm_up)
    for system in list(systems) * repeats:
        settle(systems)
        turns[system.name].append(work.small(system, operation, seconds))
    return {f"{operation}, a second": turns}


def _streams(systems: Sequence[Dfs], work: Workloads, megabytes: int, repeats: int) -> Results:
    written, read = defaultdict(list), defaultdict(list)
    for system in systems:
        work.stream(system, megabytes)  # warms up
    for system in list(systems) * repeats:
        settle(systems)
        for turns, turn in zip((written, read), work.stream(system, megabytes), strict=True):
            turns[system.name].append(turn)
    return {f"{megabytes:,} MB in, MB/s": written, f"{megabytes:,} MB out, MB/s": read}


def _comparison(results: Results) -> str:
    rows = []
    for measure, turns in results.items():
        sides = turns["sherpa"], turns["hdfs"]
        rates = [[turn.per_second for turn in side] for side in sides]
        rows.append(
            [
                measure,
                *(with_spread(each, "{:,.0f}") for each in rates),
                with_spread(list(map(truediv, *rates, strict=True)), "{:.2f}x"),
                " / ".join(f"{median(t.server_cpu_us_each for t in side):,.0f}" for side in sides),
                " / ".join(f"{median(t.client_cores for t in side):.0%}" for side in sides),
                f"{median(turn.jit_share for turn in turns['hdfs']):.0%}",
            ]
        )
    costs = "servers' CPU µs an operation or MB", "client's use of a core", "hdfs's CPU in JIT"
    return markdown_table(["", "sherpa", "hdfs", "sherpa / hdfs", *costs], rows)


def _memory(pid: int | None, name: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{name}:")[2].split()[0]) * 1024


def _large(system: Dfs, work: Workloads, megabytes: int) -> str:
    rates = [f"{turn.per_second:,.0f}" for turn in work.stream(system, megabytes)]
    peaks = [f"{_memory(pid, 'VmHWM') / MB:.0f}" for pid in (system.namenode, *system.datanodes)]
    header = ["file, MB", "in, MB/s", "out, MB/s", "namenode's peak RSS, MB", "datanodes'"]
    return markdown_table(header, [[f"{megabytes:,}", *rates, peaks[0], ", ".join(peaks[1:])]])


def _many(system: Dfs, work: Workloads, files: int) -> str:
    empty, started = _memory(system.namenode, "VmRSS"), time.monotonic()
    work.fill(system, files)
    rate = files / (time.monotonic() - started)
    settle([system])
    full, peak = (_memory(system.namenode, name) for name in ("VmRSS", "VmHWM"))
    header = ["files of one block", "created a second", "namenode's RSS when empty, MB"]
    header += ["when full", "at its peak", "growth, bytes a file"]
    figures = files, rate, empty / MB, full / MB, peak / MB, (full - empty) / files
    return markdown_table(header, [[f"{figure:,.0f}" for figure in figures]])


def _need_room(scratch: Path, size: int) -> None:
    if shutil.disk_usage(scratch).free < size:
        raise BenchError(f"This needs {size / 10**9:.0f} GB free in {scratch}.")


@options.command
@click.option("--only", multiple=True, type=click.Choice(_COMPARED + _ALONE), help="Repeatable.")
@options.count("--datanodes", 3, "In each system.")
@options.count("--replication", 3, "Of every file.")
@options.count("--connections", 32, "Small operations under way at once.")
@options.count("--seconds", 5, "Of each turn at a small operation.")
@options.count("--warm-up", 45, "Most seconds to wait for HDFS's JIT, at each small operation.")
@options.count("--repeats", 3, "Turns for each system.")
@options.count("--stream-mb", 1000, "Size of the file in `stream`.")
@options.count("--large-mb", 5000, "Size of the file in `large`.")
@options.count("--files", 1_000_000, "Made in `many`.")
@options.scratch
def main(
    only: tuple[str, ...],
    datanodes: int,
    replication: int,
    connections: int,
    seconds: int,
    warm_up: int,
    repeats: int,
    stream_mb: int,
    large_mb: int,
    files: int,
    scratch: Path,
) -> None:
    """Compare the two. `large` and `many` measure Sherpa's memory, and run only if named."""
    if replication > datanodes:
        raise click.UsageError("--replication cannot be more than --datanodes.")
    parts = only or _COMPARED
    # Nothing is deleted until its system stops, or the work would fall in another's turn.
    one_copy = {"stream": 2 * (repeats + 1) * stream_mb * MB, "large": large_mb * MB}
    one_copy["many"] = files * 8192
    _need_room(scratch, replication * max(one_copy.get(part, 0) for part in parts))
    machine.claim(scratch)
    unpin(os.getpid())  # before the JVM starts, since it chooses its collector by its cores
    work = Workloads(replication, connections)

    if compared := [part for part in _COMPARED if part in parts]:
        results: Results = {}
        with (
            dfs_servers.sherpa(scratch, datanodes) as ours,
            dfs_servers.hdfs(scratch, datanodes) as theirs,
        ):
            for system in (systems := (ours, theirs)):
                work.fill(system)
            for part in compared:
                if part in _SMALL:
                    results |= _small(systems, work, part, seconds, warm_up, repeats)
                else:
                    results |= _streams(systems, work, stream_mb, repeats)
        click.echo(f"{_comparison(results)}\n")
    for part, measure, size in ("large", _large, large_mb), ("many", _many, files):
        if part in parts:
            with dfs_servers.sherpa(scratch, datanodes) as fresh:
                click.echo(f"{measure(fresh, work, size)}\n")
    click.echo(f"- {datanodes} datanodes, replication {replication}, {connections} connections")
    click.echo(f"- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
