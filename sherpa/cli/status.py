"""`sherpa status`."""

from itertools import starmap

import click

from sherpa.cli.options import json_option, print_columns, print_json, with_client
from sherpa.client.blocking import Client
from sherpa.model.replies import CopyStatus, PeerStatus, UnitStatus


@click.command()
@json_option
@with_client
def status(db: Client, /, as_json: bool) -> None:
    """Show which processes are up. Fails if a copy, controller, replicator or archiver is down."""
    found = db.status()
    groups = {unit.id: unit.copies for unit in found.units} | {"namenode": found.namenodes}
    copies = [(group, each) for group, own in groups.items() if len(own) > 1 for each in own]
    if as_json:
        print_json(found)
    else:
        controller = "up" if found.controller.up else "down"
        click.echo(f"Region {found.region} at {db.url}. The controller is {controller}.")
        print_columns(
            ["unit", "state", "pid", "requests/s", "latency ms", "url"],
            (
                [u.id, _state(u), u.pid and str(u.pid), u.heat, u.latency_ms, u.url]
                for u in found.units
            ),
        )
        if found.state != "active":
            click.echo(f"This region is {found.state}, and serves no table that it shares.")
        for unit in found.units:
            if unit.clock_warning:
                click.echo(f"{unit.id}: {unit.clock_warning}")
        if copies:
            click.echo()
            print_columns(["copy", "of", "state", "url"], starmap(_copy_row, copies))
        if found.peers:
            click.echo()
            print_columns(["peer", "lag s", "state"], map(_peer_row, found.peers))
    down = [unit.id for unit in found.units if not unit.up]
    down += [each.name for _, each in copies if not each.up and each.name not in down]
    if found.controller.up:  # or else that says it
        down += [each.name for each in found.services if not each.up]
    if down := down + ([] if found.controller.up else ["the controller"]):
        raise click.ClickException(f"Down: {', '.join(down)}.")


def _state(unit: UnitStatus) -> str:
    health = "disk full" if unit.disk_full else "up" if unit.up else "down"
    return health if unit.state == "active" else f"{health}, {unit.state}"


def _copy_row(group: str, copy: CopyStatus) -> list[object]:
    how = "seeding" if copy.seeding else "diverged" if copy.diverged else "out of sync"
    behind = None if copy.in_sync else how
    notes = [copy.role, None if copy.up else "down", behind]
    return [copy.name, group, ", ".join(filter(None, notes)), copy.url]


def _peer_row(peer: PeerStatus) -> list[object]:
    notes = [peer.state, "paused" if peer.paused else None, peer.problem]
    return [peer.region, peer.lag_seconds, ", ".join(filter(None, notes))]
