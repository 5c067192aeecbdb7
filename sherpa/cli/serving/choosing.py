"""The options that name a deployment's file, and one process in it."""

import os
from pathlib import Path

import click

from sherpa.deployment.schema import ROLES, Deployment, Process, Role
from sherpa.model.errors import CannotStart, unknown_name

config_option = click.option(
    "--config",
    "path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    envvar="SHERPA_CONFIG",
    required=True,
    help="The deployment's TOML file.  [default: $SHERPA_CONFIG]",
)
role_argument = click.argument("role", metavar="ROLE", type=click.Choice(ROLES))
name_option = click.option(
    "--name",
    envvar="SHERPA_NAME",
    help="Which process, if the file has several of the role.  [default: $SHERPA_NAME]",
)


def chosen(deployment: Deployment, role: Role | None, name: str | None) -> Process:
    found = {each.name: each for each in deployment.processes() if role in (None, each.role)}
    what = role or "process"
    if not found:
        raise CannotStart(f"The file describes no {what}.")
    if name is None and len(found) > 1:
        raise CannotStart(f"Say which {what} with --name: {', '.join(found)}.")
    if name is not None and name not in found:
        raise CannotStart(str(unknown_name(what, name, found)))
    return found[name or next(iter(found))]


def trust_authority(deployment: Deployment) -> None:
    """For the SDK and the DFS's client, here and in children."""
    if deployment.tls:
        os.environ["SHERPA_CA_FILE"] = str(deployment.tls.authority)
