"""`sherpa up`: a whole cluster on this machine."""

import asyncio
import logging
import os
import re
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sherpa.cli.data_folder import EVERY_REGION, DataFolder
from sherpa.cli.local_cluster import LocalCluster
from sherpa.cli.local_dfs import DEFAULT_PORT
from sherpa.cli.local_region import DEFAULT_UNITS
from sherpa.cli.options import comma_separated
from sherpa.cli.programs import Options
from sherpa.cli.sizes import bytes_in
from sherpa.deployment import defaults
from sherpa.deployment.defaults import BROKER_PATTERN, DEFAULT_ARCHIVE
from sherpa.model import limits
from sherpa.model.atlas import checked_region_name
from sherpa.runtime.descriptors import allow_many_connections

_BROKERS = rf"{BROKER_PATTERN}(,{BROKER_PATTERN})*"
_KAFKA = re.compile(rf"(?:(?P<region>[^=]+)=)?(?P<brokers>{_BROKERS}|none)")


def _archive_url(text: str) -> str:
    try:
        defaults.check_archive_url(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None
    return text if text == "none" or "://" in text else str(Path(text).expanduser().absolute())


def _brokers_by_region(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> dict[str, str] | None:
    kafka = {}
    for text in given:
        if not (parts := _KAFKA.fullmatch(text.replace(" ", ""))):
            raise click.BadParameter(
                f"{text!r} is not HOST:PORT or REGION=HOST:PORT. Repeat --kafka for each region."
            )
        if (region := parts["region"] or EVERY_REGION) in kafka:
            raise click.BadParameter("Give one Kafka's brokers together, with commas between.")
        kafka[region] = "" if parts["brokers"] == "none" else parts["brokers"]
    return kafka or None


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
    help="Leave these regions, units or copies down, as if they were lost.",
)
@click.option(
    "--units",
    type=click.IntRange(1, limits.UNITS),
    help=f"Storage units in each region.  [default: as before, or {DEFAULT_UNITS}]",
)
@click.option(
    "--standbys",
    type=click.IntRange(0, limits.STANDBYS),
    help="For each unit, and for the namenode.  [default: as before, or 0]",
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
    default=defaults.WRITE_BUFFER_MIB,
    show_default=True,
    help="Each unit's memory for recent writes. Less makes writing slower.",
)
@click.option(
    "--move-rate",
    type=click.IntRange(1, 65536),
    metavar="MIB",
    default=defaults.MOVE_RATE_MIB,
    show_default=True,
    help="The most that a unit copies in a second, when shards move to it.",
)
@click.option(
    "--log-retention",
    type=click.IntRange(1, 2**20),
    metavar="MIB",
    default=defaults.LOG_RETENTION_MIB,
    show_default=True,
    help="How much of its log each unit keeps, for streams and peers that fall behind.",
)
@click.option(
    "--kafka",
    metavar="[REGION=]HOST:PORT",
    multiple=True,
    callback=_brokers_by_region,
    help="Where subscriptions' topics are. Repeatable.  [default: as before, or none]",
)
@click.option(
    "--notifiers",
    type=click.IntRange(1, limits.UNITS),
    default=1,
    show_default=True,
    help="Processes among which each region divides its publishing to Kafka.",
)
@click.option(
    "--datanodes",
    type=click.IntRange(0, limits.DATANODES),
    help="The DFS's datanodes; 0 runs no DFS.  [default: as before, or 1]",
)
@click.option(
    "--racks",
    type=click.IntRange(1, limits.DATANODES),
    help="Deal the datanodes out to this many racks.  [default: as before, or 1]",
)
@click.option(
    "--dfs-port",
    type=click.IntRange(0, 65535),
    help=f"WebHDFS's port.  [default: {DEFAULT_PORT} if it is free and --port is not 0]",
)
@click.option(
    "--dfs-timeout",
    type=click.FloatRange(2, 86400),
    metavar="SECONDS",
    default=defaults.DFS_TIMEOUT_SECONDS,
    show_default=True,
    help="A datanode or a file's writer that is silent for this long is taken for dead.",
)
@click.option(
    "--scrub-every",
    type=click.FloatRange(1, 366 * 86400),
    metavar="SECONDS",
    default=defaults.SCRUB_DAYS * 86400,
    help="How often each datanode checks all of its blocks.  [default: a week]",
)
@click.option(
    "--archive",
    metavar="URL",
    type=_archive_url,
    help=f"Where to keep logs and snapshots, or none.  [default: as before, or {DEFAULT_ARCHIVE}]",
)
@click.option(
    "--archive-days",
    type=click.FloatRange(0, 36600, min_open=True),
    metavar="DAYS",
    help="How far back tables can be restored.  [default: as before, or 7]",
)
@click.option(
    "--archive-size",
    type=bytes_in,
    metavar="SIZE",
    help="Beyond this, a region's oldest moments go sooner.  [default: as before, or 20GiB]",
)
@click.option(
    "--auth/--no-auth",
    default=None,
    help="Serve only callers with a token.  [default: as before, or everyone]",
)
@click.option("--yak/--no-yak", default=True, help="Balance shards by heat. On by default.")
def up(
    data: Path,
    regions: list[str] | None,
    without: list[str] | None,
    auth: bool | None,
    kafka: dict[str, str] | None,
    racks: int | None,
    standbys: int | None,
    archive: str | None,
    archive_days: float | None,
    archive_size: int | None,
    **given: Any,
) -> None:
    """Run a cluster on this machine, until Ctrl-C."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    os.umask(0o077)
    allow_many_connections()
    if len([checked_region_name(name) for name in regions or ()]) > limits.REGIONS:
        raise click.BadParameter(f"A cluster has at most {limits.REGIONS}.", param_hint="--regions")
    folder, options = DataFolder(data, regions), Options(without=without or [], **given)
    folder.remember(auth, kafka, racks)
    folder.remember_standbys(standbys)
    folder.remember_archive(url=archive, days=archive_days, most_bytes=archive_size)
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
