"""`sherpa verify` and `sherpa repair`."""

import click

from sherpa.cli.options import json_option, print_columns, print_json, print_result, with_client
from sherpa.client.blocking import Client
from sherpa.model.replies import Verification


@click.command()
@click.argument("table")
@json_option
@with_client
def verify(db: Client, /, table: str, as_json: bool) -> None:
    """Compare this region's copy of a table with every other's. Fails if any differs."""
    found = db.table(table).verify()
    if as_json:
        print_json(found)
    else:
        _describe(found)
    if found.differences:
        advice = (
            f"Not all writes have reached {', '.join(found.lagging)}: see `sherpa status`."
            if found.lagging
            else f"Run `sherpa repair {table} --from HEALTHY` in the region that is wrong."
        )
        raise click.ClickException(f"Differences: {found.differences:,}. {advice}")


@click.command()
@click.argument("table")
@click.option("--from", "source", metavar="REGION", required=True, help="A healthy region.")
@json_option
@with_client
def repair(db: Client, /, table: str, source: str, as_json: bool) -> None:
    """Make the copy at --url agree with another region's. Writes not yet shipped are kept."""
    done = db.table(table).repair(source)
    print_result(done, as_json, f"Records mended from {source}: {done.mended:,}.")


def _describe(found: Verification) -> None:
    if len(found.regions) == 1:
        click.echo(f"Only {found.regions[0]} serves {found.table}: there is nothing to compare.")
    elif found.examples:
        rows = ([each.key, each.region, each.kind] for each in found.examples)
        print_columns(["key", "against", "record"], rows)
    else:
        click.echo(f"No difference in {found.records:,} records across {', '.join(found.regions)}.")
    if found.changing:
        click.echo(f"Records that were changing too fast to be judged: {found.changing:,}.")
