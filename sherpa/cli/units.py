"""`sherpa unit`."""

from collections.abc import Iterator

import click

from sherpa.cli.options import ask_first, json_option, print_result, with_client, yes_option
from sherpa.client.blocking import Client
from sherpa.model.replies import Rebuild

_name = click.argument("name", metavar="UNIT")


@click.group()
def unit() -> None:
    """Add, drain, remove and rebuild storage units. `sherpa status` lists them."""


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


@unit.command()
@_name
@yes_option
@json_option
@with_client
def rebuild(db: Client, /, name: str, yes: bool, as_json: bool) -> None:
    """Replace a unit whose disk is gone, from the archive and from the other regions."""
    if not (outlook := db.rebuild_unit(name)).successor:
        for line in _warnings(outlook):
            click.echo(line, err=True)
        ask_first(yes, "rebuild")
    click.echo(
        "Rebuilding. In a deployment, start the new unit that `sherpa status` lists.", err=True
    )
    done = db.rebuild_unit(name, confirm=True)
    print_result(done, as_json, f"{done.successor} has taken the place of {name}.")


def _warnings(outlook: Rebuild) -> Iterator[str]:
    since = f"took after {outlook.safe_before}" if outlook.safe_before else "ever took"
    lost = f"Writes that {outlook.unit} {since} may be lost"
    if outlook.unshared_tables:
        yield f"{lost}: {', '.join(outlook.unshared_tables)}."
    if shared := [table for table in outlook.tables if table not in outlook.unshared_tables]:
        yield f"{lost}, if they reached no other region: {', '.join(shared)}."
    yield "Streams' cursors expire, and subscriptions start again from a snapshot."
