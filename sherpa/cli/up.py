"""`sherpa up`: a whole cluster on this machine."""

import asyncio
import logging
import os
import resource
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.local_cluster import LocalCluster
from sherpa.cli.local_region import DEFAULT_UNITS
from sherpa.cli.options import comma_separated
from sherpa.cli.programs import Options
from sherpa.model import limits
from sherpa.model.atlas import checked_region_name


@click.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default="sherpa-data",
    show_default=True,
    help="The cluster's folder. It is created, or reopened as it was.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4080,
    show_default=True,
    help="The API's port, and the next ones for further regions; 0 picks free ones.",
)
@click.option(
    "--regions",
    metavar="A,B",
    callback=comma_separated,
    help="The regions of a new cluster.  [default: local]",
)
@click.option(
    "--without",
    metavar="A,B",
    callback=comma_separated,
    help="Leave these regions down, as if they were lost.",
)
@click.option(
    "--units",
    type=click.IntRange(1, limits.UNITS),
    help=f"Storage units in each region.  [default: as before, or {DEFAULT_UNITS}]",
)
@click.option(
    "--routers",
    type=click.IntRange(0, limits.UNITS),
    default=0,
    help="Lone routers to serve the port. By default the units serve it.",
)
@click.option(
    "--replicators",
    type=click.IntRange(1, limits.UNITS),
    default=1,
    show_default=True,
    help="Processes among which each region divides its shipping.",
)
@click.option(
    "--round-trip",
    type=click.IntRange(0, 1000),
    metavar="MS",
    default=0,
    help="Add this much latency between regions, to try a program against.",
)
@click.option(
    "--write-buffer",
    type=click.IntRange(1, 65536),
    metavar="MIB",
    default=240,
    show_default=True,
    help="Each unit's memory for recent writes. Less makes writing slower.",
)
@click.option(
    "--move-rate",
    type=click.IntRange(1, 65536),
    metavar="MIB",
    default=20,
    show_default=True,
    help="The most that a unit copies in a second, when shards move to it.",
)
@click.option("--yak/--no-yak", default=True, help="Balance shards by heat. On by default.")
def up(data: Path, regions: list[str] | None, without: list[str] | None, **given: Any) -> None:
    """Run a cluster on this machine, until Ctrl-C."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    os.umask(0o077)
    _allow_many_connections()
    if len([checked_region_name(name) for name in regions or ()]) > limits.REGIONS:
        raise click.BadParameter(f"A cluster has at most {limits.REGIONS}.", param_hint="--regions")
    folder, options = DataFolder(data, regions), Options(without=without or [], **given)
    try:
        asyncio.run(_until_signalled(LocalCluster(folder, options)))
    finally:
        folder.withdraw()


async def _until_signalled(cluster: LocalCluster) -> None:
    running = asyncio.create_task(cluster.run())
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(
            stop, lambda: running.cancelling() or running.cancel()
        )
    with suppress(asyncio.CancelledError):
        await running


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2 * limits.CONNECTIONS, hard)), hard))
