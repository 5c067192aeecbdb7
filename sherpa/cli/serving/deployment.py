"""`sherpa deployment`: what else is done with a deployment's file."""

import os
from pathlib import Path

import click

from sherpa.cli.serving import choosing
from sherpa.cli.serving.health import SERVING, state_of
from sherpa.deployment.reading import read_deployment
from sherpa.deployment.secret import read_secret
from sherpa.model.errors import unknown_name
from sherpa.model.tokens import EVERYTHING


@click.group()
def deployment() -> None:
    """Check a deployment's file or a process, and make the first token."""


@deployment.command()
@choosing.config_option
@click.option("--secrets", is_flag=True, help="Check this machine's secret and certificate too.")
def check(path: Path, secrets: bool) -> None:
    """Check the file, and list its processes. Nothing is started."""
    # Imported only here, since every health check would pay for them.
    from sherpa.cli.options import print_columns
    from sherpa.deployment.certificates import check_certificates

    found = read_deployment(path, os.environ)
    if secrets:
        read_secret(found.secret_file, os.environ)
        if found.tls:
            check_certificates(found.tls)
    rows = []
    for role, name, region, _, entry in found.processes():
        ports = (
            str(getattr(entry, each)) for each in ("port", "http_port") if hasattr(entry, each)
        )
        rows.append([name, role, region, getattr(entry, "host", None), ",".join(ports) or None])
    print_columns(["name", "role", "region", "host", "ports"], rows)


@deployment.command()
@choosing.config_option
@choosing.name_option
def health(path: Path, name: str | None) -> None:
    """Fail unless this process, on this machine, is serving or standing by."""
    found = read_deployment(path, os.environ)
    name = choosing.chosen(found, None, name).name
    if (state := state_of(name, read_secret(found.secret_file, os.environ))) != SERVING:
        raise click.ClickException(f"{name} is {state}.")
    click.echo(f"{name} is {state}.")


@deployment.command()
@click.argument("name", default="admin")
@choosing.config_option
@click.option("--region", help="The region to ask.  [default: the file's first]")
def token(name: str, path: Path, region: str | None) -> None:
    """Create a token that can do everything, and print it. It takes the cluster's secret."""
    from sherpa.client.blocking import Client
    from sherpa.deployment.configs import Configs

    found = read_deployment(path, os.environ)
    if not found.tokens:
        raise click.ClickException(f"{path} does not set tokens = true, so callers need none.")
    if (region := region or next(iter(found.regions))) not in found.regions:
        raise unknown_name("region", region, found.regions)
    choosing.trust_authority(found)
    configs = Configs(found, region, read_secret(found.secret_file, os.environ))
    with Client(configs.url, token=configs.token, direct=False) as db:
        grants = {grant.tables or grant.path: list(grant.allow) for grant in EVERYTHING}
        click.echo(db.create_token(name, grants).token)
