"""`sherpa unit`."""

import click

from sherpa.cli.options import json_option, print_result, with_client
from sherpa.client.blocking import Client

_name = click.argument("name", metavar="UNIT")


@click.group()
def unit() -> None:
    """Add, drain and remove storage units. `sherpa status` lists them."""


@unit.command()
@json_option
@with_client
def add(db: Client, /, as_json: bool) -> None:
    """Start another unit. YAK then moves shards to it."""
    added = db.add_unit()
    print_result(added, as_json, f"Added {added.id} at {added.url}.")


@unit.command()
@_name
@json_option
@with_client
def drain(db: Client, /, name: str, as_json: bool) -> None:
    """Move every shard off a unit, which then takes no more."""
    print_result(db.drain_unit(name), as_json, f"Drained {name}.")


@unit.command()
@_name
@json_option
@with_client
def undrain(db: Client, /, name: str, as_json: bool) -> None:
    """Let a unit take shards again. This also calls off its removal."""
    print_result(db.undrain_unit(name), as_json, f"{name} takes shards again.")


@unit.command()
@_name
@json_option
@with_client
def remove(db: Client, /, name: str, as_json: bool) -> None:
    """Drain a unit, stop it, and delete its folder."""
    print_result(db.remove_unit(name), as_json, f"Removed {name}.")
