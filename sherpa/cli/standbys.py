"""`sherpa standby`."""

import click

from sherpa.cli.options import json_option, print_result, with_client
from sherpa.client.blocking import Client


@click.group()
def standby() -> None:
    """Promote and remove the standbys of units and the namenode. `sherpa status` lists them."""


@standby.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Replace a lost namenode, and give up its last writes.")
@json_option
@with_client
def promote(db: Client, /, name: str, force: bool, as_json: bool) -> None:
    """Make a standby the primary. The old primary starts again, and stands by."""
    print_result(db.promote_standby(name, force=force), as_json, f"{name} is the primary.")


@standby.command()
@click.argument("name")
@json_option
@with_client
def remove(db: Client, /, name: str, as_json: bool) -> None:
    """Take a standby that has been stopped for good off the list."""
    print_result(db.remove_standby(name), as_json, f"Removed {name}.")
