"""`sherpa serve`: one process of a deployment."""

import logging
import os
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from sherpa.cli.serving import choosing, health
from sherpa.cli.serving.keeping import keeping
from sherpa.cli.serving.waiting import explained
from sherpa.deployment.certificates import check_certificates
from sherpa.deployment.configs import Configs
from sherpa.deployment.reading import read_deployment
from sherpa.deployment.schema import Listener, Role
from sherpa.deployment.secret import read_secret
from sherpa.roles.connecting import cannot_listen, family_of
from sherpa.roles.running import Service, run, service_of
from sherpa.runtime.descriptors import allow_many_connections

logger = logging.getLogger(__name__)


class _Operator:
    def say_ready(self) -> None:
        logger.warning("Started.")

    def say_why_not(self, reason: str) -> None:
        logger.error("%s", reason)

    def start_again(self) -> NoReturn:
        """In place, so that whatever watches this process sees no failure."""
        logger.warning("Another process has taken this one's place. Starting again, to stand by.")
        for path in Path("/proc/self/fd").iterdir():
            with suppress(OSError):  # C libraries leave theirs open across an exec
                os.set_inheritable(int(path.name), int(path.name) <= sys.stderr.fileno())
        os.execv(sys.executable, sys.orig_argv)


@click.command()
@choosing.role_argument
@choosing.config_option
@choosing.name_option
def serve(role: Role, path: Path, name: str | None) -> None:
    """Run one process of a deployment, until SIGTERM.

    ROLE is controller, unit, router, replicator, archiver, yak, notifier, namenode or datanode.
    """
    deployment = read_deployment(path, os.environ)
    process = choosing.chosen(deployment, role, name)
    secret = read_secret(deployment.secret_file, os.environ)
    if deployment.tls:
        check_certificates(deployment.tls)
    choosing.trust_authority(deployment)
    os.umask(0o077)
    allow_many_connections()
    configs, pulse = Configs(deployment, process.region, secret), health.claim(process.name, secret)

    def service() -> Service:
        if isinstance(process.entry, Listener):
            own = service_of(configs.of(process, _bound))
        else:
            own = keeping(process, configs, deployment.takeover_seconds)
        return explained(own, role, configs.common(process.name), pulse)

    run(process.name, service, _Operator())


def _bound(host: str, port: int) -> int:
    """It is not listened on yet, so callers are refused, and try another, until it serves."""
    with socket.socket(family_of(host)) as front, cannot_listen(host, port):
        front.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        front.bind((host, port))
        return front.detach()
