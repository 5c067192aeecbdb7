"""A job on Dask workers and the DFS, as usual and with one worker ten times slower."""

import os
import time
from collections import defaultdict
from operator import truediv
from pathlib import Path

import click

from bench import machine, options
from bench.mapreduce import JOBS, MB, write_text
from bench.processes import output_of, unpin
from bench.report import markdown_table, with_spread
from bench.systems.sherpa import SHERPA, Sherpa
from tools.dask_cluster import dask_cluster


@options.command
@options.count("--workers", 3, "One of them is the slow one.")
@options.count("--megabytes", 200, "Of input.")
@options.count("--repeats", 3, "Turns of each kind.")
@options.scratch
def main(workers: int, megabytes: int, repeats: int, scratch: Path) -> None:
    """Time the job both ways, taking turns."""
    machine.claim(scratch)
    unpin(os.getpid())
    system, seconds = (
        Sherpa(options=("--no-yak", "--units=1", "--datanodes=1", "--archive=none")),
        defaultdict(list),
    )
    with (
        machine.data_folder(scratch) as data,
        system.start(data) as server,
        machine.data_folder(scratch) as folder,
    ):
        unpin(server.child.process.pid)
        os.environ.update(SHERPA_URL=server.url, SLOW_FILE=str(slow := folder / "is-slow"))
        write_text(folder / "text", megabytes * MB)
        output_of([SHERPA, "dfs", "put", folder / "text", "/text"])
        with dask_cluster(folder, ["slow", *map(str, range(1, workers))]) as (address, _):
            for turn, kind in enumerate(["usual", "one slow"] * repeats):
                slow.touch() if kind == "one slow" else slow.unlink(missing_ok=True)
                began, job = time.monotonic(), JOBS / "straggling.py"
                output_of(
                    [
                        SHERPA,
                        "mr",
                        "run",
                        job,
                        "dfs:///text",
                        f"dfs:///{turn}",
                        f"--scheduler={address}",
                    ]
                )
                seconds[kind].append(time.monotonic() - began)
    ratios = list(map(truediv, seconds["one slow"], seconds["usual"], strict=True))
    row = [
        *(with_spread(each, "{:.1f}") for each in seconds.values()),
        with_spread(ratios, "{:.2f}x"),
    ]
    click.echo(markdown_table([*(f"{kind}, s" for kind in seconds), "ratio"], [row]))
    click.echo(f"\n- {workers} workers, {megabytes:,} MB. Machine: {machine.describe(scratch)}")


if __name__ == "__main__":
    main()
