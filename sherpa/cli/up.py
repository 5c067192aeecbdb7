"""`sherpa up`: a whole cluster on this machine."""

import asyncio
import logging
import os
import resource
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sherpa.cli.data_folder import DataFolder
from sherpa.cli.local_cluster import DEFAULT_UNITS, LocalCluster
from sherpa.cli.programs import HOST, Options, Programs
from sherpa.model import limits
from sherpa.model.errors import CannotStart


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
    help="The API's port; 0 picks a free one.",
)
@click.option(
    "--units",
    type=click.IntRange(1, limits.UNITS),
    help=f"Storage units, each using one core.  [default: as before, or {DEFAULT_UNITS}]",
)
@click.option(
    "--routers",
    type=click.IntRange(0, limits.UNITS),
    default=0,
    help="Lone routers to serve the port. By default the units serve it.",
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
def up(data: Path, port: int, **given: Any) -> None:
    """Run a cluster on this machine, until Ctrl-C."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    os.umask(0o077)
    _allow_many_connections()
    folder, options = DataFolder(data), Options(**given)
    programs = Programs(folder, _listen(port), options)
    try:
        asyncio.run(_until_signalled(LocalCluster(folder, programs, options)))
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


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port), backlog=2048)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another --port."
        ) from None


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2 * limits.CONNECTIONS, hard)), hard))
