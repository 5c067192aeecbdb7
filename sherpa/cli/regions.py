"""`sherpa region`."""

from collections.abc import Iterator

import click

from sherpa.cli.options import (
    ask_first,
    json_option,
    print_columns,
    print_json,
    print_result,
    with_client,
    yes_option,
)
from sherpa.client.blocking import Client
from sherpa.model.replies import Eviction, RegionList

_name = click.argument("name", metavar="REGION")


@click.group()
def region() -> None:
    """List, add, evict and rejoin regions, and pause the links between them."""


@region.command("list")
@json_option
@with_client
def list_regions(db: Client, /, as_json: bool) -> None:
    """List the regions."""
    regions = db.regions()
    if as_json:
        print_json(RegionList(regions))
    else:
        rows = ([r.name, r.state, "keeps it" if r.keeps_catalog else None] for r in regions)
        print_columns(["name", "state", "catalog"], rows)


@region.command()
@_name
@json_option
@with_client
def add(db: Client, /, name: str, as_json: bool) -> None:
    """Start a region, and copy to it the tables that are kept everywhere."""
    print_result(RegionList(db.add_region(name)), as_json, f"Region {name} is serving.")


@region.command()
@click.argument("names", metavar="REGION...", nargs=-1, required=True)
@yes_option
@json_option
@with_client
def evict(db: Client, /, names: list[str], yes: bool, as_json: bool) -> None:
    """Give up on regions that are lost, so that their records can be written again."""
    for line in _outlook(db.evict_regions(names)):
        click.echo(line, err=True)
    ask_first(yes, "evict")
    print_result(db.evict_regions(names, confirm=True), as_json, f"Evicted {', '.join(names)}.")


@region.command()
@click.argument("name", metavar="[REGION]", required=False)
@json_option
@with_client
def rejoin(db: Client, /, name: str | None, as_json: bool) -> None:
    """Bring back the evicted region at --url. Its lost writes go to a report, and its copy is then
    replaced by a survivor's."""
    if name not in (None, here := db.status().region):
        raise click.UsageError(f"{db.url} is region {here}. Give the --url of {name}.")
    losses = db.rejoin()
    lost = f"{losses.lost_writes:,} {'were' if losses.exact else 'may have been'} lost"
    print_result(
        losses, as_json, f"Region {here} has rejoined. Of its writes {lost}: {losses.report}"
    )


@region.command()
@_name
@json_option
@with_client
def pause(db: Client, /, name: str, as_json: bool) -> None:
    """Stop all traffic between the region at --url and this one."""
    print_result(db.pause_peer(name), as_json, f"Paused the link with {name}.")


@region.command()
@_name
@json_option
@with_client
def resume(db: Client, /, name: str, as_json: bool) -> None:
    """Undo a pause."""
    print_result(db.resume_peer(name), as_json, f"Resumed the link with {name}.")


def _outlook(eviction: Eviction) -> Iterator[str]:
    names = " and ".join(eviction.regions)
    for name in eviction.reachable:
        yield f"Region {name} is up, and answering."
    if eviction.tables:
        yield (
            f"Writes that {names} acknowledged, and no survivor has, will be lost from: "
            f"{', '.join(eviction.tables)}."
        )
        before = f"before {eviction.safe_before}, or " if eviction.safe_before else ""
        yield f"No write made {before}with ack=remote is among them."
        if len(eviction.regions) > 1:
            yield "But ack=remote may have been confirmed by another region that is evicted."
    if eviction.stranded_tables:
        yield f"These tables are in no other region: {', '.join(eviction.stranded_tables)}."
    yield "If an evicted region returns, `sherpa region rejoin` saves its lost writes in a report."
