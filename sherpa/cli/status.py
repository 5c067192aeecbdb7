"""`sherpa status`."""

import click

from sherpa.cli.options import json_option, print_columns, print_json, with_client
from sherpa.client.blocking import Client
from sherpa.model.replies import UnitStatus


@click.command()
@json_option
@with_client
def status(db: Client, /, as_json: bool) -> None:
    """Show which processes are up. Fails if any is down."""
    found = db.status()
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
    down = [unit.id for unit in found.units if not unit.up]
    if down := down + ([] if found.controller.up else ["the controller"]):
        raise click.ClickException(f"Down: {', '.join(down)}.")


def _state(unit: UnitStatus) -> str:
    health = "disk full" if unit.disk_full else "up" if unit.up else "down"
    return health if unit.state == "active" else f"{health}, {unit.state}"
