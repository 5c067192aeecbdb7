"""Streams: how soon an event arrives, how fast a backlog drains, and how fast Kafka is fed."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from operator import truediv
from pathlib import Path

import click

from bench import machine, options
from bench.dataset import Dataset
from bench.processes import GENERATOR_CORE, unpin
from bench.report import markdown_table, with_spread
from bench.streams import backlog, latency, sink
from bench.systems.sherpa import Sherpa, SherpaServer
from bench.workloads import WORKLOADS, Run
from tools.broker import Broker

_PARTS = "latency", "backlog", "sink"
_GOAL_MS = 50
_RATES = (2000, 3000, 4000, 6000, 8000, 10_000, 12_000, 16_000, 20_000)


@contextmanager
def _with_kafka(dataset: Dataset, scratch: Path) -> Iterator[tuple[SherpaServer, str]]:
    """One unit, its notifier, a broker and we all share both cores."""
    unpin(os.getpid())
    with machine.data_folder(scratch) as folder, Broker(folder / "kafka") as broker:
        sherpa = Sherpa(options=("--units=1", "--no-yak", f"--kafka={broker.address}"))
        sherpa.prepare_generator()
        with sherpa.start(folder / "sherpa") as server:
            unpin(server.child.process.pid)
            server.load(dataset)
            time.sleep(15)  # until the load itself has been checkpointed
            yield server, broker.address
    os.sched_setaffinity(0, {GENERATOR_CORE})


def _latencies(dataset: Dataset, seconds: int, scratch: Path) -> str:
    rows, seeds = [], count(dataset.seed + 100)
    for name, transport in latency.TRANSPORTS.items():
        with _with_kafka(dataset, scratch) as (server, brokers):
            for turn, rate in enumerate((_RATES[0], *_RATES)):
                run = Run(
                    WORKLOADS["update"],
                    dataset.records,
                    seconds,
                    next(seeds),
                    rate=rate,
                )
                achieved, (p50, p99) = latency.measure(server, transport(server, brokers), run)
                if turn:  # the first only warms up the broker's JVM
                    rows.append([name, f"{rate:,}", f"{achieved:,.0f}", f"{p50:.1f}", f"{p99:.1f}"])
                    if p99 >= _GOAL_MS or achieved < 0.95 * rate:
                        break
    return markdown_table(["transport", "writes offered", "achieved", "p50, ms", "p99"], rows)


def _ratio(ours: list[float], theirs: list[float]) -> str:
    return with_spread(list(map(truediv, ours, theirs, strict=True)), "{:.2f}x")


def _backlogs(dataset: Dataset, writes: int, repeats: int, scratch: Path) -> str:
    rows = [
        [form, *(with_spread(each, "{:,.0f}") for each in rates.values()), _ratio(*rates.values())]
        for form, rates in backlog.measure(dataset, writes, repeats, scratch).items()
    ]
    return markdown_table(["events a second", "sherpa", "mongodb", "sherpa / mongodb"], rows)


def _sinks(dataset: Dataset, writes: int, repeats: int, scratch: Path) -> str:
    with _with_kafka(dataset, scratch) as (server, brokers):
        rates = sink.measure(server, brokers, dataset, writes, repeats)
    rows = [
        [
            name,
            with_spread(each, "{:,.0f}"),
            "" if name == sink.NOTIFIER else _ratio(rates[sink.NOTIFIER], each),
        ]
        for name, each in rates.items()
    ]
    return markdown_table(["", "events a second", "notifier / this"], rows)


@options.command
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@options.records(200_000)
@options.count("--seconds", 25, "At each rate: long enough for two checkpoints.")
@options.count("--writes", 200_000, "In a backlog.")
@options.count("--repeats", 3, "Of each backlog.")
@options.seed
@options.scratch
def main(
    parts: tuple[str, ...],
    records: int,
    seconds: int,
    writes: int,
    repeats: int,
    seed: int,
    scratch: Path,
) -> None:
    """Run some parts, or all."""
    machine.claim(scratch)
    dataset = Dataset(records, seed)
    for part in parts or _PARTS:
        if part == "latency":
            click.echo(f"{_latencies(dataset, seconds, scratch)}\n")
        else:
            measure = _backlogs if part == "backlog" else _sinks
            click.echo(f"{measure(dataset, writes, repeats, scratch)}\n")
    click.echo(f"- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
