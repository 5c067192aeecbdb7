"""`python -m bench.balancing`: YAK against balancing by count and by size, and its speed."""

import time
from pathlib import Path
from statistics import median

import click
import numpy as np
from matplotlib.figure import Figure

from bench import options
from bench.balancing.model import CELLS, Balancer, Model, hot_spot
from bench.balancing.rivals import Evener
from bench.balancing.scale import large_cluster
from bench.report import markdown_table
from yak_balancer.planner import Planner
from yak_balancer.settings import MIB, Settings

UNITS = 8
TOTAL_BYTES = 8192 * MIB
PHASE_SECONDS = 600
HOT_STARTS = (0.1, 0.65, 0.35)
RIVALS_SHARD_BYTES = 128 * MIB


def balancers(seed: int) -> dict[str, Balancer]:
    return {
        "YAK": Planner(Settings()),
        "by count": Evener(lambda shard: 1, RIVALS_SHARD_BYTES, seed),
        "by size": Evener(lambda shard: shard.bytes, RIVALS_SHARD_BYTES, seed),
    }


def course(name: str, seed: int) -> np.ndarray:
    """Peak-to-mean load and GiB moved, for each second."""
    model, balancer, rows = Model.of(UNITS, 1, TOTAL_BYTES, seed), balancers(seed)[name], []
    lumps = np.repeat(model.random.lognormal(0, 0.5, 100), CELLS // 100)
    model.sizes = lumps * TOTAL_BYTES / lumps.sum()
    for start in HOT_STARTS:
        rates = hot_spot(start)
        for _ in range(PHASE_SECONDS):
            model.second(rates, balancer)
            rows.append((model.peak_to_mean(rates), model.moved_bytes / (1024 * MIB)))
    return np.array(rows)


def round_seconds(seed: int) -> list[float]:
    seen, planner, times = large_cluster(seed), Planner(Settings()), []
    for now in range(12):
        began = time.perf_counter()
        planner.plan(seen, now)
        times.append(time.perf_counter() - began)
    return times


@options.command
@options.count("--seeds", 5, "Runs of each balancer. The plot shows the first.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Write a PNG here.")
def main(seeds: int, plot: Path | None) -> None:
    """Run each balancer on a table whose hot range shifts twice."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    load_axes, moved_axes = figure.subplots(2, sharex=True)
    rows = []
    for name in balancers(seed=0):
        runs = np.array([course(name, seed) for seed in range(seeds)])
        ends = runs[:, PHASE_SECONDS - 1 :: PHASE_SECONDS, 0]
        figures = ends.mean(), ends.max(), runs[:, :, 0].mean(), runs[:, -1, 1].mean()
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
        load_axes.plot(runs[0, :, 0], label=name)
        moved_axes.plot(runs[0, :, 1])
    header = ["balancer", "peak / mean, settled", "worst settled", "peak / mean, throughout"]
    click.echo(markdown_table([*header, "GiB moved"], rows))
    times = round_seconds(seed=1)
    click.echo(
        f"\n- A round on the large cluster: {median(times):.2f} s, at most {max(times):.2f} s"
    )
    if plot:
        load_axes.set(ylabel="busiest unit / mean")
        moved_axes.set(ylabel="GiB moved", xlabel="seconds; the hot range shifts at 600 and 1,200")
        load_axes.legend()
        figure.savefig(plot, dpi=90)


if __name__ == "__main__":
    main()
