"""`sherpa up`: a whole cluster on this machine."""

import asyncio
import logging
import os
import resource
import signal
import socket
from contextlib import suppress
from pathlib import Path

import click

from sherpa.cli.data_folder import DEFAULT_UNITS, DataFolder
from sherpa.cli.supervisor import Child, supervise
from sherpa.model import limits
from sherpa.model.errors import CannotStart
from sherpa.model.stamps import Region
from sherpa.roles.config import Config, ControllerConfig, RouterConfig, UnitConfig
from sherpa.rpc.calls import Address

_HOST = "127.0.0.1"
_REGION = Region(1, "local")
_MOST_PROCESSES = 64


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
    type=click.IntRange(1, _MOST_PROCESSES),
    help=f"Storage units, each using one core.  [default: as before, or {DEFAULT_UNITS}]",
)
@click.option(
    "--routers",
    type=click.IntRange(0, _MOST_PROCESSES),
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
def up(data: Path, port: int, units: int | None, routers: int, write_buffer: int) -> None:
    """Run a cluster on this machine, until Ctrl-C."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    os.umask(0o077)
    _allow_many_connections()
    folder = DataFolder(data, units)
    front, ports = _listen(port), _Ports()
    configs = _configs(folder, ports, front.fileno(), routers, write_buffer * limits.MIB)
    children = [Child(config) for config in configs]
    try:
        asyncio.run(_run(folder, children, f"http://{_HOST}:{front.getsockname()[1]}"))
    finally:
        folder.withdraw()


class _Ports:
    """Free ports, held but not listened on. A child's address then outlasts its restarts, and
    while it is down its callers are refused at once."""

    def __init__(self) -> None:
        self._held: list[socket.socket] = []

    def reserve(self) -> int:
        holder = socket.socket()
        holder.bind((_HOST, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._held.append(holder)
        return int(holder.getsockname()[1])


def _configs(
    folder: DataFolder, ports: _Ports, front: int, routers: int, buffer_bytes: int
) -> list[Config]:
    controller = Address(f"{_REGION.name}-controller", _HOST, ports.reserve())
    secret = folder.settings.secret
    configs: list[Config] = [
        ControllerConfig(controller.name, _REGION, secret, controller, f"{folder.path}/controller")
    ]
    for number in range(1, folder.settings.units + 1):
        name = f"{_REGION.name}-{number}"
        configs.append(
            UnitConfig(
                *(name, _REGION, secret, controller),
                folder=f"{folder.path}/units/{name}",
                address=Address(name, _HOST, ports.reserve()),
                http_port=ports.reserve(),
                buffer_bytes=buffer_bytes,
                front_descriptor=None if routers else front,
            )
        )
    for number in range(1, routers + 1):
        configs.append(
            RouterConfig(f"{_REGION.name}-router-{number}", _REGION, secret, controller, front)
        )
    return configs


async def _run(folder: DataFolder, children: list[Child], url: str) -> None:
    def announce() -> None:
        processes = [
            {
                "role": child.config.__struct_config__.tag,
                "id": child.config.name,
                "region": child.config.region.name,
                "pid": child.process and child.process.pid,
            }
            for child in children
        ]
        folder.announce({"regions": {_REGION.name: {"url": url}}, "processes": processes})

    def greet() -> None:
        click.echo(f"Sherpa is serving at {url}, with its data in {folder.path}")
        for config in (child.config for child in children):
            if isinstance(config, UnitConfig):
                click.echo(f"  unit {config.name}  http://{_HOST}:{config.http_port}")

    running = asyncio.create_task(supervise(children, announce, greet))
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(
            stop, lambda: running.cancelling() or running.cancel()
        )
    with suppress(asyncio.CancelledError):
        await running


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, port), backlog=2048)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another --port."
        ) from None


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(2 * limits.CONNECTIONS, hard)), hard))
