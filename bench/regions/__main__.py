"""Two regions 80 ms apart: what a write waits for, how far the copy lags, and a backlog's cost."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from bench import machine, options
from bench.dataset import Dataset
from bench.processes import unpin
from bench.regions import backlog, lag
from bench.report import markdown_table
from bench.systems.sherpa import Sherpa, SherpaServer
from bench.workloads import WORKLOADS, Run

ROUND_TRIP_MS = 80
_GOAL = 2000
_RATES = (1000, 2000, 3000, 4000, 6000, 8000, 12_000, 16_000, 24_000)


@contextmanager
def loaded(consistency: str, dataset: Dataset, scratch: Path) -> Iterator[tuple[SherpaServer, str]]:
    """The first region, and the second's URL. Their processes share both cores."""
    shape = "--regions=east,west", "--units=1", "--no-yak", f"--round-trip={ROUND_TRIP_MS}"
    sherpa = Sherpa(options=shape, consistency=consistency)
    sherpa.prepare_generator()
    with machine.data_folder(scratch) as folder, sherpa.start(folder) as east:
        unpin(east.child.process.pid)
        east.load(dataset)
        backlog.until_shipped(east)
        time.sleep(15)  # until the load itself has been checkpointed
        yield east, json.loads(east.cluster_file.read_text())["regions"]["west"]["url"]


@options.command
@options.records(200_000)
@options.count("--seconds", 35, "At each rate: long enough for checkpoints and a sweep.")
@options.count("--writes", 500_000, "In the backlog; 0 for none.", least=0)
@options.seed
@options.scratch
def main(records: int, seconds: int, writes: int, seed: int, scratch: Path) -> None:
    """Raise the rate of writes until the lag passes a round trip; then drain a backlog."""
    machine.claim(scratch)
    lags, backlogs = [], []
    for consistency in "timeline", "eventual":
        with loaded(consistency, Dataset(records, seed), scratch) as (east, west_url):
            for rate in _RATES:
                run = Run(WORKLOADS["update"], records, seconds, seed + rate, rate=rate)
                found = lag.measure(east, west_url, run)
                lags.append([consistency, f"{rate:,}", *found.cells()])
                backlog.until_shipped(east)
                too_much = found.lag_p99_ms >= ROUND_TRIP_MS or found.achieved < 0.95 * rate
                if too_much and rate >= _GOAL:
                    break
            if writes:
                backlogs.append([consistency, *backlog.measure(east, records, writes, seed)])
    click.echo(markdown_table(["table", "offered a second", *lag.HEADER], lags))
    if backlogs:
        click.echo(f"\n{markdown_table(['table', *backlog.HEADER], backlogs)}")
    click.echo(f"\n- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
