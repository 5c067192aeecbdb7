"""`sherpa load` beside MongoDB's insert_many and PostgreSQL's COPY, from one file on both cores."""

import os
import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from operator import truediv
from pathlib import Path
from random import Random
from subprocess import Popen

import click
import msgspec
import psutil

from bench import machine, options
from bench.dataset import TABLE, Dataset, key_at
from bench.errors import BenchError
from bench.processes import Child, Command, family, unpin
from bench.report import markdown_table, with_spread
from bench.systems.mongo import DATABASE, Mongo
from bench.systems.postgres import Postgres
from bench.systems.sherpa import SHERPA, Sherpa

_SYSTEMS = "sherpa", "sherpa-archiving", "mongodb", "postgresql"
_MONGO_LOADERS = 4  # two for each core, so that a wait for the journal leaves neither idle


@dataclass(frozen=True)
class _Contender:
    server: Child
    loaders: list[Command]  # which run at once
    count: Callable[[], int]


def _write_input(path: Path, dataset: Dataset) -> None:
    """The keys are in no order, as a job's are without --sorted."""
    order = list(range(dataset.records))
    Random(dataset.seed).shuffle(order)
    with path.open("wb") as file:
        for batch in dataset.batches():
            lines = [{"key": key_at(order.pop()), "fields": fields} for _, fields in batch]
            file.write(msgspec.json.Encoder().encode_lines(lines))


@contextmanager
def _sherpa(folder: Path, source: Path, datanodes: int = 0) -> Iterator[_Contender]:
    with Sherpa(options=("--units=2", f"--datanodes={datanodes}")).start(folder) as server:
        server.child.wait_until(lambda: "is serving" in server.child.output())

        def count() -> int:
            shards = server.call("GET", f"tables/{TABLE}/shards")["shards"]
            return sum(shard["records"] for shard in shards)

        command: Command = [SHERPA, "load", TABLE, source, "--kind=ordered", f"--url={server.url}"]
        yield _Contender(server.child, [command], count)


@contextmanager
def _mongodb(folder: Path, source: Path) -> Iterator[_Contender]:
    with Mongo().start(folder) as server:
        # Not clustered, as elsewhere: keys in no order would keep rewriting its pages.
        collection = server.client[DATABASE].create_collection(TABLE)
        loader: Command = [sys.executable, "-m", "bench.generators.insert_many", server.uri]
        target: Command = [collection.full_name, source, str(_MONGO_LOADERS)]
        loaders: list[Command] = [[*loader, *target, str(n)] for n in range(_MONGO_LOADERS)]
        yield _Contender(server.child, loaders, lambda: collection.count_documents({}))


@contextmanager
def _postgresql(folder: Path, source: Path) -> Iterator[_Contender]:
    """Each line is one jsonb value. Its key is indexed afterwards, which is the faster way."""
    with Postgres().start(folder) as server:
        server.execute(f"CREATE TABLE {TABLE} (record jsonb)")
        copy = f"--command=\\copy {TABLE} FROM '{source}'"
        index = f"--command=CREATE UNIQUE INDEX ON {TABLE} ((record->>'key'))"
        psql: Command = [server.programs / "psql", "-Xq", "--set=ON_ERROR_STOP=1", server.uri]

        def count() -> int:
            return int(server.execute(f"SELECT count(*) FROM {TABLE}").split()[2])

        yield _Contender(server.child, [[*psql, copy, index]], count)


def _cpu_seconds(server: Child) -> float:
    """Of the server's processes, and of our children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    total = usage.ru_utime + usage.ru_stime
    for process in family(server.process.pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def _measure(system: str, contender: _Contender, records: int) -> tuple[float, float]:
    """Seconds by the clock, and of CPU."""
    unpin(contender.server.process.pid)
    os.sync()
    cpu_before, began = _cpu_seconds(contender.server), time.monotonic()
    loaders = [Popen(command, stdout=sys.stderr) for command in contender.loaders]
    if any([loader.wait() for loader in loaders]):  # noqa: C419 - it waits for every one
        raise BenchError(f"{system} failed to load the file.")
    spent = time.monotonic() - began, _cpu_seconds(contender.server) - cpu_before
    if (found := contender.count()) != records:
        raise BenchError(f"{system} holds {found:,} records, and not {records:,}.")
    return spent


@options.command
@click.option("--only", multiple=True, type=click.Choice(_SYSTEMS), help="Repeatable.")
@options.records(1_000_000)
@options.count("--repeats", 3, "Turns for each system.")
@options.seed
@options.scratch
def main(only: tuple[str, ...], records: int, repeats: int, seed: int, scratch: Path) -> None:
    """Compare them, taking turns, each from empty. Every count is checked."""
    machine.claim(scratch)
    unpin(os.getpid())
    each_start = _sherpa, partial(_sherpa, datanodes=1), _mongodb, _postgresql
    starters = dict(zip(_SYSTEMS, each_start, strict=True))
    seconds, cpu = defaultdict(list), defaultdict(list)
    with machine.data_folder(scratch) as inputs:
        _write_input(source := inputs / "records.jsonl", Dataset(records, seed))
        for system in (only or _SYSTEMS) * repeats:
            with machine.data_folder(scratch) as folder, starters[system](folder, source) as each:
                elapsed, used = _measure(system, each, records)
            seconds[system].append(elapsed)
            cpu[system].append(used)
    rows = [[s, with_spread(seconds[s], "{:.1f}"), with_spread(cpu[s], "{:.1f}")] for s in seconds]
    for peer in [name for name in seconds if name != "sherpa" and "sherpa" in seconds]:
        ratios = (list(map(truediv, by[peer], by["sherpa"], strict=True)) for by in (seconds, cpu))
        rows.append([f"{peer} / sherpa", *(with_spread(each, "{:.2f}x") for each in ratios)])
    click.echo(markdown_table(["", "seconds", "CPU seconds"], rows))
    click.echo(f"\n- {records:,} records of 1 KB. Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
