"""`sherpa watch` and `sherpa subscription`."""

from contextlib import suppress
from typing import Any

import click

from sherpa.cli.options import json_option, print_columns, print_json, print_result, with_client
from sherpa.client.blocking import Client
from sherpa.model.replies import SubscriptionInfo, SubscriptionList


def _field_names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for text in given for name in text.split(",")]


_include_option = click.option(
    "--include",
    metavar="A,B",
    multiple=True,
    callback=_field_names,
    help="Fields to send with every event, changed or not. '*' is all.",
)


@click.command()
@click.argument("table")
@click.option(
    "--from", "start", metavar="WHERE", help="snapshot (the default), now, start or a cursor."
)
@_include_option
@click.option("--subscription", metavar="NAME", help="Read this, and commit what is printed.")
@click.option("--follow/--no-follow", default=True, help="Without it, stop once caught up.")
@click.option("--json", is_flag=True, expose_value=False, help="Events are always JSON.")
@with_client
def watch(db: Client, /, table: str, **how: Any) -> None:
    """Print a table's records and then its changes, one JSON event to a line, until Ctrl-C."""
    stream, printed_through = db.table(table).watch(**how), None
    try:
        with suppress(KeyboardInterrupt):
            for events in stream.raw_batches():
                if events:
                    click.echo(b"\n".join(events))
                printed_through = stream.cursor
        if printed_through == stream.cursor:
            stream.commit()
    finally:
        if printed_through and not how["subscription"]:
            click.echo(f"To go on from here: --from {printed_through}", err=True)


@click.group()
def subscription() -> None:
    """Create, list, restart and delete this region's subscriptions."""


@subscription.command()
@click.argument("table")
@click.argument("name")
@click.option("--topic", help="Publish to this Kafka topic. Without one, it is read over HTTP.")
@_include_option
@click.option("--from", "start", type=click.Choice(["snapshot", "now"]), default="snapshot")
@json_option
@with_client
def create(db: Client, /, table: str, name: str, as_json: bool, **definition: Any) -> None:
    """Create a subscription, unless it exists with the same definition."""
    info = db.table(table).subscribe(name, **definition)
    reading = f"Read it with `sherpa watch {table} --subscription {name}`."
    where = f"It publishes to topic {info.topic}." if info.topic else reading
    print_result(info, as_json, f"Table {table} has subscription {name}. {where}")


@subscription.command("list")
@json_option
@with_client
def list_subscriptions(db: Client, /, as_json: bool) -> None:
    """List the subscriptions, with their state and lag."""
    listed = db.subscriptions()
    if as_json:
        print_json(SubscriptionList(listed))
    else:
        print_columns(["table", "name", "topic", "lag s", "state"], map(_row, listed))


@subscription.command()
@click.argument("table")
@click.argument("name")
@json_option
@with_client
def delete(db: Client, /, table: str, name: str, as_json: bool) -> None:
    """Delete a subscription. Its topic stays."""
    print_result(db.table(table).unsubscribe(name), as_json, f"Deleted subscription {name}.")


@subscription.command()
@click.argument("table")
@click.argument("name")
@json_option
@with_client
def restart(db: Client, /, table: str, name: str, as_json: bool) -> None:
    """Have a subscription send a gap, and then a new snapshot."""
    info = db.table(table).restart_subscription(name)
    print_result(info, as_json, f"Subscription {name} starts again from a snapshot.")


def _row(info: SubscriptionInfo) -> list[object]:
    state = ": ".join(filter(None, [info.state, info.problem]))
    return [info.table, info.name, info.topic, info.lag_seconds, state]
