"""Sherpa against PostgreSQL and MongoDB, one core each."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from random import Random

import click
import msgspec

from bench import machine, options, report
from bench.dataset import FIELDS, VALUE_BYTES, Dataset
from bench.measure import Measurement, measure
from bench.processes import GENERATOR_CORE, SERVER_CORE
from bench.systems.base import Server, System
from bench.systems.mongo import Mongo
from bench.systems.postgres import Postgres
from bench.systems.sherpa import Sherpa, SherpaPair
from bench.workloads import CONNECTIONS, WORKLOADS, Run

PEERS: dict[str, Callable[[], System]] = {"postgresql": Postgres, "mongodb": Mongo}
STANDBY_CORES = {"server": SERVER_CORE, "generator": GENERATOR_CORE}
IS_ROUTED = {"sherpa": False, "sherpa-routed": True}


@dataclass(frozen=True)
class Method:
    workloads: Sequence[str]
    kind: str
    records: int
    seconds: int
    warm_up: int
    repeats: int
    seed: int

    def __str__(self) -> str:
        return (
            f"{self.records:,} records of {len(FIELDS)} {VALUE_BYTES}-byte fields, "
            f"{self.kind} Sherpa table, {CONNECTIONS} connections, median of {self.repeats} x "
            f"{self.seconds} s after {self.warm_up} s of warm-up, seed {self.seed}"
        )


def benchmark(systems: dict[str, System], method: Method, scratch: Path) -> report.Results:
    """Systems take turns at each workload, so that a machine's drift reaches them all alike."""
    seeds = Random(method.seed)
    results: report.Results = {name: defaultdict(list) for name in systems}
    with ExitStack() as running:
        servers = {}
        for name, system in systems.items():
            folder = running.enter_context(machine.data_folder(scratch))
            server = servers[name] = running.enter_context(system.start(folder))
            server.load(Dataset(method.records, method.seed))
            running.callback(server.child.thaw)
            server.child.freeze()
        for workload, _ in product(method.workloads, range(method.repeats)):
            run = Run(WORKLOADS[workload], method.records, method.seconds, seeds.getrandbits(30))
            for name, server in servers.items():
                result = take_turn(server, run, method.warm_up)
                results[name][workload].append(result)
                click.echo(f"{workload}, {name}: {result.per_second:,.0f} a second", err=True)
    return results


def take_turn(server: Server, run: Run, warm_up_seconds: int) -> Measurement:
    os.sync()  # or it would share the disk with the last turn's writes
    server.child.thaw()
    if warm_up_seconds:
        measure(server, replace(run, seconds=warm_up_seconds, seed=run.seed + 1))
    result = measure(server, run)
    server.child.freeze()
    return result


@options.command
@click.option(
    "--system",
    "-s",
    "names",
    type=click.Choice([*IS_ROUTED, *PEERS]),
    multiple=True,
    default=[*IS_ROUTED, *PEERS],
    help="May be repeated. sherpa is one unit; sherpa-routed is two behind a lone router.",
)
@click.option(
    "--workload",
    "-w",
    "workloads",
    type=click.Choice(list(WORKLOADS)),
    multiple=True,
    help="May be repeated. The default is all that the table's kind allows.",
)
@click.option(
    "--kind", type=click.Choice(["ordered", "hash"]), default="ordered", help="Of Sherpa's table."
)
@click.option(
    "--standby",
    type=click.Choice(list(STANDBY_CORES)),
    help="Compare only Sherpa and PostgreSQL, each with a synchronous standby on this one's core.",
)
@options.records(200_000)
@options.count("--seconds", 30, "Length of a run.")
@options.count("--warm-up", 5, "Seconds of the workload before each run.", least=0)
@options.count("--repeats", 3, "Runs of each workload.")
@options.seed
@options.scratch
@click.option(
    "--json",
    "json_file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write every measurement to this file.",
)
def main(
    names: Sequence[str],
    workloads: Sequence[str],
    kind: str,
    standby: str | None,
    scratch: Path,
    json_file: Path | None,
    **numbers: int,
) -> None:
    """Start and load each system, run the workloads on each in turn, and print rates and ratios."""
    allowed = [name for name, mix in WORKLOADS.items() if kind == "ordered" or not mix.scan_percent]
    if not set(workloads) <= set(allowed):
        raise click.UsageError("A hash table has no range scan. Use --kind ordered.")
    method = Method(workloads or allowed, kind, **numbers)
    systems = {
        name: PEERS[name]() if name in PEERS else Sherpa(routed=IS_ROUTED[name], kind=kind)
        for name in names
    }
    if standby:
        core = STANDBY_CORES[standby]
        systems = {"sherpa": SherpaPair(kind=kind, standby_core=core), "postgresql": Postgres(core)}
    for system in systems.values():
        system.prepare_generator()
    machine.claim(scratch)
    results = benchmark(systems, method, scratch)
    versions = list(dict.fromkeys(system.version() for system in systems.values()))
    hardware = machine.describe(scratch)
    click.echo(f"{report.comparison(results, list(PEERS))}\n\n{report.details(results)}\n")
    click.echo(f"- Method: {method}\n- Versions: {', '.join(versions)}\n- Machine: {hardware}")
    if json_file:
        content = {"method": method, "versions": versions, "machine": hardware, "results": results}
        json_file.write_bytes(msgspec.json.format(msgspec.json.encode(content)))


if __name__ == "__main__":
    main()
