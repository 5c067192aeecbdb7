"""`sherpa table`."""

import sys
from contextlib import suppress
from typing import Any, get_args

import click
from msgspec.structs import asdict

from sherpa.cli.options import (
    comma_separated,
    json_option,
    print_columns,
    print_json,
    print_result,
    with_client,
)
from sherpa.cli.shards import print_shards
from sherpa.cli.sizes import size_or_none
from sherpa.client.blocking import Client
from sherpa.model.errors import Forbidden
from sherpa.model.replies import Dropped, TableInfo, TableList
from sherpa.model.tables import Consistency, Kind


@click.group()
def table() -> None:
    """Create, list, show and drop tables."""


@table.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(get_args(Kind)), default="hash", show_default=True)
@click.option(
    "--consistency", type=click.Choice(get_args(Consistency)), default="timeline", show_default=True
)
@click.option("--shards", type=int, help="Default: one for each unit, or one if ordered.")
@click.option("--split-at", metavar="KEY", multiple=True, help="Start a shard here. Repeatable.")
@click.option("--regions", metavar="A,B", callback=comma_separated, help="Default: all.")
@click.option("--home", metavar="REGION", help="It orders inserts. Default: this region.")
@json_option
@with_client
def create(db: Client, /, name: str, split_at: list[str], as_json: bool, **definition: Any) -> None:
    """Create a table, unless it exists with the same definition."""
    info = db.create_table(name, split_at=split_at or None, **definition).describe()
    print_result(info, as_json, _summary(info))


@table.command("list")
@json_option
@with_client
def list_tables(db: Client, /, as_json: bool) -> None:
    """List the tables."""
    tables = db.tables()
    if as_json:
        print_json(TableList(tables))
    else:
        rows = ([t.name, t.kind, t.consistency, t.shards, ",".join(t.regions)] for t in tables)
        print_columns(["name", "kind", "consistency", "shards", "regions"], rows)


@table.command()
@click.argument("name")
@json_option
@with_client
def show(db: Client, /, name: str, as_json: bool) -> None:
    """Show a table's definition and shards."""
    info = db.table(name).describe()
    shards = []
    with suppress(Forbidden):  # they show keys, which not every token may see
        shards = db.table(name).shards() if info.shards else []
    if as_json:
        print_json(asdict(info) | {"shards": shards})
    else:
        click.echo(_summary(info))
        print_shards(shards)


@table.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. Only a terminal is asked.")
@json_option
@with_client
def drop(db: Client, /, name: str, yes: bool, as_json: bool) -> None:
    """Delete a table and all its records, for good."""
    if not yes and sys.stdin.isatty():
        info = db.table(name).describe()
        records = sum(s.records or 0 for s in db.table(name).shards()) if info.shards else None
        what = "its records" if records is None else f"its {records:,} records"
        where = f", in {', '.join(info.regions)}" if len(info.regions) > 1 else ""
        click.confirm(f"Delete table {name} and {what}{where}?", abort=True, err=True)
    db.drop_table(name)
    print_result(Dropped(name), as_json, f"Dropped table {name}.")


@table.command()
@click.argument("name")
@click.argument("size", callback=size_or_none)
@json_option
@with_client
def quota(db: Client, /, name: str, size: int | None, as_json: bool) -> None:
    """Limit a table's size in each region. SIZE is such as 500MB or 2GiB, or none."""
    info = db.table(name).set_quota(size)
    print_result(info, as_json, _summary(info))


def _summary(info: TableInfo) -> str:
    shards = {0: "not in this region", 1: "1 shard"}.get(info.shards, f"{info.shards:,} shards")
    where = f" It is in {', '.join(info.regions)}, and its home is {info.home}."
    is_plain = len(info.regions) == 1 and info.shards
    limit = "" if info.quota_bytes is None else f" Its quota is {info.quota_bytes:,} bytes."
    kind = f"{info.kind}, {info.consistency}, {shards}"
    return f"Table {info.name}: {kind}.{'' if is_plain else where}{limit}"
