"""How soon YAK, with default settings, spreads a hot range over four real units."""

import time
from pathlib import Path

import click

from bench import machine, options
from bench.dataset import TABLE, Dataset
from bench.errors import BenchError
from bench.processes import GENERATOR_CORE, pinned
from bench.report import markdown_table
from bench.systems.sherpa import Sherpa, SherpaServer
from bench.workloads import WORKLOADS, Run
from sherpa import Client

GOAL = 1.15


def watch(server: SherpaServer, db: Client, run: Run) -> list[str]:
    """The run's figures. A unit's heat is a ten-second mean, so evenness shows a little late."""
    earlier, uneven_at, acted_at, actions = len(db.yak().decisions), 0.0, 0.0, 0
    with pinned(server.generator(run), GENERATOR_CORE) as generator:
        began = time.monotonic()
        while not generator.ends_within(1) and (now := time.monotonic() - began) < run.seconds - 1:
            heats = [unit.heat or 0 for unit in db.status().units]
            peak = max(heats) * len(heats) / max(sum(heats), 1)
            if peak > GOAL:
                uneven_at = now
            taken = [each for each in db.yak().decisions[earlier:] if each.action != "none"]
            if len(taken) > actions:
                actions, acted_at = len(taken), now
        rate = server.outcome(generator.finish()).per_second  # which also checks every reply
    if not sum(heats):
        raise BenchError("The units counted no requests.")
    figures = f"{uneven_at:.0f}", f"{acted_at:.0f}", f"{peak:.2f}", f"{rate:,.0f}"
    return [*figures, str(actions), str(len(db.table(TABLE).shards()))]


@options.command
@options.records(200_000)
@options.count("--seconds", 90, "Length of each phase.")
@options.seed
@options.scratch
def main(records: int, seconds: int, seed: int, scratch: Path) -> None:
    """Start from one shard, put 80% of the requests on 20% of the keys, and then shift them."""
    sherpa = Sherpa(options=("--units=4",))
    sherpa.prepare_generator()
    machine.claim(scratch)
    with (
        machine.data_folder(scratch) as folder,
        sherpa.start(folder) as server,
        Client(server.url) as db,
    ):
        db.yak(paused=True)
        server.load(Dataset(records, seed))
        time.sleep(11)  # until the load's own heat is forgotten
        db.yak(paused=False)
        rows = [
            [
                f"from {start:.0%}",
                *watch(server, db, Run(WORKLOADS["update-5"], records, seconds, each, start)),
            ]
            for each, start in enumerate((0.4, 0.05), seed)
        ]
        for decision in db.yak().decisions:
            click.echo(f"{decision.time} {decision.summary}: {decision.reason}", err=True)
    header = ["hot range", f"seconds until within {GOAL}x for good", "until the last action"]
    header += ["busiest / mean at the end", "operations a second", "actions", "shards"]
    click.echo(f"{markdown_table(header, rows)}\n\n- Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
